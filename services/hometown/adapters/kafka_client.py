"""Kafka clients made from the settings, and the questions put to the cluster as a whole."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic  # type: ignore[attr-defined]

from hometown.adapters.kafka_oauth import with_token_callback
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
    defaults = {"bootstrap.servers": settings.kafka, "client.id": "hometown", "log_level": 2}
    properties = {**defaults, "logger": log, **tuning, **settings.kafka_properties, **required}
    try:
        return kind(with_token_callback(properties))
    except KafkaException as error:
        raise SettingsError(settings.redact(f"Kafka property: {error.args[0].str()}")) from None


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._last_error = ""
        self._lock = threading.Lock()
        asking = {"group.id": settings.consumer_group("offsets"), "error_cb": self._note}
        self._asker = make_client(Consumer, settings, required=asking)
        with self._calling():
            metadata = self._asker.list_topics(timeout=TIMEOUT_S)
        self.id = str(metadata.cluster_id)
        self._existing = set(metadata.topics)
        self._can_create = metadata.controller_id in metadata.brokers

    def ensure_topic(self, topic: str, partitions: int = DEFAULT_PARTITIONS) -> int:
        """Create the topic if it is missing and that is allowed; return its partition count."""
        if topic not in self._existing and self._can_create:
            new = NewTopic(topic, partitions, config={"retention.ms": str(_RETENTION_MS)})
            # Another role may have been quicker, or the broker may only create topics on first use.
            admin = make_client(AdminClient, self._settings)
            admin.create_topics([new], request_timeout=TIMEOUT_S)[topic].exception()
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
        # The admin client's list_offsets can wait for ever when a broker restarts.
        time = OFFSET_BEGINNING if earliest else OFFSET_END
        wanted = [TopicPartition(topic, partition, time) for partition in partitions]
        with self._calling():
            found = self._asker.offsets_for_times(wanted, timeout_s) if wanted else []
            if errors := [each.error for each in found if each.error]:
                raise KafkaException(errors[0])
        return {each.partition: each.offset for each in found}

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except KafkaException as error:
            with self._lock:
                self._last_error = error.args[0].str()
                self._asker.poll(0)  # Hears why connections failed, which says more.
            cause = self._settings.redact(self._last_error)
            raise UnreachableError(
                f"Kafka at {self._settings.kafka} does not answer ({cause}). "
                "Start it, or check --kafka or HOMETOWN_KAFKA and the security properties."
            ) from None
