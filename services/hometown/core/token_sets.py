"""The tokens that each user has used in one period, so that each counts once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged, begins_run
from hometown.kernels import kernel

_FULL_RUN_BYTES = 32 << 20
"""A run of this size is merged no further, which bounds the memory and the pause of a merge."""


class _Run(NamedTuple):
    """Distinct users in ascending order, each with tokens that no other run holds for them."""

    user: Array
    user_id: Ragged
    tokens: Ragged

    def merge(self, other: "_Run") -> "_Run":
        user = np.concatenate([self.user, other.user])
        order = np.argsort(user, kind="stable")
        firsts = np.flatnonzero(begins_run(user[order]))
        return _Run(
            user[order[firsts]],
            Ragged.concat([self.user_id, other.user_id]).take(order[firsts]),
            Ragged.concat([self.tokens, other.tokens]).take(order).join(firsts),
        )


class TokenSets:
    """A few sorted runs of plain arrays: a period can hold hundreds of millions of tokens.

    Each batch is a new run, and runs of like size are merged, as in a log-structured merge tree.
    """

    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def add(self, user: Array, user_id: Ragged, tokens: Ragged) -> Array:
        """Add one list to the set of each distinct, ascending user, and mark what was new to it."""
        is_new = np.ones(len(tokens.values), bool)
        # With no run yet, one that holds nobody serves to find the repeats within each list.
        for run in self._runs or [_Run(user[:0], user_id, tokens)]:
            held = run.tokens
            _strike_out(
                user, tokens.values, tokens.bounds, run.user, held.values, held.bounds, is_new
            )
        self._runs.append(_Run(user, user_id, tokens.keep(is_new)))
        while len(self._runs) > 1 and self._is_merge_due():
            self._runs[-2:] = [self._runs[-2].merge(self._runs[-1])]
        return is_new

    def batches(self) -> Iterator[tuple[Ragged, Ragged]]:
        """Users' ids, and their tokens. A user may come in several batches, but a token once."""
        return ((run.user_id, run.tokens) for run in self._runs)

    def _is_merge_due(self) -> bool:
        older, newer = (run.tokens.values.nbytes + run.user.nbytes for run in self._runs[-2:])
        return older < min(2 * newer, _FULL_RUN_BYTES)


def are_first_uses(lists: Ragged) -> Array:
    """Marks the values that stand nowhere earlier in their own list."""
    is_new, user = np.ones(len(lists.values), bool), np.zeros(len(lists), np.uint64)
    _strike_out(user, lists.values, lists.bounds, user[:0], lists.values, lists.bounds, is_new)
    return is_new


@kernel
def _strike_out(
    user: Array,
    new: Array,
    new_bounds: Array,
    held_user: Array,
    held: Array,
    held_bounds: Array,
    is_new: Array,
) -> None:
    """Unmark the tokens that their user holds already, or has earlier in the same list."""
    # A hash table of positions in `new`. It is never cleared: earlier users' entries count as free.
    slots = np.empty(0, np.int64)
    for i in range(len(user)):
        first, size = new_bounds[i], 1024
        while size < 8 * (new_bounds[i + 1] - first):
            size *= 2
        if size > len(slots):
            slots = np.full(size, -1, np.int64)
        mask = np.uint64(size - 1)
        for at in range(np.uint64(first), np.uint64(new_bounds[i + 1])):
            slot = new[at] & mask
            while slots[slot] >= first and new[np.uint64(slots[slot])] != new[at]:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot] >= first:
                is_new[at] = False
            else:
                slots[slot] = at
        j = np.searchsorted(held_user, user[i])
        if j < len(held_user) and held_user[j] == user[i]:
            for at in range(np.uint64(held_bounds[j]), np.uint64(held_bounds[j + 1])):
                slot = held[at] & mask
                while slots[slot] >= first and new[np.uint64(slots[slot])] != held[at]:
                    slot = (slot + np.uint64(1)) & mask
                if slots[slot] >= first:
                    is_new[slots[slot]] = False
