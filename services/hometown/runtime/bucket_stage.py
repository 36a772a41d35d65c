"""What the stages that own windows and periods have in common."""

from abc import abstractmethod
from typing import ClassVar

from hometown.adapters.redis_state import SavedCheckpoint
from hometown.runtime import metrics
from hometown.runtime.partition_stage import PartitionStage
from hometown.stream.bucket_worker import BucketResult, BucketWorker
from hometown.stream.buckets import Bucket, BucketCollector
from hometown.stream.messages import Feed, Lane, Message
from hometown.stream.partition import KEEP_FOR_LATE_POSTS


class BucketStage(PartitionStage[BucketCollector]):
    worker: ClassVar[type[BucketWorker]]
    bucket_name: ClassVar[str]

    @abstractmethod
    def report(self, partition: int, bucket: Bucket, result: BucketResult) -> None: ...

    def begin(self) -> None:
        super().begin()
        self.workers: dict[int, BucketWorker] = {}

    def follow(self, partition: int, saved: SavedCheckpoint) -> BucketCollector:
        model, shards = self.context.model, self.context.partitions[Lane.INBOX]
        worker = self.worker(model, shards, partition, saved.checkpoint, KEEP_FOR_LATE_POSTS)
        self.workers[partition] = worker
        return worker.collector

    def drop(self, partition: int) -> None:
        super().drop(partition)
        del self.workers[partition]

    def read(self, partition: int, offset: int, message: Message) -> None:
        assert isinstance(message, Feed)
        worker = self.workers[partition]
        collected = worker.collector.read(offset, message)
        metrics.LATE_POSTS.labels(self.bucket_name).inc(collected.missed_posts)
        self.send(worker.acknowledge(collected))
        for bucket in collected.closed:
            with metrics.BUCKET_SECONDS.labels(self.name).time():
                result = worker.examine(bucket, collected)
            metrics.BUCKET_POSTS.labels(self.name).observe(bucket.state.size)
            self.send(result.outgoing)
            self.report(partition, bucket, result)
