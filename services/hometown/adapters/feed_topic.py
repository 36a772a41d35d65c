"""Writing a topic for other people's consumers: keyed by user, in JSON or registry Avro."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from importlib.resources import files

from hometown.adapters.kafka_outlet import Outlet
from hometown.adapters.registry import Registry
from hometown.settings import Settings


class FeedTopic:
    def __init__(self, settings: Settings, name: str, on_stall: Callable[[], object]) -> None:
        """`name` ends the topic's name, and names its schema."""
        self._settings, self._name, self._topic = settings, name, settings.feed_topic(name)
        # Java's partitioner, so that Kafka Streams can join the topic with one of its own.
        properties = {"partitioner": "murmur2_random", **settings.kafka_properties}
        self._outlet = Outlet(replace(settings, kafka_properties=properties), on_stall)

    def encode(self, values: Iterable[bytes | None]) -> list[bytes | None]:
        """From JSON. An empty value becomes a tombstone. The first call may ask the registry."""
        if self._settings.feed_encoding == "json":
            return [value or None for value in values]
        return [self._as_avro(json.loads(value)) if value else None for value in values]

    def send(self, user_ids: Iterable[bytes], encoded: Iterable[bytes | None]) -> None:
        for user_id, value in zip(user_ids, encoded, strict=True):
            self._outlet.send(self._topic, value, key=user_id)

    def flush(self) -> None:
        self._outlet.flush()

    @cached_property
    def _as_avro(self) -> Callable[[object], bytes | None]:
        schema = (files("hometown") / "schemas" / f"{self._name}.avsc").read_text("utf-8")
        return Registry(self._settings.registry or "").serializer(self._topic, schema)
