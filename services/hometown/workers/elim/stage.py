"""The ELIM worker on Kafka and Redis."""

import time
from datetime import datetime
from functools import partial

from confluent_kafka import Message

from hometown.adapters.redis_events import EventStream
from hometown.methods.elim.summary import Summary
from hometown.runtime import metrics
from hometown.runtime.bucket_stage import BucketStage
from hometown.runtime.stage import Context, log
from hometown.stream.bucket_worker import BucketResult
from hometown.stream.buckets import Bucket
from hometown.stream.messages import Lane
from hometown.stream.partition import Checkpoint
from hometown.workers.elim.windows import ElimWorker

_LOOK_EVERY_S, _LONGEST_WAIT_S = 1.0, 3.0
_SHARE_OF_TIME_LOOKING = 0.1


class WindowStage(BucketStage):
    name, bucket_name, worker = "windows", "window", ElimWorker

    def __init__(self, context: Context) -> None:
        super().__init__(context, Lane.WINDOWS)
        self._events = EventStream(context.redis)
        self._next_look_at = 0.0

    def process(self, batch: list[Message]) -> None:
        super().process(batch)
        # A full batch means a backlog, whose windows are about to close anyway.
        if len(batch) < self.batch_messages and (began := time.monotonic()) >= self._next_look_at:
            cpu_s = time.thread_time()
            for worker in self.workers.values():
                assert isinstance(worker, ElimWorker)
                self._send_summary(worker.look())
            wait_s = (time.thread_time() - cpu_s) / _SHARE_OF_TIME_LOOKING
            self._next_look_at = began + min(max(wait_s, _LOOK_EVERY_S), _LONGEST_WAIT_S)

    def _send_summary(self, summary: Summary | None) -> None:
        if summary is not None:
            self.outlet.send(self.settings.summaries_topic, summary.encode(), partition=0)

    def report(self, partition: int, bucket: Bucket, result: BucketResult) -> None:
        self._send_summary(result.summary)
        if result.is_refused:
            metrics.REFUSED_WINDOWS.inc()
            size = bucket.state.size
            log.warning("A window of %d posts is past the limit; it gives no events.", size)
        if result.events is not None:
            where = partition, bucket.closed_at, bucket.number
            put = partial(self._events.put, *where, result.events, self.check_same_redis)
            self.persist("redis", put)
            metrics.EVENTS.inc(len(result.events))

    def migrate(self, checkpoint: Checkpoint) -> None:
        """Format 1 kept no list of the windows that had given events, but the stream shows them."""
        window_s = self.context.model.parameters.timing.window_s
        for event in self.persist("redis", self._events.latest):
            started_s = int(datetime.fromisoformat(event["started_at"]).timestamp())
            if started_s // window_s not in checkpoint.buckets:
                checkpoint.spent.add(started_s // window_s)
