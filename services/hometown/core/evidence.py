"""The B vector: what is known of a user, as sums of integer vectors over the regions."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, kernel

UNITS_PER_NAT = 16
"""Vectors of log-likelihood ratios are stored as integers, so that their sums are exact."""


class Channel(IntEnum):
    """The kinds of evidence that a stream brings. Each has its own vector in B."""

    SL_WORDS = 0
    TL_WORDS = 1
    MENTIONS = 2
    EVENTS = 3
    GEOTAGS = 4


# B has shape (users, channels, regions + TALLIES): two tallies follow each vector.
TALLIES = 2
FOUND = -2
"""How many of the tokens offered to the channel's table were in it."""
OFFERED = -1


@dataclass(frozen=True)
class VectorTable:
    """The vector that each token adds to B. Tokens may share one."""

    keys: Array
    """Distinct unsigned integers: words, accounts or towns."""
    rows: Array
    """int32: each key's row of `vectors`, or -1 for a known token that says nothing of place."""
    vectors: Array
    """Integers, shape (rows, regions)."""

    @classmethod
    def of(cls, keys: Array, vectors: Array) -> "VectorTable":
        """A table with one vector a key."""
        return cls(keys, np.arange(len(keys), dtype=np.int32), vectors)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def add(self, tokens: Ragged, targets: Array, sums: Array, channel: Channel) -> None:
        """For each list `i` of tokens, `sums[targets[i], channel] += table[token]`."""
        found = self.index.find(tokens.values)
        rows, vectors = _read_only(self.rows), _read_only(self.vectors)
        _add(found, tokens.bounds, targets, rows, vectors, sums, int(channel))


def _read_only(array: Array) -> Array:
    # One compiled loop then serves tables in memory and tables mapped from disk.
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _add(
    found: Array, bounds: Array, targets: Array, rows: Array, vectors: Array, sums: Array, at: int
) -> None:
    for i in range(len(targets)):
        total = sums[targets[i], at]
        total[OFFERED] += bounds[i + 1] - bounds[i]
        for token in range(bounds[i], bounds[i + 1]):
            if found[token] >= 0:
                total[FOUND] += 1
                if rows[found[token]] >= 0:
                    vector = vectors[rows[found[token]]]
                    for region in range(len(vector)):
                        total[region] += vector[region]
