"""A bucketer's partitions of the posts topic: where to read them, and how far they have come."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from hometown.adapters.kafka_inlet import RejoinError
from hometown.adapters.redis_sources import SourcePosition, Sources
from hometown.arrays import Array
from hometown.runtime.stage import Stage, log
from hometown.stream.messages import SourceMark
from hometown.workers.bucketer.clock import SourceClock

_DESCRIBE_EVERY_S = 5
_SILENT_AFTER_S = 5


@dataclass
class _Source:
    clock: SourceClock = field(default_factory=SourceClock)
    through: int | None = None
    """The offset before which all has been sent, once a mark has said so."""
    last_end: tuple[int, int] | None = None
    """Where the partition ended at the last tick, and when that was."""
    caught_up_ms: int | None = None


class SourceTracker:
    def __init__(self, stage: Stage) -> None:
        self.base = 0
        """Added to every offset that leaves the bucketer."""
        self._stage, self._stored = stage, Sources(stage.context.redis)
        self._own: dict[int, _Source] = {}
        self._others: dict[int, tuple[float, SourcePosition | None]] = {}
        self._topic_id: str | None = None
        self._count, self._described_at = 0, 0.0

    @property
    def is_caught_up(self) -> bool:
        return all(source.caught_up_ms for source in self._own.values())

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        stage, topic_id = self._stage, self._describe()
        self.base = stage.persist("redis", self._stored.bases).get(topic_id, -1)
        if self.base < 0:
            group = stage.settings.consumer_group(stage.name)
            ask = stage.context.cluster.has_commits
            has_commits = stage.persist("kafka", lambda: ask(group, stage.topic, self._count))
            claim = self._stored.claim_base
            self.base = stage.persist("redis", lambda: claim(topic_id, has_commits=has_commits))
        stored, starts = stage.persist("redis", self._stored.positions), stage.committed(partitions)
        for partition in partitions:
            self._own[partition] = _Source()
            if (position := stored.get(partition)) and position.topic_id == topic_id:
                starts[partition] = max(position.offset, starts[partition] or 0)
            elif position:
                starts[partition] = 0
                log.warning(
                    "%s has been created anew, so partition %d is read from its start. Any posts "
                    "that were still unread in the old topic are lost.",
                    *(stage.topic, partition),
                )
        return starts

    def drop(self, partition: int) -> None:
        del self._own[partition]

    def observe(self, partition: int, screened_ms: Array) -> None:
        self._own[partition].clock.observe(screened_ms, time.monotonic())

    def note_ends(self, ends: dict[int, int]) -> None:
        """A busy partition never reaches its end, but it does reach where that was a tick ago."""
        if time.monotonic() - self._described_at > _DESCRIBE_EVERY_S:
            self._describe()
        now_ms = time.time_ns() // 1_000_000
        for partition, end in ends.items():
            source, position = self._own[partition], self._stage.inlet.positions[partition]
            reached = [
                at for to, at in filter(None, (source.last_end, (end, now_ms))) if position >= to
            ]
            source.caught_up_ms, source.last_end = max(reached, default=None), (end, now_ms)

    def marks(self, partitions: Iterable[int]) -> list[SourceMark]:
        """Send them behind the rows read so far."""
        settings, now_ms, marks = self._stage.settings, time.time_ns() // 1_000_000, []
        lateness_ms = round(settings.lateness_s * 1000)
        for partition in partitions:
            source = self._own[partition]
            source.through = self._stage.inlet.positions[partition]
            marks.append(
                SourceMark(
                    source=partition,
                    source_count=self._count,
                    through=self.base + source.through,
                    watermark_ms=min(source.clock.time_ms, now_ms) - lateness_ms,
                    caught_up_ms=source.caught_up_ms and source.caught_up_ms - lateness_ms,
                    wall_ms=now_ms - lateness_ms,
                    quiet_ms=round(settings.idle_s * 1000),
                )
            )
        return marks

    def save(self) -> None:
        """Call once Kafka has acknowledged all that was sent."""
        now_ms = time.time_ns() // 1_000_000
        positions = {
            partition: SourcePosition(
                self._topic_id or "", each.through, self._backlog_ms(each), now_ms
            )
            for partition, each in self._own.items()
            if each.through is not None
        }
        if positions:
            self._stage.persist("redis", lambda: self._stored.save(positions))
            self._stage.inlet.commit({p: each.offset for p, each in positions.items()})

    def too_far_ahead(self) -> set[int]:
        """The partitions that should wait for others, whichever bucketer holds those."""
        stored, now_s = self._stage.persist("redis", self._stored.positions), time.monotonic()
        others = {}
        for partition in set(range(self._count)) - self._own.keys():
            heard_s, last = self._others.get(partition, (now_s, None))
            position = stored.get(partition)
            others[partition] = (heard_s if position == last else now_s), position
        self._others = others
        times_ms = [position.backlog_ms for _, position in others.values() if position]
        times_ms += map(self._backlog_ms, self._own.values())
        backlogs_ms = [each for each in times_ms if each is not None]
        silent = [heard_s for heard_s, _ in others.values() if now_s - heard_s > _SILENT_AFTER_S]
        return {p for p, each in self._own.items() if each.clock.must_wait(backlogs_ms, silent)}

    @staticmethod
    def _backlog_ms(source: _Source) -> int | None:
        return None if source.caught_up_ms else source.clock.time_ms

    def _describe(self) -> str:
        stage = self._stage
        describe = stage.context.cluster.describe
        topic_id, self._count = stage.persist("kafka", lambda: describe(stage.topic))
        if self._topic_id not in (None, topic_id):
            raise RejoinError(f"{stage.topic} has been created anew.")
        self._topic_id, self._described_at = topic_id, time.monotonic()
        return topic_id
