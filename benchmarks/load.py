"""The generated load, its model and the servers that the service benchmarks share."""

import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import polars as pl
from confluent_kafka.admin import AdminClient

import hometown
from benchmarks import crowd
from benchmarks.crowd import Crowd
from hometown import synthetic
from hometown.adapters.kafka_client import make_client
from hometown.core.timing import DAY_MS, Timing
from hometown.demo.servers import PrivateRedis
from hometown.demo.service import Service
from hometown.errors import InputError
from hometown.model.folder import FORMAT
from hometown.model.parameters import Parameters
from hometown.model.starter import starter_model
from hometown.service.publishing import open_topic, publish
from hometown.service.supervisor import STAGES_BY_ROLE
from hometown.settings import Settings
from hometown.stream.messages import Lane
from hometown.synthetic.world import START_MS, World
from tests.support.cluster import redis_cluster
from tests.support.deployment import QUICK_GROUPS
from tests.support.kafka import ApacheKafka

USERS = 1_000_000
POSTS_PER_SECOND = 6000
SHORT_BUCKETS = Timing(window_s=60, period_s=600)
_ARCHIVE_POSTS_PER_USER = 2
CORES = 2
TOOLS = Path(__file__).parents[1] / ".tools"


@cache
def world(users: int = USERS) -> World:
    return Crowd(users, labelled_share=0.15)


def stream(count: int, users: int = USERS) -> Iterator[pl.DataFrame]:
    return world(users).posts(count, posts_per_second=POSTS_PER_SECOND * users / USERS)


def load_digest() -> str:
    """Names what is kept between runs, and changes with the code that makes the load."""
    files = [Path(crowd.__file__), *sorted(Path(synthetic.__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def fitted_model(timing: Timing, users: int = USERS, regions: int | None = None) -> Path:
    """Fitted on the day before the stream, and kept until the load or the model format changes."""
    path = TOOLS / "models" / f"{load_digest()}-{FORMAT}-{users}-{timing.period_s}-{regions}"
    try:
        hometown.load_model(path)
    except InputError:
        shutil.rmtree(path, ignore_errors=True)
        print(f"Fitting a model of {users:,} users, to be kept in {path}", flush=True)
        count = users * _ARCHIVE_POSTS_PER_USER
        archive = world(users).posts(
            count, start_ms=START_MS - DAY_MS, posts_per_second=count / 86_400, events=[]
        )
        parameters = Parameters(timing=timing, regions=regions)
        fitted = hometown.fit(
            labels=world(users).labels, posts=pl.concat(archive), parameters=parameters
        )
        hometown.save_model(fitted, path)
    return path


@dataclass
class Bench:
    folder: Path
    kafka: ApacheKafka

    model = staticmethod(fitted_model)

    def starter(self, timing: Timing) -> Path:
        """The starter model in a folder, which is how it is given other windows than its own."""
        hometown.save_model(starter_model(Parameters(timing=timing)), self.folder / "starter")
        return self.folder / "starter"

    @contextmanager
    def topic(
        self, batches: Iterator[pl.DataFrame], encoding: Literal["json", "avro"] = "json"
    ) -> Iterator[Settings]:
        settings = Settings(self.kafka.address, topic=f"posts-{uuid.uuid4().hex[:8]}", idle_s=1)
        publish(open_topic(settings), settings.topic, batches, encoding)
        yield settings
        self._delete([settings.topic])

    @contextmanager
    def deployment(
        self, settings: Settings, *redis_options: str, is_cluster: bool = False
    ) -> Iterator[tuple[Settings, list[PrivateRedis]]]:
        """Empty Redis servers and new inner topics, for one pass over a topic."""
        with ExitStack() as stack:
            home = Path(stack.enter_context(TemporaryDirectory(dir=self.folder)))
            if is_cluster:
                nodes = stack.enter_context(redis_cluster(home, *redis_options))
            else:
                nodes = [stack.enter_context(PrivateRedis(home, *redis_options))]
            settings = replace(
                settings,
                redis=nodes[0].url,
                group=f"run{uuid.uuid4().hex[:6]}",
                kafka_properties=QUICK_GROUPS,
            )
            yield settings, nodes
            self._delete([settings.inner_topic(lane) for lane in Lane])

    def _delete(self, topics: list[str]) -> None:
        admin = make_client(AdminClient, Settings(self.kafka.address))
        for deletion in admin.delete_topics(topics).values():
            deletion.exception()


def keep_to_cores() -> None:
    """What this process starts from now on, servers and peers too, shares the same cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])


@contextmanager
def bench() -> Iterator[Bench]:
    keep_to_cores()
    with (
        TemporaryDirectory(prefix="hometown-bench-") as name,
        ApacheKafka(Path(name, "kafka")) as kafka,
    ):
        yield Bench(Path(name), kafka)


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int, field: str = "VmHWM") -> float:
    """The peak resident size, or with `VmRSS` the present one."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def role_pids(service: Service) -> list[int]:
    """In the order that the roles were started."""
    pid = service.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(c) for c in children if b"spawn_main" in Path(f"/proc/{c}/cmdline").read_bytes()]


def roles_of(service: Service) -> dict[str, int]:
    return dict(zip(STAGES_BY_ROLE, role_pids(service), strict=True))


def describe_cpu(spent_s: Mapping[str, float], posts: int) -> str:
    parts = ", ".join(f"{name} {each_s / posts * 1e6:.1f}" for name, each_s in spent_s.items())
    return f"{sum(spent_s.values()) / posts * 1e6:.1f} us of CPU a post ({parts})"


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started
