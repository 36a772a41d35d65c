"""The owner of shards, on Kafka and Redis: the only writer of users' records."""

import time
from functools import cache, partial
from itertools import compress

import numpy as np
import polars as pl
from confluent_kafka import Message

from hometown.adapters.redis_forgotten import ForgottenList
from hometown.adapters.redis_users import UserStore
from hometown.arrays import Array, Ragged
from hometown.records.answers import Answerer
from hometown.records.changes import Changes, Kind
from hometown.records.codec import GUARD_BYTES
from hometown.records.updates import Update, Updater
from hometown.runtime import metrics
from hometown.runtime.partition_stage import FollowerStage
from hometown.runtime.stage import Context
from hometown.stream import messages as wire
from hometown.stream.messages import shard_of
from hometown.stream.partition import Checkpoint
from hometown.threads import in_parallel
from hometown.workers.olim.audit import Audit
from hometown.workers.olim.shard import Shard

_WRITERS = 4
_COALESCED_ROWS = 6_000_000
_COALESCED_S = 30
_BACKLOG_PAUSE_S = 1.0


class ShardStage(FollowerStage[Shard]):
    name = "shards"

    def __init__(self, context: Context) -> None:
        super().__init__(context, wire.Lane.INBOX)
        self._users = UserStore(context.redis)
        self._updater = Updater(context.model, cache(self.state.regions))
        self._answerer = Answerer(context.model, min_confidence=self.settings.min_confidence)
        self._named = Changes.refresh(Ragged.from_strings(context.model.named_user_ids))
        for reason in ("on_time", "late"):
            metrics.POSTS.labels("applied", reason)

    def begin(self) -> None:
        super().begin()
        self.persist("redis", lambda: self.state.add_regions(self._updater.regions))
        self._forgotten = ForgottenList(self.context.redis)
        self._audit = Audit(self.context.model)
        self._refreshes: dict[int, Changes] = {}
        self._written_at = time.monotonic()
        self._backlog_until = 0.0
        self._is_coalescing = False

    def follow(self, partition: int, checkpoint: Checkpoint, *, model_is_new: bool) -> Shard:
        wanted = shard_of(self._named.user, self.context.partitions[wire.Lane.INBOX]) == partition
        if not model_is_new:
            wanted &= self.context.model.is_audited(self._named.user)
        self._refreshes[partition] = self._named.where(wanted)
        return Shard(self.context.model, checkpoint)

    def drop(self, partition: int) -> None:
        super().drop(partition)
        self._audit.drop(partition)
        self._refreshes.pop(partition, None)

    def read(self, partition: int, offset: int, message: wire.Message) -> None:
        self.followers[partition].read(offset, message)
        if isinstance(message, wire.Feed) and message.posts is not None:
            self._backlog_until = time.monotonic() + _BACKLOG_PAUSE_S * message.is_backlog

    def process(self, messages: list[Message]) -> None:
        super().process(messages)
        # While behind, one write a user for many posts is what catches up soonest.
        now = time.monotonic()
        self._is_coalescing = (
            (len(messages) > self.batch_messages * 0.9 or now < self._backlog_until)
            and now - self._written_at < _COALESCED_S
            and sum(shard.waiting_rows for shard in self.followers.values()) < _COALESCED_ROWS
        )
        if not self._is_coalescing:
            self._write_shards()

    def has_work_in_hand(self) -> bool:
        return self._is_coalescing

    def tick(self, ends: dict[int, int]) -> None:
        self._audit.show()
        super().tick(ends)

    def commit(self) -> None:
        self._write_shards()
        super().commit()

    def _write_shards(self) -> None:
        # Shards share no user, and most of the work is compiled code or a wait for Redis.
        in_parallel(self._write_shard, self.followers, _WRITERS)
        self._written_at = time.monotonic()

    def _write_shard(self, partition: int) -> None:
        waiting = self.followers[partition].drain(), self._refreshes.pop(partition, None)
        if parts := [part for part in waiting if part]:
            for batch in Changes.concat(parts).by_user(self._updater.batch_users):
                self.persist("redis", partial(self._write, partition, batch))

    def _write(self, partition: int, batch: Changes) -> None:
        """Read, add and write back, again if someone else wrote between. Safe to repeat."""
        user_id = self._updater.user_ids(batch)
        user_ids = user_id.to_bytes()
        while True:
            blobs = self._users.records(user_ids)
            self.check_same_redis()
            update = self._updater.apply(batch, blobs)
            if self._write_back(partition, user_id, user_ids, blobs, update):
                break
        self._forgotten.refresh()
        is_forgotten = self._forgotten.holds(update.user)
        if is_forgotten.any():
            self._users.erase(list(compress(user_ids, is_forgotten)))
        _count_posts(batch, update, is_forgotten[update.position])

    def _write_back(
        self,
        partition: int,
        user_id: Ragged,
        user_ids: list[bytes],
        blobs: list[bytes | None],
        update: Update,
    ) -> bool:
        inferred = self._answerer.infer(update.user, update.records)
        self._audit.note(partition, update.user, inferred)
        answered, frame = self._answerer.publish(
            user_id, update.user, update.records.newest_ms, inferred
        )
        answers = np.full(len(user_ids), b"", object)
        answers[answered] = frame.select(_AS_JSON).to_series().to_list()

        has_answer = np.zeros(len(user_ids), bool)
        has_answer[answered] = True
        wanted = update.is_changed & (has_answer | (update.records.offset >= 0) | _are_held(blobs))
        # The look after the write is what guarantees erasure; this one spares a moment's exposure.
        self._forgotten.refresh()
        wanted &= ~self._forgotten.holds(update.user)
        guards = [blob[:GUARD_BYTES] if blob else b"" for blob in blobs]
        columns = [user_ids, guards, update.records.pack(self._updater.regions), answers.tolist()]
        if not wanted.all():
            columns = [list(compress(column, wanted.tolist())) for column in columns]
        with metrics.REDIS_WRITE_SECONDS.time():
            written = self._users.write(
                *columns, expire_s=round(self.settings.expire_days * 86_400)
            )
        metrics.USERS_UPDATED.labels("true").inc(int((wanted & has_answer).sum()))
        metrics.USERS_UPDATED.labels("false").inc(int((wanted & ~has_answer).sum()))
        return all(written)


_AS_JSON = pl.struct(pl.all()).struct.json_encode().cast(pl.Binary)


def _are_held(blobs: list[bytes | None]) -> Array:
    return np.fromiter(map(bool, blobs), bool, len(blobs))


def _count_posts(batch: Changes, update: Update, is_forgotten: Array) -> None:
    is_on_time, is_late = batch.kind == Kind.POST, batch.kind == Kind.LATE_POST
    is_repeat = update.is_fresh & ~update.is_counted
    for outcome, reason, posts in (
        ("applied", "on_time", is_on_time & ~is_forgotten),
        ("applied", "late", is_late & ~is_forgotten & ~is_repeat),
        ("skipped", "period_already_counted", is_late & ~is_forgotten & is_repeat),
        ("skipped", "forgotten", (is_on_time | is_late) & is_forgotten),
    ):
        metrics.POSTS.labels(outcome, reason).inc(int(posts.sum()))
    metrics.LATE_POSTS.labels("period").inc(int(is_late.sum()))
