"""Counting by sorting, which for integers is several times faster than `np.unique`."""

import numpy as np

from hometown.arrays import Array


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def tally(values: Array) -> tuple[Array, Array]:
    """The distinct values in ascending order, and how often each occurs."""
    ordered = np.sort(values)
    starts = run_starts(ordered)
    return ordered[starts], np.diff(starts, append=len(ordered))


def count_people(words: Array, people: Array) -> tuple[Array, Array]:
    """The distinct words, and how many people used each. Both are numbers below 2**32."""
    pairs, _ = tally(words.astype(np.uint64) << np.uint64(32) | people.astype(np.uint32))
    return tally((pairs >> np.uint64(32)).astype(words.dtype))
