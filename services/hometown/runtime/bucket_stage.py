"""The owners of windows and of periods, on Kafka."""

from typing import Any

from hometown.adapters.redis_events import EventStream
from hometown.runtime import metrics
from hometown.runtime.partition_stage import FollowerStage
from hometown.runtime.stage import Context, log
from hometown.stream.bucket_worker import EventFinder, Finder, Findings, WordFinder
from hometown.stream.buckets import Bucket, Gatherer
from hometown.stream.messages import Feed, Lane, Message
from hometown.stream.partition import Checkpoint


class BucketStage(FollowerStage[Gatherer]):
    def __init__(self, context: Context, lane: Lane, finder: Finder) -> None:
        super().__init__(context, lane)
        self._finder = finder

    def follow(self, partition: int, checkpoint: Checkpoint, *, model_is_new: bool) -> Gatherer:
        return self._finder.gatherer(checkpoint)

    def read(self, partition: int, offset: int, message: Message) -> None:
        assert isinstance(message, Feed)
        gathered = self.followers[partition].read(offset, message)
        self.note_late(gathered.late_posts)
        self.send(self._finder.answer_late(gathered.late_buckets))
        for bucket in gathered.closed:
            with metrics.BUCKET_SECONDS.labels(self.name).time():
                findings = self._finder.find(partition, bucket)
            metrics.BUCKET_POSTS.labels(self.name).observe(bucket.size)
            self.send(findings.outgoing)
            self.report(partition, bucket, findings)

    def note_late(self, posts: int) -> None:
        """Shards count the posts that miss a period, since its owner sees only placed ones."""

    def report(self, partition: int, bucket: Bucket, findings: Findings) -> None:
        metrics.TL_WORDS.inc(findings.words)


class PeriodStage(BucketStage):
    name = "periods"

    def __init__(self, context: Context) -> None:
        finder = WordFinder(context.model, context.partitions[Lane.INBOX])
        super().__init__(context, Lane.PERIODS, finder)


class WindowStage(BucketStage):
    name = "windows"

    def __init__(self, context: Context) -> None:
        finder = EventFinder(context.model, context.partitions[Lane.INBOX])
        super().__init__(context, Lane.WINDOWS, finder)
        self._events = EventStream(context.redis)

    def note_late(self, posts: int) -> None:
        metrics.LATE_POSTS.labels("window").inc(posts)

    def report(self, partition: int, bucket: Bucket, findings: Findings) -> None:
        if findings.is_refused:
            metrics.REFUSED_WINDOWS.inc()
            log.warning("A window of %d posts is past the limit; it gives no events.", bucket.size)
        if findings.events:
            cursor = b"%020d:%020d" % (bucket.closed_at, bucket.number)
            self.persist("redis", lambda: self._append(partition, cursor, findings.events))
            metrics.EVENTS.inc(len(findings.events))

    def _append(self, partition: int, cursor: bytes, events: list[dict[str, Any]]) -> None:
        while (held := self._events.cursor(partition)) < cursor:
            self.check_same_redis()
            self._events.append(partition, held, cursor, events)
