"""Quix Streams doing only a tumbling count by user. It runs in an environment of its own."""

import io
import json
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
    global started, processed
    started = started or time.perf_counter()
    processed += 1
    if processed % 1000 == 0 and time.perf_counter() - started > float(seconds):
        app.stop()


started, processed = 0.0, 0
app = Application(
    broker_address=broker,
    consumer_group=f"quix-{topic}",
    auto_offset_reset="earliest",
    state_dir=state_folder,
    loglevel="ERROR",
    on_message_processed=count,
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
)
source = app.topic(topic, value_deserializer=SingleObjectAvro() if schema_path else "json")
app.dataframe(source).tumbling_window(timedelta(minutes=1)).count().final()
app.run(timeout=10)
print(json.dumps(processed / (time.perf_counter() - started)))
