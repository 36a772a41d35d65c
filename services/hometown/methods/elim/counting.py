"""Counting people, where counting posts would let one account pass for many."""

import numpy as np

from hometown.arrays import Array, begins_run, count_runs


def count_people(words: Array, people: Array) -> tuple[Array, Array]:
    """The distinct words, and how many people used each.

    Words are below 2**32. People are told apart by 32 bits of their keys, so that one sort will do.
    """
    pairs = words.astype(np.uint64)
    pairs <<= np.uint64(32)
    pairs |= people.astype(np.uint32)
    pairs.sort()
    return count_runs((pairs[begins_run(pairs)] >> np.uint64(32)).astype(words.dtype))


def volume(users: Array, posts: Array) -> int:
    """The number of distinct posts, where the busiest accounts count as ordinary people do."""
    _, posts_by_each = count_people(users.astype(np.uint32), posts)
    return int(np.minimum(posts_by_each, ordinary(posts_by_each)).sum())


def ordinary(posts_by_each: Array) -> int:
    """A number of posts that 99 people in 100 do not exceed."""
    return int(np.quantile(posts_by_each, 0.99, method="lower")) if len(posts_by_each) else 0
