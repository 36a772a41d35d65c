"""Array building blocks: compiled kernels, lists of varying length, and look-up by key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, TypeVar, cast

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a loop over arrays on first use, and keep the machine code on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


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

    @property
    def lengths(self) -> Array:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def owners(self) -> Array:
        """For each value, the list that it belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, indices: Array) -> "Ragged":
        starts = self.bounds[indices] * self.values.itemsize
        bounds = bounds_of(self.bounds[indices + 1] - self.bounds[indices])
        values = np.empty(bounds[-1], self.values.dtype)
        # Copying bytes lets one compiled loop serve every type of value.
        _gather(self.values.view(np.uint8), starts, bounds * values.itemsize, values.view(np.uint8))
        return Ragged(values, bounds)

    def slice(self, start: int, stop: int) -> "Ragged":
        bounds = self.bounds[start : stop + 1]
        return Ragged(self.values[bounds[0] : bounds[-1]], bounds - bounds[0])

    def keep(self, wanted: Array) -> "Ragged":
        """The same lists, holding only the values that the mask marks."""
        return Ragged(self.values[wanted], bounds_of(wanted)[self.bounds])

    def to_bytes(self) -> list[bytes]:
        data = self.values.tobytes()
        return [data[a:b] for a, b in pairwise((self.bounds * self.values.itemsize).tolist())]

    def to_strings(self) -> pl.Series:
        return pl.Series(self.to_bytes(), dtype=pl.Binary).cast(pl.String)


@kernel
def _gather(source: Array, starts: Array, bounds: Array, target: Array) -> None:
    for i in range(len(starts)):
        piece, into = source[starts[i] :], target[bounds[i] : bounds[i + 1]]
        for j in range(len(into)):
            into[j] = piece[j]


def begins_run(values: Array) -> Array:
    """Marks each value that differs from the one before it."""
    begins = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins


def count_runs(ordered: Array) -> tuple[Array, Array]:
    """The value and the length of each run of equal values."""
    starts = np.flatnonzero(begins_run(ordered))
    return ordered[starts], np.diff(starts, append=len(ordered))


def tally(values: Array) -> tuple[Array, Array]:
    """The distinct values in ascending order and their counts, faster than `np.unique`."""
    return count_runs(np.sort(values))


def group_by(labels: Array) -> tuple[Array, Ragged]:
    """The distinct labels in ascending order, and the positions of each, in their own order."""
    order = np.argsort(labels, kind="stable")
    distinct, counts = count_runs(labels[order])
    return distinct, Ragged(order, bounds_of(counts))


class KeyIndex:
    """Finds where integer keys stand in an array of distinct keys, in constant time each."""

    def __init__(self, keys: Array) -> None:
        self._keys = np.array(keys, np.uint64)
        self._slots = np.full(1 << (3 * len(keys) + 1).bit_length(), -1, np.int32)
        _fill_slots(self._keys, self._slots)

    def find(self, keys: Array) -> Array:
        """The position of each key, or -1."""
        return _probe(self._keys, self._slots, np.require(keys, np.uint64, ["C", "W"]))


@kernel
def _first_slot(key: np.uint64, slots: Array) -> int:
    return int(np.int64((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32))) & (len(slots) - 1)


@kernel
def _slot_of(key: np.uint64, keys: Array, slots: Array) -> int:
    slot = _first_slot(key, slots)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _fill_slots(keys: Array, slots: Array) -> None:
    for position in range(len(keys)):
        slots[_slot_of(keys[position], keys, slots)] = position


@kernel
def _probe(keys: Array, slots: Array, wanted: Array) -> Array:
    found = np.empty(len(wanted), np.int32)
    # Most keys are in their first slot. Fetching those in a loop with no branch lets the processor
    # wait for many cache misses at once.
    for i in range(len(wanted)):
        found[i] = slots[_first_slot(wanted[i], slots)]
    for i in range(len(wanted)):
        if found[i] >= 0 and keys[found[i]] != wanted[i]:
            found[i] = slots[_slot_of(wanted[i], keys, slots)]
    return found
