"""Run a SQL project on any warehouse. The Python interface is `crossdock.api`."""

__version__ = "0.1.0"
