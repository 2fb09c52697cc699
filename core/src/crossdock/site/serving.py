"""`crossdock docs serve`: the page, and nothing else in its folder, on loopback."""

from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from crossdock.api import Workspace
from crossdock.errors import CrossdockError, ProjectError
from crossdock.site.page import PAGE_FILE

_HOST = "127.0.0.1"


class PageServer(ThreadingHTTPServer):
    def __init__(self, page: Path, port: int) -> None:
        self.page = page
        super().__init__((_HOST, port), _Handler)
        self.url = f"http://{_HOST}:{self.server_port}/"


def page_server(workspace: Workspace, port: int) -> PageServer:
    with workspace.command("serve", (), {}, bool) as run:
        page = run.project.output_dir / PAGE_FILE
    if not page.is_file():
        raise ProjectError("does not exist", file=str(page), fix="Run `crossdock docs generate` first.")
    try:
        return PageServer(page, port)
    except OSError as error:
        raise CrossdockError(f"cannot serve on port {port}: {error.strerror}", fix="Choose another --port.") from None


class _Handler(BaseHTTPRequestHandler):
    server: PageServer

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self.wfile.write(self._begin())

    def do_HEAD(self) -> None:
        self._begin()

    def _begin(self) -> bytes:
        """Sends the headers, and gives the body."""
        # Another site can point its own name at this address, and would then be allowed to read the page.
        if self.headers.get("Host", "").partition(":")[0].lower() not in (_HOST, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return b""
        body = b""
        if self.path.partition("?")[0] in ("/", f"/{PAGE_FILE}"):
            with suppress(OSError):
                body = self.server.page.read_bytes()
        if not body:
            self.send_error(HTTPStatus.NOT_FOUND)
            return b""
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        return body

    def log_message(self, format: str, *args: Any) -> None:
        pass
