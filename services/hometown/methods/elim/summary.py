"""What the owner of incidents needs of one window, and its bytes on their inner topic."""

from typing import Self

import msgspec

from hometown.errors import StateError
from hometown.methods.elim.event import Event
from hometown.methods.elim.sample import Sample

_FORMAT = b"\x02"
_MOST_EVENT_BYTES = 650_000
"""With a sample, this keeps a message within Kafka's megabyte."""


class Summary(msgspec.Struct, frozen=True):
    window: int
    rows_read: int
    """It only grows as late posts come, so it tells the newer of two summaries."""
    volume: int
    events: list[Event]
    sample: Sample | None
    """None for a provisional look at a window that is still open."""

    @classmethod
    def of(
        cls, window: int, rows_read: int, volume: int, events: list[Event], sample: Sample | None
    ) -> Self:
        kept, room = [], _MOST_EVENT_BYTES
        for event in events:
            if (size := len(msgspec.msgpack.encode(event))) <= room:
                kept.append(event)
                room -= size
        return cls(window, rows_read, volume, kept, sample)

    def encode(self) -> bytes:
        return _FORMAT + msgspec.msgpack.encode(self)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        if not data.startswith(_FORMAT):
            raise StateError(
                "The topic of window summaries holds a message that this release cannot read. "
                "Upgrade every role, and let nothing but hometown write to that topic."
            )
        return msgspec.msgpack.decode(data[1:], type=cls)

    @property
    def size_bytes(self) -> int:
        return len(self.encode())
