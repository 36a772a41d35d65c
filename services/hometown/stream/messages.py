"""The messages that workers send each other, and their bytes on the inner topics."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.rows import Rows
from hometown.errors import StateError

FORMAT_VERSION = 2
"""Format 1 lacks only fields that have defaults, so it is read as it is."""
CHUNK_BYTES = 400_000
"""A chunk ends with the row that passes this size, which keeps a message under 512 KB."""
OFFSET_BITS = 40
"""The higher bits of a source offset rise each time that the posts topic is created anew."""

Offsets = dict[int, int]
"""For each partition of the posts topic, the offset before which every post is included."""


class Lane(StrEnum):
    """The inner topics."""

    WINDOWS = "windows"
    PERIODS = "periods"
    INBOX = "inbox"


class SourceMark(msgspec.Struct, frozen=True, array_like=True):
    """How far one partition of the posts topic has come. It travels behind its rows.

    The allowed lateness is already taken off each time.
    """

    source: int
    source_count: int
    through: int
    """Everything before this offset has been sent."""
    watermark_ms: int
    """The time of the latest posts. It goes back when an archive follows live posts."""
    caught_up_ms: int | None = None
    """The wall clock at which the partition held nothing unsent; None in a backlog."""
    wall_ms: int = 0
    quiet_ms: int = 0
    """How long a bucket of the past waits for more posts."""


class Sourced(NamedTuple):
    """Rows, each with the partition and offset of its post."""

    rows: Rows
    source: Array
    offset: Array

    def take(self, indices: Array) -> "Sourced":
        return Sourced(self.rows.take(indices), self.source[indices], self.offset[indices])

    def where(self, wanted: Array) -> "Sourced":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def slice(self, start: int, stop: int) -> "Sourced":
        return Sourced(
            self.rows.slice(start, stop), self.source[start:stop], self.offset[start:stop]
        )


class Feed(msgspec.Struct, frozen=True, tag="feed"):
    """From a bucketer. Each source's rows are in offset order."""

    posts: Sourced | None
    marks: list[SourceMark] = []
    periods: list[int] = []
    """Periods that shards now hold rows of. Their owner must answer, placed posts or none."""
    is_backlog: bool = False
    """More is waiting behind this, so shards do well to coalesce their writes."""


class EvidenceChunk(msgspec.Struct, frozen=True):
    """One chunk of what the owner of a bucket found in it."""

    owner: int
    serial: tuple[int, int, int]
    """The offset that closed the bucket, the bucket and the chunk: the same in every replay."""
    regions: bytes
    """The regions that `vectors` spans, so that a worker with another model can read it."""
    vectors: Array

    @property
    def closed_at(self) -> int:
        return self.serial[0]

    @property
    def bucket(self) -> int:
        return self.serial[1]


class EventEvidence(EvidenceChunk, frozen=True, tag="events"):
    user_id: Ragged
    rows: Array
    """The row of `vectors` that each user gains."""
    is_revision: bool = False
    """The window gave evidence before late posts came, and this takes its place."""
    channel: str = "events"


class WordTable(EvidenceChunk, frozen=True, tag="words"):
    """TL-words of a period, one row of `vectors` each."""

    words: Array
    is_last: bool
    began_at: int = 0
    """Where the owner began to collect. A later table with the same beginning is a revision."""
    through: Offsets | None = None
    """The posts that the owner has considered; None for all that there are."""
    channel: str = "tl_words"


class NoMoreWords(msgspec.Struct, frozen=True, tag="no_more_words"):
    """More posts have come for these closed periods, but their tables stand."""

    periods: list[int]
    through: Offsets | None = None


class GeotagScrub(msgspec.Struct, frozen=True, tag="scrub"):
    """These users have withdrawn the geotags of all their posts so far."""

    user_id: Ragged


Message = Feed | EventEvidence | WordTable | NoMoreWords | GeotagScrub


class Outgoing(NamedTuple):
    lane: Lane
    partition: int
    message: Message


def shard_of(user: Array, shards: int) -> Array:
    return (user % np.uint64(shards)).astype(np.int64)


def chunks(sizes_bytes: Array) -> Iterator[tuple[int, int]]:
    """Ranges of items that each fit one message; one empty range if there are no items."""
    starts = np.flatnonzero(np.diff(bounds_of(sizes_bytes)[:-1] // CHUNK_BYTES)) + 1
    return pairwise([0, *starts.tolist(), len(sizes_bytes)])


def pack_array(array: Any) -> tuple[str, tuple[int, ...], memoryview]:
    return array.dtype.str, array.shape, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def unpack_array(_: type, packed: Any) -> Array:
    dtype, shape, data = packed
    return np.frombuffer(bytearray(data), dtype).reshape(shape)


_encoder = msgspec.msgpack.Encoder(enc_hook=pack_array)
_decoder = msgspec.msgpack.Decoder(Message, dec_hook=unpack_array)


def encode(message: Message) -> bytes:
    return bytes([FORMAT_VERSION]) + _encoder.encode(message)


def decode(data: bytes) -> Message:
    if not data or not 1 <= data[0] <= FORMAT_VERSION:
        raise StateError(
            "An inner topic holds a message that this release cannot read. "
            "Upgrade every role, and let nothing but hometown write to those topics."
        )
    message: Message = _decoder.decode(memoryview(data)[1:])
    return message
