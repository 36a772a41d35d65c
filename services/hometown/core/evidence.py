"""The B vector: what is known of a user, as sums of integer vectors over the regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.kernels import CACHE_LINE_BYTES, kernel, prefetch

UNITS_PER_NAT = 16
"""Vectors of log-likelihood ratios are stored as integers, so that their sums are exact."""


# B has shape (users, channels, regions + TALLIES): two tallies follow each vector.
TALLIES = 2
FOUND = -2
"""How many of the tokens offered to the channel's table were in it."""
OFFERED = -1

UNKNOWN = -2
"""In place of a table's row, for a token that is not in it."""

_VECTORS_AHEAD = 8


@dataclass(frozen=True)
class Damping:
    """A user's tokens are not independent, so their sum must grow slower than their number.

    The channels' figures were set by hand on the data sets of docs/accuracy.md.
    """

    slows_at: float
    """Past so many tokens, the sum grows as the square root of their number."""
    levels_at: float
    """Past so many, it stops growing."""
    ceiling_nats: float | None = None
    """A soft limit, since one habit repeated in every post is no certainty."""

    def __call__(self, sums: Array, tokens: Array) -> Array:
        """What each user's sum of so many tokens is multiplied by."""
        repeats = np.maximum(tokens - 1, 0)
        factor: Array = 1 / np.sqrt((1 + repeats / self.slows_at) * (1 + repeats / self.levels_at))
        if self.ceiling_nats is not None:
            peak_nats = np.abs(sums).max(1) * factor / UNITS_PER_NAT
            factor = factor / np.sqrt(1 + (peak_nats / self.ceiling_nats) ** 2)
        return factor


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

    @classmethod
    def empty(cls, regions: int) -> "VectorTable":
        return cls.of(np.empty(0, np.uint64), np.empty((0, regions), np.int16))

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def rows_of(self, tokens: Ragged) -> Ragged:
        """The same lists, with each token's entry of `rows`, or `UNKNOWN`."""
        return Ragged(self._rows_or_unknown.take(self.index.find(tokens.values)), tokens.bounds)

    @cached_property
    def _rows_or_unknown(self) -> Array:
        return np.append(self.rows, np.int32(UNKNOWN))


def add_vectors(rows: Ragged, vectors: Array, targets: Array, sums: Array, channel: int) -> None:
    """For each list `i` from `rows_of`, `sums[targets[i], channel] += vectors[row]`."""
    sources, into = _tally(rows.values, rows.bounds, targets, sums, int(channel))
    _add(sources, into, vectors, sums, int(channel))


@kernel
def _tally(
    rows: Array, bounds: Array, targets: Array, sums: Array, channel: int
) -> tuple[Array, Array]:
    """Add to the tallies, and list each vector to add: its row, and the row of `sums`."""
    sources, into = np.empty(len(rows) + 1, np.int32), np.empty(len(rows) + 1, np.int32)
    count = np.uint64(0)
    for i in range(len(targets)):
        found = 0
        for token in range(np.uint64(bounds[i]), np.uint64(bounds[i + 1])):
            sources[count], into[count] = rows[token], targets[i]
            found += rows[token] != UNKNOWN
            count += np.uint64(rows[token] >= 0)
        if bounds[i + 1] > bounds[i]:
            sums[targets[i], channel, FOUND] += found
            sums[targets[i], channel, OFFERED] += bounds[i + 1] - bounds[i]
    return sources[:count], into[:count]


@kernel
def _add(rows: Array, targets: Array, vectors: Array, sums: Array, channel: int) -> None:
    """The table is far larger than the cache, so each vector is prefetched."""
    regions = vectors.shape[1]
    for i in range(len(rows)):
        coming = rows[min(i + _VECTORS_AHEAD, len(rows) - 1)] * regions
        for region in range(0, regions, CACHE_LINE_BYTES // vectors.itemsize):
            prefetch(vectors, coming + region)
        target, row = np.uint64(targets[i]), np.uint64(rows[i])
        for region in range(regions):
            sums[target, np.uint64(channel), region] += vectors[row, region]
