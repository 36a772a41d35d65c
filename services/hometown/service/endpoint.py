"""/metrics, /healthz and /readyz for all the roles of one `run`."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.multiprocess import MultiProcessCollector

from hometown.errors import SettingsError


def _reasons_not_ready(registry: CollectorRegistry, stages: list[str]) -> list[str]:
    waits = [
        sample
        for metric in registry.collect()
        if metric.name == "hometown_waiting"
        for sample in metric.samples
    ]
    silent = set(stages) - {wait.labels["stage"] for wait in waits}
    reasons = [(w.labels["stage"], w.labels["on"]) for w in waits if w.value]
    reasons += [(stage, "start") for stage in silent]
    return [f"{stage} is waiting on {what}" for stage, what in sorted(reasons)]


@contextmanager
def serving(address: str, metrics_folder: str, stages: list[str]) -> Iterator[None]:
    registry = CollectorRegistry()
    MultiProcessCollector(registry, metrics_folder)  # type: ignore[no-untyped-call]

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._reply(HTTPStatus.OK, generate_latest(registry))
                case "/readyz" if reasons := _reasons_not_ready(registry, stages):
                    self._reply(HTTPStatus.SERVICE_UNAVAILABLE, "\n".join([*reasons, ""]).encode())
                case "/readyz" | "/healthz":
                    self._reply(HTTPStatus.OK, b"ok\n")
                case _:
                    self._reply(HTTPStatus.NOT_FOUND, b"Try /metrics, /healthz or /readyz.\n")

        def _reply(self, status: HTTPStatus, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Scrapes and probes are not worth a line each."""

    host, _, port = address.rpartition(":")

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET

    try:
        server = Server((host.strip("[]") or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        raise SettingsError(
            f"Cannot serve metrics at {address} ({error}). Give --metrics a free HOST:PORT."
        ) from None
    with server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        yield
        server.shutdown()
