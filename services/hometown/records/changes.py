"""What a stretch of a shard's log has to do to users' records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np

from hometown.arrays import Array, Ragged, begins_run
from hometown.records.records import FINGERPRINT_BITS, WHOLE_PERIOD
from hometown.text.hashing import hash_bytes


class Kind(IntEnum):
    POST = 0
    LATE_POST = 1
    """Its period had closed before it came."""
    EVIDENCE = 2
    """TL-words or an event."""
    RETRACTION = 3
    """Takes back evidence that has been revised."""
    SCRUB = 4
    """Clears the user's geotags."""
    REFRESH = 5
    """Adds nothing, but has the user answered under the running model."""


def fingerprints(post: Array) -> Array:
    """Enough of each post's identity to tell it from its author's others in the same period."""
    return (post % np.uint64((1 << FINGERPRINT_BITS) - 1) + np.uint64(1)).astype(np.int16)


@dataclass(frozen=True)
class Changes:
    """One entry a change: whose it is, where the log holds it, and what it adds."""

    user_id: Ragged
    user: Array
    kind: Array
    offset: Array
    time_ms: Array
    fingerprint: Array
    may_repeat: Array
    """Whether only the record can tell that it has counted this before."""
    claims: Ragged
    rows: Mapping[str, Ragged]
    """By channel: int32 rows of its `vectors`, as from `VectorTable.rows_of`."""
    vectors: Mapping[str, Array]

    @classmethod
    def of(
        cls, user_id: Ragged, kind: Kind, offset: Array | int = -1, time_ms: int = 0
    ) -> "Changes":
        """An entry for each user, which is no post and adds no vector."""
        count = len(user_id)
        return cls(
            user_id=user_id,
            user=hash_bytes(user_id),
            kind=np.full(count, kind, np.int8),
            offset=np.full(count, offset, np.int64),
            time_ms=np.full(count, time_ms, np.int64),
            fingerprint=np.full(count, WHOLE_PERIOD, np.int16),
            may_repeat=np.zeros(count, bool),
            claims=Ragged.empty(count, np.int64),
            rows={},
            vectors={},
        )

    def adding(self, channel: str, rows: Ragged, vectors: Array) -> "Changes":
        return replace(self, rows={channel: rows}, vectors={channel: vectors})

    @classmethod
    def concat(cls, parts: Sequence["Changes"]) -> "Changes":
        if len(parts) == 1:
            return parts[0]
        columns: dict[str, Any] = {}
        for name in _COLUMNS:
            pieces = [getattr(part, name) for part in parts]
            is_ragged = isinstance(pieces[0], Ragged)
            columns[name] = Ragged.concat(pieces) if is_ragged else np.concatenate(pieces)
        rows, vectors = {}, {}
        for channel in {channel for part in parts for channel in part.rows}:
            rows[channel], vectors[channel] = _join_channel(parts, channel)
        return cls(**columns, rows=rows, vectors=vectors)

    def __len__(self) -> int:
        return len(self.user)

    def take(self, indices: Array) -> "Changes":
        return replace(
            self,
            **{name: getattr(self, name).take(indices) for name in _COLUMNS},
            rows={channel: rows.take(indices) for channel, rows in self.rows.items()},
        )

    def where(self, wanted: Array) -> "Changes":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def by_user(self, most_users: int) -> Iterator["Changes"]:
        """Batches sorted by user. All of a user's entries are in one, in the order they had."""
        order = np.argsort(self.user, kind="stable")
        starts = np.flatnonzero(begins_run(self.user[order]))
        for start, stop in pairwise([*starts[::most_users].tolist(), len(order)]):
            yield self.take(order[start:stop])


_COLUMNS = [field.name for field in fields(Changes) if field.name not in ("rows", "vectors")]


def _join_channel(parts: Sequence[Changes], channel: str) -> tuple[Ragged, Array]:
    """Parts share the model's tables, but each bucket's evidence has vectors of its own."""
    tables: list[Array] = []
    first_rows: dict[int, int] = {}
    lists, row_count = [], 0
    for part in parts:
        if channel not in part.rows:
            lists.append(Ragged.empty(len(part), np.int32))
            continue
        rows, vectors = part.rows[channel], part.vectors[channel]
        if id(vectors) not in first_rows:
            tables.append(vectors)
            first_rows[id(vectors)], row_count = row_count, row_count + len(vectors)
        first = first_rows[id(vectors)]
        lists.append(Ragged(rows.values + first, rows.bounds) if first else rows)
    return Ragged.concat(lists), tables[0] if len(tables) == 1 else np.concatenate(tables)
