"""A stage that follows the partitions of an inner topic, from checkpoints kept in Redis."""

import time
from abc import abstractmethod
from typing import Generic, TypeVar

from confluent_kafka import Message

from hometown.adapters.kafka_backlog import read_range
from hometown.adapters.kafka_inlet import RejoinError
from hometown.adapters.redis_state import SavedCheckpoint
from hometown.runtime import metrics
from hometown.runtime.stage import Context, Stage
from hometown.stream import format_1, messages
from hometown.stream.partition import Checkpoint, PartitionState

_IDLE_SAVE_S = 60
"""A partition that gets only marks has little to replay, and its checkpoint may be large."""

_State = TypeVar("_State", bound=PartitionState)


class PartitionStage(Stage, Generic[_State]):
    batch_messages = 200

    def __init__(self, context: Context, lane: messages.Lane) -> None:
        super().__init__(context, context.settings.inner_topic(lane))
        self._lane = lane

    @abstractmethod
    def follow(self, partition: int, saved: SavedCheckpoint) -> _State: ...

    @abstractmethod
    def read(self, partition: int, offset: int, message: messages.Message) -> None: ...

    def has_work_in_hand(self) -> bool:
        return False

    def answered_under(self, partition: int) -> str | None:
        """For `SavedCheckpoint.answered_under`."""
        return ""

    def begin(self) -> None:
        self.states: dict[int, _State] = {}
        self._saved: dict[int, tuple[float, object]] = {}
        self._servers = self.persist("redis", self.state.servers)

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        for partition in partitions:
            self.states[partition] = self.follow(partition, self._load(partition))
        self._save(partitions)
        return {partition: self.states[partition].position for partition in partitions}

    def drop(self, partition: int) -> None:
        del self.states[partition]
        self._saved.pop(partition, None)

    def skip_to(self, partition: int, offset: int) -> None:
        self.states[partition].skip_to(offset)

    def process(self, batch: list[Message]) -> None:
        for each in batch:
            partition, offset = each.partition() or 0, each.offset() or 0
            message = messages.decode(each.value() or b"")
            self.read(partition, offset, message)
            self.inlet.advance(partition, offset + 1)
            if not isinstance(message, messages.Feed) or message.posts or message.periods:
                self._saved.pop(partition, None)

    def tick(self, ends: dict[int, int]) -> None:
        states = [each.state for each in self.states.values()]
        metrics.OPEN_BUCKETS.labels(self.name).set(sum(each.open_buckets for each in states))
        self.show_watermark(each.clock.watermark_ms for each in states)
        if not self.has_work_in_hand():
            self.commit()

    def commit(self) -> None:
        self.flush()
        self._save(list(self.states))
        self.inlet.commit({p: max(s.position, s.state.done) for p, s in self.states.items()})

    def check_same_redis(self) -> None:
        """Call between a read and the write that it guards.

        A restart may have lost writes, and a later offset written over them would hide the loss.
        """
        if self.state.servers() != self._servers:
            raise RejoinError("Redis has restarted or failed over.")

    def migrate(self, checkpoint: Checkpoint) -> None:
        """Add to a checkpoint of format 1 what only this stage can know."""

    def _load(self, partition: int) -> SavedCheckpoint:
        saved = self.persist("redis", lambda: self.state.checkpoint(self.topic, partition))
        if isinstance(saved, SavedCheckpoint):
            return saved

        def migrate() -> Checkpoint:
            held = read_range(self.settings, self.topic, partition, saved.start, saved.done)
            log = ((each.offset() or 0, messages.decode(each.value() or b"")) for each in held)
            return format_1.migrate(saved, log, is_shard=self._lane is messages.Lane.INBOX)

        checkpoint = self.persist("kafka", migrate)
        self.migrate(checkpoint)
        return SavedCheckpoint(checkpoint)

    def _save(self, partitions: list[int]) -> None:
        now, due = time.monotonic(), {}
        for partition in partitions:
            each = self.states[partition]
            through = {source: mark.through for source, mark in each.state.clock.marks.items()}
            gist = through, each.state.open_buckets, self.answered_under(partition)
            saved_at, saved_gist = self._saved.get(partition, (0.0, None))
            if gist != saved_gist or now - saved_at > _IDLE_SAVE_S:
                due[partition] = SavedCheckpoint(each.checkpoint(), self.answered_under(partition))
                self._saved[partition] = now, gist

        def save() -> None:
            self.check_same_redis()
            self.state.save(self.topic, due)

        if partitions:
            self.persist("redis", save)
