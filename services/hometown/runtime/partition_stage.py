"""A stage whose partitions are followed from checkpoints kept in Redis."""

import time
from abc import abstractmethod
from collections import deque
from typing import Generic, TypeVar

from confluent_kafka import Message

from hometown.adapters.kafka_inlet import RejoinError
from hometown.adapters.redis_state import Progress
from hometown.runtime import metrics
from hometown.runtime.stage import Context, Stage
from hometown.stream import messages as wire
from hometown.stream.partition import Checkpoint, Follower

SETTLING_S = 60
"""Redis is taken to lose no more than this of its latest writes in a restart or failover."""

_Follower = TypeVar("_Follower", bound=Follower)


class FollowerStage(Stage, Generic[_Follower]):
    batch_messages = 200

    def __init__(self, context: Context, lane: wire.Lane) -> None:
        super().__init__(context, context.settings.inner_topic(lane))

    @abstractmethod
    def follow(
        self, partition: int, checkpoint: Checkpoint, *, model_is_new: bool
    ) -> _Follower: ...

    @abstractmethod
    def read(self, partition: int, offset: int, message: wire.Message) -> None: ...

    def has_work_in_hand(self) -> bool:
        return False

    def begin(self) -> None:
        self.followers: dict[int, _Follower] = {}
        self._history: dict[int, deque[tuple[float, Checkpoint]]] = {}
        self._run_ids = self.persist("redis", self.state.run_ids)

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        return {partition: self._resume(partition) for partition in partitions}

    def drop(self, partition: int) -> None:
        del self.followers[partition], self._history[partition]

    def process(self, messages: list[Message]) -> None:
        for message in messages:
            partition, offset = message.partition() or 0, message.offset() or 0
            self.read(partition, offset, wire.decode(message.value() or b""))
            self.inlet.advance(partition, offset + 1)

    def tick(self, ends: dict[int, int]) -> None:
        ledgers = [follower.ledger for follower in self.followers.values()]
        metrics.OPEN_BUCKETS.labels(self.name).set(sum(len(each.unfinished) for each in ledgers))
        self.show_watermark(ledger.watermark_ms for ledger in ledgers)
        if not self.has_work_in_hand():
            self.commit()

    def commit(self) -> None:
        self.flush()
        now = time.monotonic()
        progress = {}
        for partition, follower in self.followers.items():
            history = self._history[partition]
            while len(history) > 1 and history[1][0] <= now - SETTLING_S:
                history.popleft()
            progress[partition] = Progress(
                follower.checkpoint(), history[0][1], self._run_ids, self.context.model.version
            )
            history.append((now, progress[partition].latest))

        def save() -> None:
            self.check_same_redis()
            self.state.save(self.topic, progress)

        if progress:
            self.persist("redis", save)
            self.inlet.commit({p: each.latest.done for p, each in progress.items()})

    def check_same_redis(self) -> None:
        """Call between a read and the write that it guards.

        A restart may have lost writes, and a later offset written over them would hide the loss.
        """
        if self.state.run_ids() != self._run_ids:
            raise RejoinError("Redis has restarted or failed over.")

    def _resume(self, partition: int) -> int:
        held = self.persist("redis", lambda: self.state.progress(self.topic, partition))
        is_intact = held.run_ids == self._run_ids
        checkpoint = held.latest if is_intact else held.settled
        self._history[partition] = deque([(0.0, held.settled)])
        model_is_new = not is_intact or held.model != self.context.model.version
        self.followers[partition] = self.follow(partition, checkpoint, model_is_new=model_is_new)
        return checkpoint.start
