"""Writing to Kafka so that a partition never has a gap."""

from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from hometown.adapters.kafka_client import make_client
from hometown.errors import UnreachableError
from hometown.settings import Settings

_TUNING = {"compression.type": "lz4", "linger.ms": 20, "queue.buffering.max.kbytes": 131_072}
_REQUIRED = {
    "enable.idempotence": True,
    "enable.gapless.guarantee": True,
    "delivery.report.only.error": True,
    "message.timeout.ms": 0,
}
_PATIENCE_S = 2.0


class DeliveryError(UnreachableError):
    """Kafka refused a message for good. Whatever was read since the last commit must be redone."""


class Outlet:
    """Waits for as long as the broker is away, calling `on_stall`, which may raise to give up."""

    def __init__(self, settings: Settings, on_stall: Callable[[], object]) -> None:
        self._failure: DeliveryError | None = None
        self._on_stall = on_stall
        required = {**_REQUIRED, "on_delivery": self._note}
        self._producer = make_client(Producer, settings, _TUNING, required)

    def send(self, topic: str, value: bytes | None, **where: Any) -> None:
        """`where` takes `partition`, `key` and `headers`."""
        while True:
            try:
                return self._producer.produce(topic, value, **where)
            except BufferError:
                self.flush()
            except KafkaException as error:
                raise _refusal(topic, error.args[0]) from None

    def flush(self) -> None:
        """Return once the broker has acknowledged all that was sent."""
        waiting = len(self._producer)
        while left := self._producer.flush(_PATIENCE_S):
            if left >= waiting:
                self._on_stall()
            waiting = left
        if self._failure:
            raise self._failure

    def _note(self, error: KafkaError | None, message: Message) -> None:
        if error and not self._failure:
            self._failure = _refusal(message.topic(), error)


def _refusal(topic: str | None, error: KafkaError) -> DeliveryError:
    return DeliveryError(f"Kafka refused a message for {topic}: {error.str()}.")
