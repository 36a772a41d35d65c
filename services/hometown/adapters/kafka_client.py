"""Kafka clients made from the settings, and the questions put to the cluster as a whole."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec  # type: ignore[attr-defined]

from hometown.errors import SettingsError, UnreachableError
from hometown.settings import Settings

TIMEOUT_S = 10
DEFAULT_PARTITIONS = 4
_RETENTION_MS = 7 * 86_400_000
_Client = TypeVar("_Client")

log = logging.getLogger("hometown.kafka")


def make_client(
    kind: Callable[[dict[str, Any]], _Client],
    settings: Settings,
    tuning: Mapping[str, Any] = {},
    required: Mapping[str, Any] = {},
) -> _Client:
    """The user's properties override `tuning`, but not those that the guarantees rest on."""
    defaults = {"bootstrap.servers": settings.kafka, "client.id": "hometown", "log_level": 3}
    properties = {**defaults, "logger": log, **tuning, **settings.kafka_properties, **required}
    try:
        return kind(properties)
    except KafkaException as error:
        raise SettingsError(settings.redact(f"Kafka property: {error.args[0].str()}")) from None


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._last_error = "no reply"
        self._admin = make_client(AdminClient, settings, {"error_cb": self._note, "log_level": 2})
        with self._calling():
            metadata = self._admin.list_topics(timeout=TIMEOUT_S)
        self.id = str(metadata.cluster_id)
        self._existing = set(metadata.topics)

    def ensure_topic(self, topic: str, partitions: int = DEFAULT_PARTITIONS) -> int:
        """Create the topic if it is missing and that is allowed; return its partition count."""
        if topic not in self._existing and self._has_controller():
            new = NewTopic(topic, partitions, config={"retention.ms": str(_RETENTION_MS)})
            # Another role may have been quicker, or the broker may only create topics on first use.
            self._admin.create_topics([new], request_timeout=TIMEOUT_S)[topic].exception()
        return self.partition_count(topic)

    def partition_count(self, topic: str) -> int:
        producer = make_client(Producer, self._settings)
        for _ in range(10 * TIMEOUT_S):
            with self._calling():
                described = producer.list_topics(topic, timeout=TIMEOUT_S).topics[topic]
            if described.error is None and described.partitions:
                return len(described.partitions)
            producer.poll(0.1)
        raise SettingsError(
            f"The Kafka topic {topic} is missing and could not be created ({described.error}). "
            "Create it, or give this client the right to."
        )

    def has_commits(self, group: str, topic: str, partitions: int) -> bool:
        consumer = make_client(Consumer, self._settings, required={"group.id": group})
        try:
            with self._calling():
                wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
                return any(each.offset > 0 for each in consumer.committed(wanted, TIMEOUT_S))
        finally:
            consumer.close()

    def offsets(
        self, topic: str, partitions: Iterable[int], *, earliest: bool = False, timeout_s: float = 2
    ) -> dict[int, int]:
        """Where each partition ends, or begins, by the broker's own word just now."""
        spec = OffsetSpec.earliest() if earliest else OffsetSpec.latest()  # type: ignore[no-untyped-call]
        wanted = {TopicPartition(topic, partition): spec for partition in partitions}
        if not wanted:
            return {}
        with self._calling():
            replies = self._admin.list_offsets(
                wanted, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=timeout_s
            )
            return {each.partition: reply.result().offset for each, reply in replies.items()}

    def _has_controller(self) -> bool:
        with self._calling():
            metadata = self._admin.list_topics(timeout=TIMEOUT_S)
        return metadata.controller_id in metadata.brokers

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except KafkaException:
            self._admin.poll(0)
            cause = self._settings.redact(self._last_error)
            raise UnreachableError(
                f"Kafka at {self._settings.kafka} does not answer ({cause}). "
                "Start it, or check --kafka or HOMETOWN_KAFKA and the security properties."
            ) from None
