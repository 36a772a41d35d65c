"""Counting by sorting, which for integers is several times faster than `np.unique`."""

import numpy as np

from hometown.arrays import Array

_MOST_POSTS_A_USER = 20


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def tally(values: Array) -> tuple[Array, Array]:
    """The distinct values in ascending order, and how often each occurs."""
    return _runs(np.sort(values))


def count_people(words: Array, people: Array) -> tuple[Array, Array]:
    """The distinct words, and how many people used each.

    Words are below 2**32. People are told apart by 32 bits of their keys, so that one sort will do.
    """
    pairs = words.astype(np.uint64)
    pairs <<= np.uint64(32)
    pairs |= people.astype(np.uint32)
    pairs.sort()
    return _runs((pairs[run_starts(pairs)] >> np.uint64(32)).astype(words.dtype))


def volume(users: Array, posts: Array) -> int:
    """The number of distinct posts, to which no one account can add much."""
    _, posts_by_each = count_people(users.astype(np.uint32), posts)
    return int(np.minimum(posts_by_each, _MOST_POSTS_A_USER).sum())


def _runs(ordered: Array) -> tuple[Array, Array]:
    starts = run_starts(ordered)
    return ordered[starts], np.append(starts[1:], len(ordered))[: len(starts)] - starts
