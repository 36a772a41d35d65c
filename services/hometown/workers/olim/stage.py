"""The OLIM worker on Kafka and Redis. Its shards are the only writers of users' records."""

import time
from functools import cache, partial
from importlib.metadata import version
from itertools import compress

from confluent_kafka import Message

from hometown.adapters.feed_topic import FeedTopic
from hometown.adapters.redis_state import SavedCheckpoint
from hometown.adapters.redis_users import UserStore
from hometown.records.answers import Answerer
from hometown.records.changes import Changes, Kind
from hometown.records.updates import Updater
from hometown.records.writer import RecordWriter, Written
from hometown.runtime import metrics
from hometown.runtime.bucket_stage import BucketStage
from hometown.runtime.partition_stage import PartitionStage
from hometown.runtime.stage import Context
from hometown.stream import messages
from hometown.stream.bucket_worker import BucketResult
from hometown.stream.buckets import Bucket
from hometown.threads import in_parallel
from hometown.workers.olim.audit import Audit
from hometown.workers.olim.periods import PeriodWorker
from hometown.workers.olim.shard import Shard
from hometown.workers.olim.sweep import Sweep

_WRITERS = 4
_COALESCED_ROWS = 6_000_000
_COALESCED_S = 30
_BACKLOG_PAUSE_S = 1.0
_SWEEP_TURN_S = 0.3
_RESTORE_EVERY_S = 3600


class PeriodStage(BucketStage):
    name, bucket_name, worker = "periods", "period", PeriodWorker

    def __init__(self, context: Context) -> None:
        super().__init__(context, messages.Lane.PERIODS)

    def report(self, partition: int, bucket: Bucket, result: BucketResult) -> None:
        metrics.TL_WORDS.inc(result.words)


class ShardStage(PartitionStage[Shard]):
    name = "shards"

    def __init__(self, context: Context) -> None:
        super().__init__(context, messages.Lane.INBOX)
        model, settings = context.model, self.settings
        self._users = UserStore(context.redis, metrics.REDIS_WRITE_SECONDS.time)
        self._writer = RecordWriter(
            Updater(model, cache(self.state.record_layout)),
            Answerer(model, min_confidence=settings.min_confidence),
            self._users,
            context.restrictions.refresh,
            self.check_same_redis,
            expire_s=round(settings.expire_days * 86_400),
        )
        terms = version("hometown"), model.version, settings.min_confidence, settings.expire_days
        self._terms = " ".join(map(str, terms))
        self._feed: FeedTopic | None = None
        if settings.answers_topic:
            self._feed = FeedTopic(settings, "answers", self.wait_for_kafka)
            self._terms += f" {settings.feed_encoding}"
        for reason in ("on_time", "late"):
            metrics.POSTS.labels("applied", reason)

    def begin(self) -> None:
        super().begin()
        self.persist("redis", lambda: self.state.add_record_layout(self._writer.updater.layout))
        self._audit = Audit(self.context.model)
        shards = self.context.partitions[messages.Lane.INBOX]
        self._sweep = Sweep(
            self.context.model,
            shards,
            self._users,
            self.context.restrictions,
            resends_named=self._feed is not None,
        )
        self._written_at = self._swept_at = time.monotonic()
        self._backlog_until = 0.0
        self._is_coalescing = False

    def follow(self, partition: int, saved: SavedCheckpoint) -> Shard:
        self._sweep.add(partition, is_outdated=saved.answered_under != self._terms)
        return Shard(self.context.model, saved.checkpoint)

    def answered_under(self, partition: int) -> str | None:
        return None if partition in self._sweep.outdated else self._terms

    def drop(self, partition: int) -> None:
        super().drop(partition)
        self._audit.drop(partition)
        self._sweep.drop(partition)

    def read(self, partition: int, offset: int, message: messages.Message) -> None:
        self.states[partition].read(offset, message)
        if isinstance(message, messages.Feed) and message.posts is not None:
            self._backlog_until = time.monotonic() + _BACKLOG_PAUSE_S * message.is_backlog

    def process(self, batch: list[Message]) -> None:
        super().process(batch)
        # While behind, one write a user for many posts is what catches up soonest.
        now = time.monotonic()
        self._is_coalescing = (
            (len(batch) > self.batch_messages * 0.9 or now < self._backlog_until)
            and now - self._written_at < _COALESCED_S
            and sum(shard.waiting_rows for shard in self.states.values()) < _COALESCED_ROWS
        )
        if not self._is_coalescing:
            self._write_shards()
            self._take_turn_at_sweep()

    def has_work_in_hand(self) -> bool:
        return self._is_coalescing

    def tick(self, ends: dict[int, int]) -> None:
        if time.monotonic() - self._swept_at > min(_RESTORE_EVERY_S, self._writer.expire_s):
            self._swept_at = time.monotonic()
            self._sweep.restore_named(self.states)
        self._audit.show()
        super().tick(ends)

    def commit(self) -> None:
        self._write_shards()
        super().commit()

    def flush(self) -> None:
        if self._feed:
            self._feed.flush()
        super().flush()

    def _write_shards(self) -> None:
        # Shards share no user, and most of the work is compiled code or a wait for Redis.
        in_parallel(lambda shard: self._write(shard.drain()), self.states.values(), _WRITERS)
        self._written_at = time.monotonic()

    def _take_turn_at_sweep(self) -> None:
        until = time.monotonic() + _SWEEP_TURN_S
        while self._sweep.has_work and time.monotonic() < until:
            self.persist("redis", partial(self._sweep.step, self._write))

    def _write(self, changes: Changes | None) -> None:
        for batch in changes.by_user(self._writer.updater.batch_users) if changes else ():
            written = self.persist("redis", partial(self._writer.write, batch))
            shards = self.context.partitions[messages.Lane.INBOX]
            self._audit.note(written.update.user, written.inferred, shards)
            _count(batch, written)
            if self._feed:
                # Also those who are unchanged: a crash may have come between writing and sending.
                wanted = (written.answers.astype(bool) | written.was_held) & ~written.is_withheld
                encode = partial(self._feed.encode, written.answers[wanted])
                self._feed.send(
                    compress(written.user_ids, wanted), self.persist("registry", encode)
                )


def _count(batch: Changes, written: Written) -> None:
    is_post, is_withheld = (
        batch.kind <= Kind.LATE_POST,
        written.is_withheld[written.update.position],
    )
    is_repeat = is_post & ~is_withheld & written.update.is_repeat
    is_applied = is_post & ~is_withheld & ~is_repeat
    for outcome, reason, posts in (
        ("applied", "on_time", is_applied & (batch.kind == Kind.POST)),
        ("applied", "late", is_applied & (batch.kind == Kind.LATE_POST)),
        ("skipped", "repeat", is_repeat),
        ("skipped", "forgotten", is_post & is_withheld),
    ):
        metrics.POSTS.labels(outcome, reason).inc(int(posts.sum()))
    answered = int(written.answers[written.is_written].astype(bool).sum())
    metrics.USERS_UPDATED.labels("true").inc(answered)
    metrics.USERS_UPDATED.labels("false").inc(int(written.is_written.sum()) - answered)
