"""Array building blocks: lists of varying length, runs, and look-up by key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hometown.kernels import inner_kernel, kernel, prefetch

Array = NDArray[Any]
any_int: Callable[[int], int] = np.int64  # type: ignore[assignment]
"""In a kernel: a constant that does not make numba compile a callee again just for its value."""
_LISTS_AHEAD = 16
_CACHED_SLOTS = 1 << 16
_KEYS_AT_ONCE = 4096


def bounds_of(lengths: Array) -> Array:
    """Where each of a row of lists begins, followed by where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


@dataclass(frozen=True, slots=True)
class Ragged:
    """Lists of varying length in one array: list `i` is `values[bounds[i]:bounds[i + 1]]`."""

    values: Array
    bounds: Array

    @classmethod
    def empty(cls, count: int, dtype: Any) -> Self:
        return cls(np.empty(0, dtype), np.zeros(count + 1, np.int64))

    @classmethod
    def from_strings(cls, strings: pl.Series) -> Self:
        """The UTF-8 bytes of each string; a null is empty."""
        joined = strings.str.join("").cast(pl.Binary).item()
        lengths = strings.str.len_bytes().fill_null(0).to_numpy()
        return cls(np.frombuffer(bytearray(joined), np.uint8), bounds_of(lengths))

    @classmethod
    def from_bytes(cls, blobs: Sequence[bytes], dtype: Any = np.uint8) -> Self:
        values = np.frombuffer(bytearray().join(blobs), dtype)
        sizes = np.fromiter(map(len, blobs), np.int64, len(blobs))
        return cls(values, bounds_of(sizes // values.itemsize))

    @classmethod
    def concat(cls, parts: Sequence["Ragged"]) -> Self:
        values = np.concatenate([part.values for part in parts])
        return cls(values, bounds_of(np.concatenate([part.lengths for part in parts])))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> Array:
        return self.values[self.bounds[index] : self.bounds[index + 1]]

    def lists(self) -> list[Array]:
        return [self.values[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    @property
    def lengths(self) -> Array:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def owners(self) -> Array:
        """For each value, the list that it belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, indices: Array) -> "Ragged":
        starts = self.bounds.take(indices)
        bounds = bounds_of(self.bounds[1:].take(indices) - starts)
        values = np.empty(bounds[-1], self.values.dtype)
        _gather(self.values, starts, bounds, values)
        return Ragged(values, bounds)

    def slice(self, start: int, stop: int) -> "Ragged":
        bounds = self.bounds[start : stop + 1]
        return Ragged(self.values[bounds[0] : bounds[-1]], bounds - bounds[0])

    def join(self, firsts: Array) -> "Ragged":
        """Longer lists, each from one of the ascending `firsts` up to the next. The first is 0."""
        return Ragged(self.values, np.append(self.bounds[firsts], self.bounds[-1]))

    def keep(self, wanted: Array) -> "Ragged":
        """The same lists, holding only the values that the mask marks."""
        values = np.empty(np.count_nonzero(wanted) + 1, self.values.dtype)
        return Ragged(values[:-1], _compact(self.values, self.bounds, wanted, values))

    def heads(self, most: Array | int) -> "Ragged":
        """The first values of each list, up to so many."""
        if (self.lengths <= most).all():
            return self
        stops = np.repeat(self.bounds[:-1] + most, self.lengths)
        return self.keep(np.arange(len(self.values)) < stops)

    def to_bytes(self) -> list[bytes]:
        data = self.values.tobytes()
        return [data[a:b] for a, b in pairwise((self.bounds * self.values.itemsize).tolist())]

    def to_strings(self) -> pl.Series:
        return pl.Series(self.to_bytes(), dtype=pl.Binary).cast(pl.String)


@kernel
def _gather(source: Array, starts: Array, bounds: Array, target: Array) -> None:
    for i in range(len(starts)):
        prefetch(source, starts[min(i + _LISTS_AHEAD, len(starts) - 1)])
        start, into = np.uint64(starts[i]), np.uint64(bounds[i])
        for j in range(np.uint64(bounds[i + 1] - bounds[i])):
            target[into + j] = source[start + j]


@kernel
def _compact(source: Array, bounds: Array, wanted: Array, target: Array) -> Array:
    """Every value is written and most are overwritten, so `target` needs one place to spare."""
    kept_bounds, count = np.zeros(len(bounds), np.int64), np.uint64(0)
    for i in range(len(bounds) - 1):
        for at in range(np.uint64(bounds[i]), np.uint64(bounds[i + 1])):
            target[count] = source[at]
            count += np.uint64(wanted[at])
        kept_bounds[i + 1] = count
    return kept_bounds


def begins_run(values: Array) -> Array:
    """Marks each value that differs from the one before it."""
    begins = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins


def count_runs(ordered: Array) -> tuple[Array, Array]:
    """The value and the length of each run of equal values."""
    starts = np.flatnonzero(begins_run(ordered))
    return ordered.take(starts), np.diff(starts, append=len(ordered))


def tally(values: Array) -> tuple[Array, Array]:
    """The distinct values in ascending order and their counts, faster than `np.unique`."""
    return count_runs(np.sort(values))


def group_by(labels: Array) -> tuple[Array, Ragged]:
    """The distinct labels in ascending order, and the positions of each, in their own order."""
    order = np.argsort(labels, kind="stable")
    distinct, counts = count_runs(labels[order])
    return distinct, Ragged(order, bounds_of(counts))


class KeyIndex:
    """Finds where integer keys stand in an array of distinct keys, in constant time each.

    Written by hand since every word of every post is looked up, and a library's join or binary
    search is several times slower.
    """

    def __init__(self, keys: Array) -> None:
        self._keys = np.array(keys, np.uint64)
        # The emptier the table, the fewer second looks; a small one can afford to be very empty.
        least_slots = max(3 * len(keys), min(32 * len(keys), _CACHED_SLOTS), 1)
        self._slots = np.full(1 << least_slots.bit_length(), -1, np.int32)
        _fill_slots(self._keys, self._slots)

    def find(self, keys: Array) -> Array:
        """The position of each key, or -1."""
        if not len(self._keys):
            return np.full(len(keys), -1, np.int32)
        # Words are the bulk of all look-ups, and widening them would cost as much again.
        dtype = np.uint32 if np.asarray(keys).dtype == np.uint32 else np.uint64
        return _probe(self._keys, self._slots, np.require(keys, dtype, ["C", "W"]))


@inner_kernel
def _first_slot(key: Any, slot_count: int) -> np.uint64:
    spread = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return spread & np.uint64(slot_count - 1)


@kernel
def _fill_slots(keys: Array, slots: Array) -> None:
    for position in range(len(keys)):
        slot = np.int64(_first_slot(keys[position], len(slots)))
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = position


@kernel
def _probe(keys: Array, slots: Array, all_wanted: Array) -> Array:
    """In passes with no branch on the data, so that the processor overlaps the cache misses."""
    all_found = np.empty(len(all_wanted), np.int32)
    unsettled = np.empty(_KEYS_AT_ONCE, np.uint32)
    for start in range(0, len(all_wanted), _KEYS_AT_ONCE):
        wanted, found = all_wanted[start : start + _KEYS_AT_ONCE], all_found[start:]
        count, step = len(wanted), np.uint64(0)
        for i in range(count):
            unsettled[i] = i
        while count:
            for j in range(count):
                at = unsettled[j]
                slot = _first_slot(wanted[at], len(slots)) + step
                found[at] = slots[slot & np.uint64(len(slots) - 1)]
            left = np.uint64(0)
            for j in range(count):
                at = unsettled[left] = unsettled[j]
                is_other = keys[np.uint64(max(found[at], 0))] != wanted[at]
                left += np.uint64(is_other & (found[at] >= 0))
            count, step = int(np.int64(left)), step + np.uint64(1)
    return all_found
