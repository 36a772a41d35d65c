"""Serves the map on loopback, with the content that it asks for every few seconds."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any

import msgspec

from hometown.errors import HometownError, SettingsError
from hometown.reports.map import Content, map_page

_OWN_NAMES = ("127.0.0.1", "localhost")


def live_server(content_now: Callable[[], Content], port: int) -> ThreadingHTTPServer:
    """A server that is listening, and answers once told to `serve_forever`. Port 0 is any."""
    one_at_a_time = Lock()

    def respond(host: str, path: str) -> tuple[HTTPStatus, str, bytes]:
        # Another site's page could otherwise read this one, by giving its own name our address.
        if host.partition(":")[0] not in _OWN_NAMES or path not in ("/", "/content.json"):
            return HTTPStatus.NOT_FOUND, "text/plain", b"Not found.\n"
        try:
            with one_at_a_time:
                content = content_now()
        except HometownError as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, "text/plain", str(error).encode()
        if path == "/":
            return HTTPStatus.OK, "text/html", map_page(content, is_live=True).encode()
        return HTTPStatus.OK, "application/json", msgspec.json.encode(content)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = respond(self.headers.get("Host", ""), self.path.partition("?")[0])
            with suppress(ConnectionError):  # The tab was closed meanwhile.
                self.send_response(status)
                self.send_header("Content-Type", f"{kind}; charset=utf-8")
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Refreshes are not worth a line each."""

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise SettingsError(f"Cannot serve the map on port {port}: {error.strerror}.") from None
