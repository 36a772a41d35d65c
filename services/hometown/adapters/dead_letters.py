"""Unreadable messages: keeping them with their reason, and publishing them again."""

from typing import Any

from confluent_kafka import Message

from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.kafka_outlet import Outlet
from hometown.settings import Settings

# A dead letter that Kafka refused for its size would stop the stream at that message for ever.
_MOST_VALUE_BYTES = 512 * 1024
_MOST_FIELD_BYTES = 1024
_SCHEMA_HEADER = "__value_schema_id"


def bury(outlet: Outlet, settings: Settings, message: Message, reason: str, detail: str) -> None:
    headers = [
        *_schema_headers(message),
        ("hometown-reason", reason),
        ("hometown-detail", detail.encode(errors="replace")[:_MOST_FIELD_BYTES]),
        ("hometown-source", f"{message.partition()}:{message.offset()}"),
    ]
    value, key = message.value(), message.key()
    outlet.send(
        settings.dead_topic,
        value and value[:_MOST_VALUE_BYTES],
        key=key and key[:_MOST_FIELD_BYTES],
        headers=headers,
    )


def revive(outlet: Outlet, settings: Settings) -> int:
    """Publish the dead letters that no earlier call has, and count them."""
    count = 0
    for letters in read_backlog(settings, settings.dead_topic, resume=True):
        for letter in letters:
            headers = _schema_headers(letter)
            outlet.send(settings.topic, letter.value(), key=letter.key(), headers=headers)
        outlet.flush()
        count += len(letters)
    return count


def _schema_headers(message: Message) -> list[tuple[str, Any]]:
    value = dict(message.headers() or []).get(_SCHEMA_HEADER)
    return [(_SCHEMA_HEADER, value[:_MOST_FIELD_BYTES])] if value else []
