"""Materialisations: each is written once, from a dialect's statements and an adapter's steps."""

from crossdock.materialize.build import Build, Hook, Job, Materialization, Outcome

__all__ = ["Build", "Hook", "Job", "Materialization", "Outcome"]
