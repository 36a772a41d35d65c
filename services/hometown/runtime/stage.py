"""The loop that every stage runs: poll, work, wait out what is away, and rejoin when in doubt."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from confluent_kafka import Message

from hometown.adapters.forgotten_topic import ForgottenTopic
from hometown.adapters.kafka_client import TIMEOUT_S, Cluster
from hometown.adapters.kafka_inlet import Inlet, RejoinError
from hometown.adapters.kafka_outlet import Outlet
from hometown.adapters.redis_client import Redis, RedisFullError
from hometown.adapters.redis_restrictions import RestrictionList
from hometown.adapters.redis_state import START_OVER, ServiceState
from hometown.errors import StateError, UnreachableError
from hometown.model.model import Model
from hometown.runtime import metrics
from hometown.settings import Settings
from hometown.stream.messages import Lane, Outgoing, encode

POLL_S = 0.2
TICK_S = 1.0
_RETRY_S = 0.5
_Result = TypeVar("_Result")

log = logging.getLogger("hometown")


@dataclass(frozen=True)
class Context:
    settings: Settings
    model: Model
    cluster: Cluster
    redis: Redis
    partitions: Mapping[Lane, int]
    restrictions: RestrictionList
    forgotten_topic: ForgottenTopic
    stopping: threading.Event


class _GaveUpError(Exception):
    """The stage was told to stop while it waited. Its next start redoes what was not committed."""


class Stage(ABC):
    name: ClassVar[str]
    batch_messages: ClassVar[int]

    def __init__(self, context: Context, topic: str) -> None:
        self.context = context
        self.settings = context.settings
        self.topic = topic
        self.state = ServiceState(context.redis)
        self._waiting_on: str | None = None
        self._waiting_lock = threading.Lock()
        self.outlet = Outlet(self.settings, self.wait_for_kafka)
        self._wait_on("start")

    def run(self) -> None:
        with suppress(_GaveUpError):
            while not self.context.stopping.is_set():
                try:
                    self._run_membership()
                except RejoinError as reason:
                    log.warning("The %s stage resumes from a checkpoint: %s", self.name, reason)

    @abstractmethod
    def begin(self) -> None:
        """Drop all that is held in memory, before joining the group."""

    @abstractmethod
    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        """Take partitions on; say where to read each, or None for wherever it now begins."""

    @abstractmethod
    def process(self, batch: list[Message]) -> None: ...

    @abstractmethod
    def tick(self, ends: dict[int, int]) -> None:
        """Called about once a second, with the partitions' ends as the broker just gave them."""

    @abstractmethod
    def commit(self) -> None:
        """Finish all work in hand and record that."""

    @abstractmethod
    def drop(self, partition: int) -> None: ...

    def skip_to(self, partition: int, offset: int) -> None:  # noqa: B027
        """Called when reading begins later than `resume` asked for."""

    def take(self, partitions: list[int]) -> dict[int, int]:
        def offsets(*, earliest: bool) -> dict[int, int]:
            ask = self.context.cluster.offsets
            return ask(self.topic, partitions, earliest=earliest, timeout_s=TIMEOUT_S)

        wanted = self.resume(partitions)
        firsts = self.persist("kafka", lambda: offsets(earliest=True))
        ends = self.persist("kafka", lambda: offsets(earliest=False))
        log.info("The %s stage takes partitions %s", self.name, sorted(partitions))
        return {p: self._check_start(p, start, firsts[p], ends[p]) for p, start in wanted.items()}

    def give_up(self, partitions: list[int], *, were_lost: bool) -> None:
        if not were_lost:
            self.commit()
        log.info("The %s stage %s %s", self.name, "lost" if were_lost else "hands on", partitions)
        for partition in partitions:
            self.drop(partition)

    def persist(self, server: str, action: Callable[[], _Result]) -> _Result:
        """Repeat an idempotent action until its server answers. Meanwhile nothing more is read."""
        while True:
            try:
                result = action()
            except UnreachableError as error:
                self._wait("redis_memory" if isinstance(error, RedisFullError) else server, error)
            else:
                self._wait_on(None)
                return result

    def wait_for_kafka(self) -> None:
        self._wait("kafka", "Kafka takes no messages.")

    def committed(self, partitions: list[int]) -> dict[int, int | None]:
        """For `resume`: where the consumer group has got to."""
        offsets = self.persist("kafka", lambda: self.inlet.committed(partitions))
        return {partition: offsets.get(partition) for partition in partitions}

    def send(self, messages: Iterable[Outgoing]) -> None:
        for lane, partition, message in messages:
            self.outlet.send(self.settings.inner_topic(lane), encode(message), partition=partition)

    def flush(self) -> None:
        self.outlet.flush()
        self._wait_on(None)

    def show_watermark(self, watermarks_ms: Iterable[int]) -> None:
        slowest_ms = min((each for each in watermarks_ms if each > 0), default=None)
        delay_s = 0 if slowest_ms is None else time.time() - slowest_ms / 1000
        metrics.WATERMARK_DELAY.labels(self.name).set(delay_s)

    def _run_membership(self) -> None:
        self.begin()
        self.inlet = Inlet(self.settings, self.settings.consumer_group(self.name), self.topic, self)
        try:
            tick_s, ticked_at = min(TICK_S, self.settings.idle_s / 2), time.monotonic()
            while not self.context.stopping.is_set():
                self.process(self.inlet.poll(self.batch_messages, POLL_S))
                if time.monotonic() - ticked_at >= tick_s:
                    self._tick()
                    ticked_at = time.monotonic()
            self.commit()
        finally:
            self.inlet.close()

    def _tick(self) -> None:
        positions = self.inlet.positions
        metrics.PARTITIONS.labels(self.name).set(len(positions))
        try:
            ends = self.context.cluster.offsets(self.topic, positions)
        except UnreachableError as error:
            self._wait("kafka", error)
            return
        self._wait_on(None)
        metrics.LAG.labels(self.name).set(sum(max(0, ends[p] - positions[p]) for p in ends))
        self.tick(ends)

    def _check_start(self, partition: int, start: int | None, first: int, end: int) -> int:
        where = f"partition {partition} of {self.topic}"
        if start is not None and start > end:
            raise StateError(
                f"The {self.name} stage had read {where} up to offset {start}, but it ends at "
                f"{end}: the topic was deleted or cut short. {START_OVER}"
            )
        if start is not None and start < first:
            lost = f"Kafka's retention deleted {first - start} messages that {where} still needed."
            if not self.settings.skip_lost:
                raise StateError(f"{lost} Raise retention.ms, and run once with --skip-lost.")
            log.warning("%s Going on without them.", lost)
            self.skip_to(partition, first)
        return max(start or 0, first)

    def _wait(self, server: str, cause: object) -> None:
        if self._waiting_on != server:
            log.warning("The %s stage waits. %s", self.name, cause)
        self._wait_on(server)
        if self.context.stopping.wait(_RETRY_S):
            raise _GaveUpError

    def _wait_on(self, server: str | None) -> None:
        metrics.HEARTBEAT.labels(self.name).set_to_current_time()
        with self._waiting_lock:
            if server != self._waiting_on:
                for each, value in ((server, 1), (self._waiting_on, 0)):
                    if each:
                        metrics.WAITING.labels(self.name, each).set(value)
                self._waiting_on = server
