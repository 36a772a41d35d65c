"""Quix Streams doing only a tumbling count by user. It runs in an environment of its own.

Copies share the topic's partitions, and each prints its tally as `benchmarks.service` expects.
"""

import io
import sys
import time
from datetime import timedelta

import fastavro
from quixstreams import Application
from quixstreams.models.serializers import Deserializer

broker, topic, seconds, state_folder, schema_path = sys.argv[1:]


class SingleObjectAvro(Deserializer):
    def __init__(self) -> None:
        super().__init__()
        self._schema = fastavro.schema.load_schema(schema_path)

    def __call__(self, value, ctx):
        return fastavro.schemaless_reader(io.BytesIO(value[10:]), self._schema, None)


def count(*_) -> None:
    global processed
    if processed % 1000 == 0:
        marks.append((time.time(), time.process_time(), processed))
        if marks[-1][0] - marks[0][0] > float(seconds):
            app.stop()
    processed += 1


marks, processed = [], 0
app = Application(
    broker_address=broker,
    consumer_group=f"quix-{topic}",
    auto_offset_reset="earliest",
    state_dir=state_folder,
    loglevel="ERROR",
    on_message_processed=count,
    consumer_extra_config={"fetch.queue.backoff.ms": 10, "heartbeat.interval.ms": 300},
)
source = app.topic(topic, value_deserializer=SingleObjectAvro() if schema_path else "json")
app.dataframe(source).tumbling_window(timedelta(minutes=1)).count().final()
app.run(timeout=10)
if marks:  # On a short topic, the other copy may have read it all.
    (started_s, cpu_before_s, _), (ended_s, cpu_after_s, posts) = marks[0], marks[-1]
    print(posts, started_s, ended_s, cpu_after_s - cpu_before_s)
