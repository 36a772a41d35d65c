"""What a stretch of a shard's log has to add to users' records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

import numpy as np

from hometown.arrays import Array, Ragged, begins_run
from hometown.core.evidence import Channel
from hometown.text.hashing import hash_bytes


class Kind(IntEnum):
    POST = 0
    LATE_POST = 1
    """Counts only if its author has not been counted for its period."""
    FINDING = 2
    REFRESH = 3
    """Adds nothing, but has the user answered under the running model."""


@dataclass(frozen=True)
class Changes:
    """One entry a post or finding: whose it is, where the log holds it, and what it adds."""

    user_id: Ragged
    user: Array
    kind: Array
    offset: Array
    time_ms: Array
    rows: Mapping[Channel, Ragged]
    """int32 rows of the channel's `vectors`, as from `VectorTable.rows_of`."""
    vectors: Mapping[Channel, Array]

    @classmethod
    def refresh(cls, user_id: Ragged) -> "Changes":
        count = len(user_id)
        kind, offset = np.full(count, Kind.REFRESH, np.int8), np.full(count, -1)
        return cls(user_id, hash_bytes(user_id), kind, offset, np.zeros(count, np.int64), {}, {})

    @classmethod
    def concat(cls, parts: Sequence["Changes"]) -> "Changes":
        """Join changes that have the same vectors for any channel they share."""
        if len(parts) == 1:
            return parts[0]
        vectors = {channel: each for part in parts for channel, each in part.vectors.items()}
        return cls(
            Ragged.concat([part.user_id for part in parts]),
            np.concatenate([part.user for part in parts]),
            np.concatenate([part.kind for part in parts]),
            np.concatenate([part.offset for part in parts]),
            np.concatenate([part.time_ms for part in parts]),
            {
                channel: Ragged.concat(
                    [part.rows.get(channel) or Ragged.empty(len(part), np.int32) for part in parts]
                )
                for channel in vectors
            },
            vectors,
        )

    def __len__(self) -> int:
        return len(self.user)

    def take(self, indices: Array) -> "Changes":
        return replace(
            self,
            user_id=self.user_id.take(indices),
            user=self.user[indices],
            kind=self.kind[indices],
            offset=self.offset[indices],
            time_ms=self.time_ms[indices],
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
