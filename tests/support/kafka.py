"""A real Apache Kafka broker on loopback. It needs Java 17 and, the first time, Maven."""

import hashlib
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tests.support.certificates import make_certificate

_POM = Path(__file__).with_name("kafka-pom.xml")
_TOOLS = Path(__file__).parents[2] / ".tools"
_START_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 60
_STARTED = b"Kafka Server started"
_LOGGING = [
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
]


class ApacheKafka:
    """One KRaft node that keeps its data and its log, `kafka.log`, in a folder.

    With `secure`, clients must use TLS and a password, as in `client_properties`. Any other
    user needs ACLs, which a plain client of `admin_address` can grant.
    """

    def __init__(self, folder: Path, *, secure: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._log = folder / "kafka.log"
        self._settings = folder / "server.properties"
        self._process: subprocess.Popen[bytes] | None = None
        self.address, internal, controller = _free_addresses(3)
        self.admin_address = internal
        self.client_properties: dict[str, str] = {}
        properties = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "log.dirs": folder / "data",
            "listeners": f"CLIENT://{self.address},INTERNAL://{internal},CONTROLLER://{controller}",
            "listener.security.protocol.map": "INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,CLIENT:"
            + ("SASL_SSL" if secure else "PLAINTEXT"),
            "inter.broker.listener.name": "INTERNAL",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "num.partitions": 4,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A broker starts and stops in whole heartbeats, and waits out a session after a crash.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 200,
            **(self._secure_listener() if secure else {}),
        }
        self._settings.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))

    def __enter__(self) -> Self:
        formatting = ["format", "--cluster-id", secrets.token_hex(11), "--config", self._settings]
        _run([*_java(), "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", *formatting])
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        assert self._process is not None, "The broker is not running."
        return self._process.pid

    def start(self) -> None:
        """Start on the same port and data as before, and wait until clients are served."""
        with self._log.open("ab") as log:
            earlier_bytes = log.tell()
            self._process = subprocess.Popen(
                [*_java(), "-Xmx1g", "kafka.Kafka", self._settings], stdout=log, stderr=log
            )
        deadline = time.monotonic() + _START_TIMEOUT_S
        while _STARTED not in (said := self._log.read_bytes()[earlier_bytes:]):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{said.decode(errors='replace')}")
            time.sleep(0.05)

    def stop(self) -> None:
        """Shut down in good order, as for an upgrade."""
        if self._process is not None:
            self._process.terminate()
            self._process.wait(_STOP_TIMEOUT_S)
            self._process = None

    def kill(self) -> None:
        """End at once, as in a crash."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _secure_listener(self) -> dict[str, object]:
        certificate, key = make_certificate(self._folder)
        keystore = self._folder / "keystore.pem"
        keystore.write_text(key.read_text() + certificate.read_text())
        password = secrets.token_hex(12)
        self.client_properties = {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(certificate),
            "sasl.mechanism": "PLAIN",
            "sasl.username": "hometown",
            "sasl.password": password,
        }
        return {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:hometown",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
            "listener.name.client.oauthbearer.sasl.jaas.config": (
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
            "listener.name.client.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required "
                f'user_hometown="{password}";'
            ),
        }


def _java() -> list[str]:
    return ["java", "-XX:+UseSerialGC", *_LOGGING, "-cp", class_path(_POM)]


def class_path(pom: Path) -> str:
    """Maven is asked once for each version of the pom, and again if its jars have gone."""
    cached = _TOOLS / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}.classpath"
    if not cached.exists() or not all(Path(j).exists() for j in cached.read_text().split(":")):
        _TOOLS.mkdir(exist_ok=True)
        output = f"-Dmdep.outputFile={cached}"
        _run(["mvn", "--batch-mode", "--quiet", "-f", pom, "dependency:build-classpath", output])
    return cached.read_text()


def _run(command: list[str | Path]) -> None:
    if not shutil.which(command[0]):
        raise RuntimeError(f"Apache Kafka needs Java 17 and Maven; `{command[0]}` is not on PATH.")
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"`{command[0]}` failed:\n{done.stdout}{done.stderr}")


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]
