"""The service that one would write first: decode, regex, and pipelined HINCRBYFLOAT."""

import io
import json
import re
import time
import zlib

import fastavro
from confluent_kafka import Consumer
from redis import Redis

from hometown.settings import Settings

_WORD = re.compile(r"\w+")
_REGIONS = 100
_FIELDS_PER_POST = 10
"""A post's whole vector would be a hundred fields; sending ten flatters this peer."""


def posts_per_second(settings: Settings, seconds: float, avro_schema: str) -> float:
    schema = fastavro.schema.load_schema(avro_schema) if avro_schema else None
    consumer = Consumer(
        {
            "bootstrap.servers": settings.kafka,
            "group.id": settings.consumer_group("plain"),
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": 10,
        }
    )
    consumer.subscribe([settings.topic])
    pipeline = Redis.from_url(settings.redis).pipeline(transaction=False)
    messages, count, started = consumer.consume(1000, 30), 0, time.perf_counter()
    while messages and time.perf_counter() - started < seconds:
        for message in messages:
            value = message.value()
            post = (
                fastavro.schemaless_reader(io.BytesIO(value[10:]), schema, None)
                if schema
                else json.loads(value)
            )
            for word in _WORD.findall(post["text"].lower())[:_FIELDS_PER_POST]:
                pipeline.hincrbyfloat(post["user_id"], zlib.crc32(word.encode()) % _REGIONS, 0.25)
        pipeline.execute()
        count += len(messages)
        messages = consumer.consume(1000, 1)
    rate = count / (time.perf_counter() - started)
    consumer.close()
    return rate
