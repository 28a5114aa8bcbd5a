"""A small server that answers only its own page, in a browser on this machine."""

import json
import mimetypes
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from unhaze.core.errors import UnhazeError

ADDRESS = "127.0.0.1"
_PAGES = Path(__file__).parent / "pages"
_MOST_BODY_BYTES = 10_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Reply:
    content: bytes
    kind: str

    @classmethod
    def of_file(cls, path: Path) -> "Reply":
        # Windows can register another type for scripts, which `nosniff` would then refuse.
        kind = "text/javascript" if path.suffix == ".js" else mimetypes.guess_type(path)[0]
        return cls(path.read_bytes(), kind or "application/octet-stream")

    @classmethod
    def of_json(cls, value: object) -> "Reply":
        return cls(json.dumps(value).encode(), "application/json")


# Given the path and, for a POST, its JSON body. None means that there is no such thing.
Routes = Callable[[str, Any], Reply | None]


class LocalServer(ThreadingHTTPServer):
    def __init__(self, page: str, routes: Routes, port: int) -> None:
        """Port 0 takes any that is free."""
        try:
            super().__init__((ADDRESS, port), _Handler)
        except OSError as error:
            raise UnhazeError(f"port {port}: {error.strerror}") from error
        self.routes, self.url = routes, f"http://{ADDRESS}:{self.server_port}/"
        self.files = {f"/{path.name}": path for path in _PAGES.iterdir()} | {"/": _PAGES / page}


class _Handler(BaseHTTPRequestHandler):
    server: LocalServer
    timeout = 30

    def log_message(self, *_: Any, **__: Any) -> None:
        """Library code does not print."""

    def do_GET(self) -> None:
        has_body = self.command == "POST"
        status, reply = HTTPStatus.OK, None
        try:
            if not self._is_from_our_page(has_body):
                status = HTTPStatus.FORBIDDEN
            elif not has_body and self.path in self.server.files:
                reply = Reply.of_file(self.server.files[self.path])
            else:
                reply = self.server.routes(self.path, self._body() if has_body else None)
                status = HTTPStatus.OK if reply else HTTPStatus.NOT_FOUND
        except (UnhazeError, ValueError, OSError, RecursionError) as error:
            status, reply = HTTPStatus.BAD_REQUEST, Reply.of_json({"error": str(error)})
        reply = reply or Reply.of_json({"error": status.phrase})
        self.send_response(status)
        described = {"Content-Type": reply.kind, "Content-Length": str(len(reply.content))}
        for name, value in (_HEADERS | described).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content)

    do_POST = do_GET

    def _is_from_our_page(self, has_body: bool) -> bool:
        """The host stops a name that was pointed here, and the rest stop other sites' pages."""
        host = self.headers.get("Host", "")
        return (
            host in (f"{name}:{self.server.server_port}" for name in (ADDRESS, "localhost"))
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            and (not has_body or self.headers.get_content_type() == "application/json")
        )

    def _body(self) -> Any:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 < length <= _MOST_BODY_BYTES:
            raise ValueError("the request is empty or too long")
        return json.loads(self.rfile.read(length))
