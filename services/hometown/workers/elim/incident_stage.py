"""The owner of incidents on Kafka and Redis."""

import io
import json
import time
from collections import Counter
from datetime import datetime
from functools import cache, partial
from importlib.resources import files
from typing import Any

import fastavro
from confluent_kafka import Message
from fastavro.schema import fingerprint, to_parsing_canonical_form

from hometown.adapters.kafka_client import TIMEOUT_S
from hometown.adapters.kafka_inlet import RejoinError
from hometown.adapters.redis_incidents import BEGINNING, IncidentStream
from hometown.inputs.avro import SINGLE_OBJECT_MARKER
from hometown.methods.elim.summary import Summary
from hometown.runtime import metrics
from hometown.runtime.stage import Context, Stage
from hometown.workers.elim.tracker import UNFINISHED, IncidentTracker, Record

_LIVE_S = 3600
_ARCHIVE_PAUSE_S, _LONGEST_WAIT_S = 3.0, 60.0
"""An archive's windows come in any order. Waiting for a pause saves retracting half-seen ones."""


class IncidentStage(Stage):
    """Keeps no checkpoint: at each start it reads the week's summaries again.

    1. Updates are appended to the Redis stream, in one script with the offset that they reflect.
    2. The stream is copied to the topic, and a cursor follows. A crash here repeats an update.
    """

    name = "incidents"
    batch_messages = 200

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.settings.summaries_topic)
        self._stream = IncidentStream(context.redis)
        for status in (*UNFINISHED, "ended", "retracted"):
            metrics.INCIDENTS.labels(status)

    def begin(self) -> None:
        self._tracker: IncidentTracker | None = None

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        # Summaries go to partition 0, however many a broker has given the topic.
        if 0 in partitions:
            self._tracker = IncidentTracker(self.context.model)
            self._done = self.persist("redis", self._stream.summaries_done)
            ask = partial(self.context.cluster.offsets, self.topic, [0], timeout_s=TIMEOUT_S)
            is_new_log = self._done > self.persist("kafka", ask)[0]
            self._replay_until = 0 if is_new_log else self._done
            self._is_replaying, self._is_urgent = True, False
            self._read_at = self._published_at = time.monotonic()
            self._position = 0
        return dict.fromkeys(partitions)

    def drop(self, partition: int) -> None:
        if partition == 0:
            self._tracker = None
            self._show([])

    def process(self, batch: list[Message]) -> None:
        if self._tracker is None:
            return
        window_s = self.context.model.parameters.timing.window_s
        for message in (each for each in batch if each.partition() == 0):
            self._position = message.offset() or 0
            self._end_replay(self._tracker)
            summary = Summary.decode(message.value() or b"")
            self._tracker.add(summary)
            self.inlet.advance(0, self._position + 1)
            is_live = summary.sample is None or summary.window * window_s > time.time() - _LIVE_S
            self._is_urgent |= is_live
            self._read_at = time.monotonic()
        self._position = self.inlet.positions[0]
        self._end_replay(self._tracker)
        if self._is_replaying and self._tracker.is_full:
            self._tracker.updates()
        elif self._tracker.is_full or (self._is_urgent and len(batch) < self.batch_messages):
            self.commit()

    def tick(self, ends: dict[int, int]) -> None:
        if self._tracker is not None:
            now = time.monotonic()
            pause_s = min(_ARCHIVE_PAUSE_S, self.settings.idle_s)
            has_paused = self._position >= ends[0] and now - self._read_at >= pause_s
            if has_paused or now - self._published_at >= _LONGEST_WAIT_S:
                self.commit()

    def commit(self) -> None:
        if self._tracker is None or self._is_replaying:
            return
        before = {id_: record["status"] for id_, record in self._tracker.published.items()}
        updates = self._tracker.updates()
        append = partial(self._stream.append, updates, self._done, self._position)
        if not self.persist("redis", append):
            raise RejoinError("Redis has lost incidents, or another copy has published more.")
        self._done, self._published_at, self._is_urgent = self._position, time.monotonic(), False
        for record in updates:
            metrics.INCIDENTS.labels(record["status"]).inc(
                record["status"] != before.get(record["id"])
            )
        self._show(list(self._tracker.published.values()))
        self._copy_to_topic()
        self.inlet.commit({0: self._position})

    def _end_replay(self, tracker: IncidentTracker) -> None:
        """What the summaries before Redis's offset show has been published already."""
        if self._is_replaying and self._position >= self._replay_until:
            tracker.resume(self.persist("redis", self._stream.latest))
            self._is_replaying = False

    def _copy_to_topic(self) -> None:
        entry = self.persist("redis", partial(self._stream.cursor, "topic")) or BEGINNING
        while entries := self.persist("redis", partial(self._stream.after, entry)):
            for _, record in entries:
                self.outlet.send(self.settings.incidents_topic, encode(record), key=record["id"])
            self.flush()
            entry = entries[-1][0]
            self.persist("redis", partial(self._stream.save_cursor, "topic", entry))

    def _show(self, records: list[Record]) -> None:
        counts = Counter(record["status"] for record in records)
        for status in UNFINISHED:
            metrics.ACTIVE_INCIDENTS.labels(status).set(counts[status])


def encode(record: Record) -> bytes:
    """In Avro's single-object encoding."""
    prefix, schema = _schema()
    times = {
        name: datetime.fromisoformat(text) for name, text in record.items() if name.endswith("_at")
    }
    series = [point | {"time": datetime.fromisoformat(point["time"])} for point in record["series"]]
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, record | times | {"series": series})
    return prefix + body.getvalue()


@cache
def _schema() -> tuple[bytes, Any]:
    text = (files("hometown") / "schemas" / "incident.avsc").read_text("utf-8")
    schema = fastavro.parse_schema(json.loads(text))
    digest = fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
    return SINGLE_OBJECT_MARKER + bytes.fromhex(digest), schema
