"""What the tests need from an engine."""

import socket


class EngineUnavailableError(Exception):
    """The engine cannot start here. That is a skip on a laptop and a failure in CI."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
