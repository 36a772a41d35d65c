"""The tokens that each user has used in one period, so that each counts once."""

from collections.abc import Iterator
from itertools import islice, repeat
from operator import add
from typing import Any

import numpy as np

from hometown.arrays import Array, Ragged, kernel

_USERS_PER_BATCH = 10_000


class TokenSets:
    """One packed array a user: a period of a large stream holds hundreds of millions of tokens."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype
        self._sets: dict[bytes, bytes] = {}

    def add(self, user_ids: list[bytes], tokens: Ragged) -> Array:
        """Add one list to each distinct user's set, and mark the tokens that were new to it."""
        held = list(map(self._sets.get, user_ids, repeat(b"")))
        old = Ragged.from_bytes(held, self._dtype)
        is_new = _first_uses(old.values, old.bounds, tokens.values, tokens.bounds)
        self._sets.update(
            zip(user_ids, map(add, held, tokens.keep(is_new).to_bytes()), strict=True)
        )
        return is_new

    def batches(self) -> Iterator[tuple[Ragged, Ragged]]:
        """Users' ids, and their tokens."""
        user_ids, sets = iter(self._sets), iter(self._sets.values())
        while batch := list(islice(user_ids, _USERS_PER_BATCH)):
            tokens = Ragged.from_bytes(list(islice(sets, len(batch))), self._dtype)
            yield Ragged.from_bytes(batch), tokens


@kernel
def _first_uses(old: Array, old_bounds: Array, new: Array, new_bounds: Array) -> Array:
    is_new = np.zeros(len(new), np.bool_)
    slots = np.empty(0, new.dtype)
    holders = np.empty(0, np.int32)  # Which user filled each slot, so that none needs clearing.
    for user in range(len(new_bounds) - 1):
        held = old[old_bounds[user] : old_bounds[user + 1]]
        count = len(held) + new_bounds[user + 1] - new_bounds[user]
        size = 1024
        while size < 4 * count:
            size *= 2
        if size > len(slots):
            slots, holders = np.empty(size, new.dtype), np.full(size, -1, np.int32)
        for i in range(count):
            at = new_bounds[user] + i - len(held)
            token = held[i] if i < len(held) else new[at]
            slot = np.int64(token) & (size - 1)
            while holders[slot] == user and slots[slot] != token:
                slot = (slot + 1) & (size - 1)
            if holders[slot] != user:
                holders[slot], slots[slot] = user, token
                if i >= len(held):
                    is_new[at] = True
    return is_new
