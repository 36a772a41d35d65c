"""A Kafka broker and a Redis that live as long as a `with` block."""

import os
import shutil
import socket
import subprocess
import sysconfig
import time
from contextlib import suppress
from ctypes import CDLL, c_void_p, string_at
from pathlib import Path
from typing import Self

from confluent_kafka import cimpl

from hometown.demo.lifeline import tether
from hometown.errors import UnreachableError

_START_TIMEOUT_S = 30
_PRODUCER = 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class EmbeddedBroker:
    """librdkafka's mock cluster. It speaks Kafka over TCP, but keeps only 5 MiB a partition."""

    def __enter__(self) -> Self:
        # confluent-kafka can start a mock cluster, but not tell it to form groups at once, where it
        # would wait three seconds. So its own copy of librdkafka is called directly.
        self._client = _librdkafka("new", _PRODUCER, _quiet_configuration(), None, None)
        self._cluster = _librdkafka("mock_cluster_new", self._client, 1)
        _librdkafka("mock_group_initial_rebalance_delay_ms", self._cluster, 0)
        self.address = string_at(_librdkafka("mock_cluster_bootstraps", self._cluster)).decode()
        return self

    def __exit__(self, *_: object) -> None:
        _librdkafka("mock_cluster_destroy", self._cluster)
        _librdkafka("destroy", self._client)


def _quiet_configuration() -> c_void_p:
    configuration = _librdkafka("conf_new")
    _librdkafka("conf_set", configuration, b"log_level", b"3", None, None)
    return configuration


def _librdkafka(name: str, *arguments: object) -> c_void_p:
    function = getattr(CDLL(cimpl.__file__), f"rd_kafka_{name}")
    function.restype = c_void_p
    return c_void_p(function(*arguments))


class PrivateRedis:
    """A `redis-server` that keeps its files in a folder. `arguments` go to the server."""

    def __init__(self, folder: Path, *arguments: str, config: Path | None = None) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._log = folder / "redis.log"
        where = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(folder)]
        self._command = [
            _find_redis(),
            *([str(config)] if config else []),
            *where,
            "--save",
            "",
            *arguments,
        ]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self._log.open("ab") as log:
            # In a session of its own, Ctrl-C does not take it from under the service.
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True
            )
        tether(self.process)
        deadline = time.monotonic() + _START_TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.02)
        self.kill()
        raise UnreachableError(f"Redis did not start:\n{self._log.read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def _find_redis() -> str:
    path = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    if found := shutil.which("redis-server", path=path) or shutil.which("valkey-server", path=path):
        return found
    raise UnreachableError(
        "There is no redis-server on PATH. Install Redis 7 or later: "
        "`sudo apt-get install redis-server`, or `brew install redis`."
    )
