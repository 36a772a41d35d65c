"""/metrics, /healthz and /readyz for all the roles of one `run`."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.multiprocess import MultiProcessCollector

from hometown.errors import SettingsError
from hometown.service.health import Watchdog, samples
from hometown.settings import Settings


def _reasons_not_ready(registry: CollectorRegistry, stages: list[str]) -> list[str]:
    waits = samples(registry, "hometown_waiting")
    silent = set(stages) - {wait.labels["stage"] for wait in waits}
    reasons = [(w.labels["stage"], w.labels["on"]) for w in waits if w.value]
    reasons += [(stage, "start") for stage in silent]
    return [f"{stage} is waiting on {what}" for stage, what in sorted(reasons)]


@contextmanager
def serving(settings: Settings, metrics_folder: str, stages: list[str]) -> Iterator[None]:
    registry = CollectorRegistry()
    MultiProcessCollector(registry, metrics_folder)  # type: ignore[no-untyped-call]
    watchdog = Watchdog(registry, settings)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._reply(HTTPStatus.OK, generate_latest(registry))
                case "/readyz" if reasons := _reasons_not_ready(registry, stages):
                    self._refuse(reasons)
                case "/healthz" if complaints := watchdog.complaints:
                    self._refuse(complaints)
                case "/readyz" | "/healthz":
                    self._reply(HTTPStatus.OK, b"ok\n")
                case _:
                    self._reply(HTTPStatus.NOT_FOUND, b"Try /metrics, /healthz or /readyz.\n")

        def _refuse(self, reasons: list[str]) -> None:
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE, "\n".join([*reasons, ""]).encode())

        def _reply(self, status: HTTPStatus, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Scrapes and probes are not worth a line each."""

    host, _, port = settings.metrics.rpartition(":")

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET

    try:
        server = Server((host.strip("[]") or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        raise SettingsError(
            f"Cannot serve metrics at {settings.metrics} ({error}). "
            "Give --metrics a free HOST:PORT."
        ) from None
    with server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        ended = Event()
        Thread(target=watchdog.watch, args=[ended.wait], daemon=True).start()
        yield
        ended.set()
        server.shutdown()
