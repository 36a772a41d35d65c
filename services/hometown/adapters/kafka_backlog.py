"""Reading what a topic holds now, outside any consumer group's rebalancing."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_STORED,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from hometown.adapters.kafka_client import TIMEOUT_S, Cluster, make_client
from hometown.errors import UnreachableError
from hometown.settings import Settings

_BATCH_MESSAGES = 100_000
_LARGE_MESSAGES = 200
_POLL_S = 0.2


def read_backlog(
    settings: Settings,
    topic: str,
    *,
    resume: bool = False,
    cluster: Cluster | None = None,
    only: list[int] | None = None,
) -> Iterator[list[Message]]:
    """Batches up to the present end of the topic, or of `only` some partitions.

    With `resume`, begin where the last such reading ended, and note each batch once the caller
    has come back for the next.
    """
    cluster = cluster or Cluster(settings)
    partitions = range(cluster.partition_count(topic)) if only is None else only
    ends = cluster.offsets(topic, partitions, timeout_s=TIMEOUT_S)
    if not any(ends.values()):
        return
    with _reading(settings, topic, "revive" if resume else "fit") as consumer:
        for partition, end in ends.items():
            start = OFFSET_STORED if resume else OFFSET_BEGINNING
            consumer.assign([TopicPartition(topic, partition, start)])
            for batch in _read_to(consumer, end):
                yield batch
                if resume:
                    consumer.commit(message=batch[-1], asynchronous=False)


def read_range(
    settings: Settings, topic: str, partition: int, start: int, end: int
) -> Iterator[Message]:
    if start < end:
        with _reading(settings, topic, "fit") as consumer:
            consumer.assign([TopicPartition(topic, partition, start)])
            yield from chain.from_iterable(_read_to(consumer, end, _LARGE_MESSAGES))


@contextmanager
def _reading(settings: Settings, topic: str, purpose: str) -> Iterator[Consumer]:
    properties = {
        "group.id": settings.consumer_group(purpose),
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "earliest",
    }
    consumer = make_client(Consumer, settings, {"fetch.queue.backoff.ms": 10}, properties)
    try:
        yield consumer
    except KafkaException as error:
        raise UnreachableError(f"Cannot read {topic}: {error.args[0].str()}.") from None
    finally:
        consumer.close()


def _read_to(
    consumer: Consumer, end: int, at_once: int = _BATCH_MESSAGES
) -> Iterator[list[Message]]:
    silent_polls = 0
    while silent_polls * _POLL_S < 3 * TIMEOUT_S:
        messages = consumer.consume(at_once, _POLL_S)
        silent_polls = 0 if messages else silent_polls + 1
        for error in filter(None, map(Message.error, messages)):
            if error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
        wanted = [each for each in messages if not each.error() and (each.offset() or 0) < end]
        if wanted:
            yield wanted
        if len(wanted) < len(messages):
            return
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
