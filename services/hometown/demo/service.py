"""`hometown run` as a child process, watched through its HTTP endpoint."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import asdict
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from prometheus_client.parser import text_string_to_metric_families

from hometown.demo.lifeline import tether
from hometown.demo.servers import free_port
from hometown.errors import HometownError
from hometown.settings import Settings

_PATIENCE_S = 120


class Service:
    def __init__(
        self, model: Path | None, settings: Settings, log_folder: Path, *role: str
    ) -> None:
        self._address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._address}"
        self.log = log_folder / f"hometown-{self._address.partition(':')[2]}.log"
        self.command = [sys.executable, "-m", "hometown", "run", *role]
        self.command += ["--model", str(model)] if model else []
        values = asdict(settings) | {"metrics": self._address}
        del values["kafka_properties"]
        values |= {
            f"rdkafka_{k.replace('.', '_')}": v for k, v in settings.kafka_properties.items()
        }
        # The caller's own variables may name a real deployment.
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("HOMETOWN_")}
        self._environment["TMPDIR"] = str(log_folder)
        self._environment |= {
            f"HOMETOWN_{k.upper()}": str(v) for k, v in values.items() if v is not None
        }

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )

        tether(self.process)

    def stop(self) -> int:
        self.process.terminate()
        try:
            return self.process.wait(_PATIENCE_S)
        finally:
            self.send(signal.SIGKILL)

    def send(self, number: signal.Signals) -> None:
        """Signal the supervisor and its roles at once."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)

    def get(self, path: str) -> tuple[int, str]:
        if self.process.poll() is not None:
            raise HometownError(f"The service has stopped:\n{self.log.read_text()}")
        with closing(HTTPConnection(self._address, timeout=_PATIENCE_S)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            with suppress(OSError):
                if self.get("/readyz")[0] == HTTPStatus.OK:
                    return
            time.sleep(0.1)
        raise HometownError(f"The service did not become ready:\n{self.log.read_text()}")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )
