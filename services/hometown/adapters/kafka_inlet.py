"""Reading one topic as a member of a consumer group."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from hometown.adapters.kafka_client import TIMEOUT_S, log, make_client
from hometown.errors import SettingsError, UnreachableError
from hometown.settings import Settings

_TUNING = {
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 32_768,
    "fetch.max.bytes": 16 << 20,
    # Heartbeats have their own thread, so a long window or a wait for Redis costs no partition.
    "max.poll.interval.ms": 3_600_000,
    "heartbeat.interval.ms": 1000,
    # This is how soon added partitions are found.
    "topic.metadata.refresh.interval.ms": 10_000,
}
_REQUIRED = {
    "group.protocol": "classic",
    "partition.assignment.strategy": "cooperative-sticky",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
}
_FORBIDDEN = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)


def headers_at(messages: list[Message], index: int) -> list[tuple[str, Any]]:
    return list(dict(messages[index].headers() or []).items())


class RejoinError(Exception):
    """What is held in memory can no longer be trusted: leave the group and start afresh."""


class Owner(Protocol):
    def take(self, partitions: list[int]) -> dict[int, int]:
        """Take the partitions on, and say at which offset to read each."""

    def give_up(self, partitions: list[int], *, were_lost: bool) -> None:
        """Let go. Lost partitions may have another owner already."""


class Inlet:
    def __init__(self, settings: Settings, group: str, topic: str, owner: Owner) -> None:
        self.topic = topic
        self.positions: dict[int, int] = {}
        """The next offset of each partition held, as far as the end markers and `advance` tell."""
        self._owner = owner
        self._failure: BaseException | None = None
        self._revoked: set[int] = set()
        self._held_back: set[int] = set()
        self._is_closing = False
        self._consumer = make_client(Consumer, settings, _TUNING, {**_REQUIRED, "group.id": group})
        self._consumer.subscribe(
            [topic],
            on_assign=self._guarded(self._assign),
            on_revoke=self._guarded(lambda partitions: self._revoke(partitions, were_lost=False)),
            on_lost=self._guarded(lambda partitions: self._revoke(partitions, were_lost=True)),
        )

    def poll(self, count: int, timeout_s: float) -> list[Message]:
        """Messages of the partitions held. The caller must deal with all before it polls again."""
        self._revoked.clear()
        messages = self._consumer.consume(count, timeout_s)
        if self._failure:
            raise self._failure
        if self._revoked & self.positions.keys():
            raise RejoinError("A partition left and came back within one batch.")
        if self._revoked:
            messages = [each for each in messages if each.partition() not in self._revoked]
        if any(map(Message.error, messages)):
            messages = [each for each in messages if not each.error() or self._handle(each)]
        return messages

    def advance(self, partition: int, next_offset: int) -> None:
        if partition in self.positions:
            self.positions[partition] = max(self.positions[partition], next_offset)

    def hold_back(self, partitions: set[int]) -> None:
        """Read all partitions but these, until told otherwise."""
        pausing, resuming = (
            self._describe({partition: self.positions[partition] for partition in changed})
            for changed in (partitions - self._held_back, self._held_back - partitions)
        )
        self._consumer.pause(pausing)
        self._consumer.resume(resuming)
        self._held_back = partitions

    def committed(self, partitions: list[int]) -> dict[int, int]:
        """The group's offsets, for those of the partitions that have one."""
        try:
            wanted = [TopicPartition(self.topic, partition) for partition in partitions]
            found = self._consumer.committed(wanted, TIMEOUT_S)
        except KafkaException as error:
            raise UnreachableError(f"Kafka gives no offsets: {error.args[0].str()}.") from None
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def commit(self, offsets: dict[int, int]) -> None:
        """A commit that fails costs only a longer replay, so none is waited for."""
        if offsets:
            with suppress(KafkaException):
                self._consumer.commit(offsets=self._describe(offsets), asynchronous=True)

    def close(self) -> None:
        self._is_closing = True
        self._consumer.close()

    def _handle(self, message: Message) -> bool:
        error, partition, offset = message.error(), message.partition(), message.offset()
        assert error is not None
        if error.code() == KafkaError._PARTITION_EOF and partition is not None:
            self.advance(partition, offset or 0)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET or error.fatal():
            raise RejoinError(error.str())
        elif error.code() in _FORBIDDEN:
            raise SettingsError(f"Kafka does not let this client read {self.topic}: {error.str()}.")
        else:
            log.warning("Reading %s: %s", self.topic, error.str())
        return False

    def _assign(self, partitions: list[int]) -> None:
        starts = self._owner.take(partitions) if partitions else {}
        self.positions |= starts
        self._consumer.incremental_assign(self._describe(starts))

    def _revoke(self, partitions: list[int], *, were_lost: bool) -> None:
        self._revoked.update(partitions)
        self.hold_back(self._held_back.difference(partitions))
        self._owner.give_up(partitions, were_lost=were_lost)
        for partition in partitions:
            del self.positions[partition]

    def _guarded(self, callback: Callable[[list[int]], None]) -> Callable[..., None]:
        # The client goes on with the assignment when a callback raises, so `poll` raises instead.
        def call(_: Any, partitions: list[TopicPartition]) -> None:
            if self._failure is None and not self._is_closing:
                try:
                    callback([each.partition for each in partitions])
                except Exception as error:
                    self._failure = error

        return call

    def _describe(self, offsets: dict[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, p, offset) for p, offset in offsets.items()]
