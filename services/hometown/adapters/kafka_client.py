"""Kafka clients made from the settings, and the questions put to the cluster as a whole."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from hometown.adapters.kafka_oauth import with_token_callback
from hometown.errors import SettingsError, UnreachableError
from hometown.settings import Settings

TIMEOUT_S = 10
DEFAULT_PARTITIONS = 4
# Kafka deletes and compacts whole segments, and by default begins a new one only once a week.
_SEGMENT_MS = str(3_600_000)
_KEPT_A_WEEK = {"retention.ms": str(7 * 86_400_000), "segment.ms": _SEGMENT_MS}
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.ms": _SEGMENT_MS,
    "max.compaction.lag.ms": str(86_400_000),
}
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
        self._answered: dict[str, set[int]] = {}
        asking = {"group.id": settings.consumer_group("offsets"), "error_cb": self._note}
        self._asker = make_client(Consumer, settings, required=asking)
        with self._calling():
            metadata = self._asker.list_topics(timeout=TIMEOUT_S)
        self.id = str(metadata.cluster_id)
        self._existing = set(metadata.topics)
        self._can_create = metadata.controller_id in metadata.brokers

    def ensure_topic(
        self, topic: str, partitions: int = DEFAULT_PARTITIONS, *, compacted: bool = False
    ) -> int:
        """Create the topic if it is missing and that is allowed; return its partition count."""
        if topic not in self._existing and self._can_create:
            new = NewTopic(topic, partitions, config=_COMPACTED if compacted else _KEPT_A_WEEK)
            # Another role may have been quicker, or the broker may only create topics on first use.
            self._admin.create_topics([new], request_timeout=TIMEOUT_S)[topic].exception()
        return self.partition_count(topic)

    def shorten_segments(self, topic: str) -> None:
        """Migrates a topic that format 1 created, if this client may."""
        if not self._can_create or topic not in self._existing:
            return
        resource = ConfigResource(ConfigResource.Type.TOPIC, topic)
        with suppress(KafkaException, TimeoutError):
            (asked,) = self._admin.describe_configs([resource]).values()
            held = asked.result(TIMEOUT_S)
            is_ours = held["retention.ms"].value == _KEPT_A_WEEK["retention.ms"]
            if is_ours and not held["retention.ms"].is_default and held["segment.ms"].is_default:
                to = AlterConfigOpType.SET
                entry = ConfigEntry("segment.ms", _SEGMENT_MS, incremental_operation=to)
                resource.add_incremental_config(entry)
                self._admin.incremental_alter_configs([resource])[resource].result(TIMEOUT_S)

    def describe(self, topic: str) -> tuple[str, int]:
        """The id that a topic has until it is deleted, and its partition count."""
        if not self._can_create:  # The embedded broker can neither delete nor describe a topic.
            with self._calling():
                return "", len(self._asker.list_topics(topic, TIMEOUT_S).topics[topic].partitions)
        with self._calling():
            asked = self._admin.describe_topics(TopicCollection([topic]), request_timeout=TIMEOUT_S)
        try:
            described = asked[topic].result(TIMEOUT_S)
        except (KafkaException, TimeoutError):
            raise UnreachableError(f"Kafka does not describe {topic}. Was it deleted?") from None
        return str(described.topic_id), len(described.partitions)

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
        return any(offset > 0 for offset in self.commits(group, topic, partitions).values())

    def commits(self, group: str, topic: str, partitions: int) -> dict[int, int]:
        consumer = make_client(Consumer, self._settings, required={"group.id": group})
        try:
            with self._calling():
                wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
                return {c.partition: c.offset for c in consumer.committed(wanted, TIMEOUT_S)}
        finally:
            consumer.close()

    def offsets(
        self,
        topic: str,
        partitions: Collection[int],
        *,
        earliest: bool = False,
        timeout_s: float = 2,
    ) -> dict[int, int]:
        """Where each partition ends, or begins, by the broker's own word just now."""
        # The admin client's list_offsets can wait for ever when a broker restarts.
        time = OFFSET_BEGINNING if earliest else OFFSET_END
        wanted = [TopicPartition(topic, partition, time) for partition in partitions]
        with self._calling():
            # The client would go on missing a new partition, or a new topic, for 15 minutes.
            known = self._answered.pop(topic, set())
            if not known.issuperset(partitions):
                self._asker.list_topics(topic, timeout=timeout_s)
            found = self._asker.offsets_for_times(wanted, timeout_s) if wanted else []
            if errors := [each.error for each in found if each.error]:
                raise KafkaException(errors[0])
            self._answered[topic] = known | set(partitions)
        return {each.partition: each.offset for each in found}

    @cached_property
    def _admin(self) -> AdminClient:
        return make_client(AdminClient, self._settings)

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
