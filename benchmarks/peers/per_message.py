"""The service that one would write first: decode, regex, and pipelined HINCRBYFLOAT.

It reads its share of the topic's partitions, and prints its tally as `benchmarks.service` expects.
"""

import io
import json
import re
import sys
import time
import zlib

import fastavro
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from redis import Redis

_WORD = re.compile(r"\w+")
_REGIONS = 100
_FIELDS_PER_POST = 10
"""A post's whole vector would be a hundred fields; sending ten flatters this peer."""


def main(
    broker: str, topic: str, seconds: str, redis: str, copy: str, copies: str, schema_path: str
) -> None:
    schema = fastavro.schema.load_schema(schema_path) if schema_path else None
    consumer = Consumer(
        {"bootstrap.servers": broker, "group.id": f"plain-{topic}", "fetch.queue.backoff.ms": 10}
    )
    partitions = sorted(consumer.list_topics(topic).topics[topic].partitions)
    own = partitions[int(copy) :: int(copies)]
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in own])
    pipeline = Redis.from_url(redis).pipeline(transaction=False)
    messages, posts = consumer.consume(1000, 30), 0
    started_s = ended_s = time.time()
    cpu_before_s = time.process_time()
    while messages and ended_s - started_s < float(seconds):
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
        posts, ended_s = posts + len(messages), time.time()
        messages = consumer.consume(1000, 1)
    print(posts, started_s, ended_s, time.process_time() - cpu_before_s)
    consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
