"""A Postgres server: the one in CROSSDOCK_TEST_POSTGRES_DSN, else a container, else local binaries."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.engines.base import EngineUnavailableError, free_port


@contextmanager
def start():
    """Gives a profile without a schema."""
    if dsn := os.environ.get("CROSSDOCK_TEST_POSTGRES_DSN"):
        from psycopg.conninfo import conninfo_to_dict

        yield {"type": "postgres", **conninfo_to_dict(dsn)}
    elif _docker_answers():
        with _container() as profile:
            yield profile
    else:
        with local_server() as profile:
            yield profile


def _docker_answers():
    return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def _profile(port, user="postgres", password="not-needed", database="postgres"):
    return {
        "type": "postgres",
        "host": "127.0.0.1",
        "port": port,
        "user": user,
        "password": password,
        "dbname": database,
    }


@contextmanager
def _container():
    from testcontainers.postgres import PostgresContainer

    server = PostgresContainer("postgres:15", password="container-only", driver=None)
    with server.with_bind_ports(5432, ("127.0.0.1", None)):
        yield _profile(int(server.get_exposed_port(5432)), server.username, server.password, server.dbname)


def _binaries():
    candidates = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if shutil.which("pg_config"):
        candidates.insert(0, Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    for folder in candidates:
        if (folder / "initdb").exists():
            return folder
    raise EngineUnavailableError("no Postgres: set CROSSDOCK_TEST_POSTGRES_DSN, start Docker, or install its server")


class Server:
    """A throwaway server from the local binaries."""

    def __init__(self, *, durable=False):
        self._binaries, port = _binaries(), free_port()
        self.profile = _profile(port)
        self._folder = tempfile.mkdtemp(prefix="crossdock-postgres-")
        self._options = f"-h 127.0.0.1 -p {port} -k {self._folder} -c timezone=UTC" + (
            "" if durable else " -c fsync=off"
        )
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        self._control("start")
        return self

    def restart(self):
        """As after a crash."""
        self._control("restart")

    def _control(self, action):
        self._run("pg_ctl", "-o", self._options, "-l", f"{self._folder}/log", "-m", "immediate", "-w", action)

    def __exit__(self, *_):
        self._control("stop")
        shutil.rmtree(self._folder)


@contextmanager
def local_server(*, durable=False):
    with Server(durable=durable) as server:
        yield server.profile
