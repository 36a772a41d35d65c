"""The archive as the stream would count it: each user's tokens, once in each period."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of, tally
from hometown.core.rows import Rows
from hometown.core.timing import Timing

_MOST_POSTS = 2_000_000
"""Words are learned from this many posts at most, which bounds memory."""
_FEW = np.array([1, 1, 2, 3, 5, 8, 12, 20])


@dataclass(frozen=True)
class Posts:
    """Chosen rows of the archive, by user."""

    rows: Rows | None
    timing: Timing
    positions: Ragged
    """For each user, their rows without duplicates, in random order."""

    @classmethod
    def of(cls, rows: Rows | None, user_keys: Array, timing: Timing) -> Self:
        """Users late in the list get no rows if there are too many."""
        if rows is None:
            return cls(None, timing, Ragged.empty(len(user_keys), np.int64))
        users = KeyIndex(user_keys).find(rows.user)
        chosen = np.flatnonzero(users >= 0)
        chosen = chosen[np.unique(rows.post[chosen], return_index=True)[1]]
        chosen = chosen[np.argsort(users[chosen], kind="stable")][:_MOST_POSTS]
        lengths = np.bincount(users[chosen], minlength=len(user_keys))
        return cls(rows, timing, Ragged(chosen, bounds_of(lengths)))

    def take(self, users: Array) -> "Posts":
        return Posts(self.rows, self.timing, self.positions.take(users))

    def few(self) -> "Posts":
        return Posts(self.rows, self.timing, first_few(self.positions))

    def words(self) -> Ragged:
        if self.rows is None:
            return Ragged.empty(len(self.positions), np.uint32)
        return self._once_a_period(self.rows.words.take(self.positions.values), self.rows)

    def mentions(self) -> Ragged:
        if self.rows is None:
            return Ragged.empty(len(self.positions), np.uint64)
        mentions = self.rows.mentions.take(self.positions.values)
        accounts, numbers = np.unique(mentions.values, return_inverse=True)
        counted = self._once_a_period(Ragged(numbers, mentions.bounds), self.rows)
        return Ragged(accounts[counted.values], counted.bounds)

    def _once_a_period(self, tokens: Ragged, rows: Rows) -> Ragged:
        periods = self.timing.period_of(rows.time_ms[self.positions.values]).astype(np.uint32)
        groups, group = np.unique(self.positions.owners << 32 | periods, return_inverse=True)
        uses, _ = tally(np.repeat(group << 32, tokens.lengths) | tokens.values)
        firsts = np.searchsorted(groups >> 32, np.arange(len(self.positions) + 1))
        return Ragged(uses.astype(np.uint32), np.searchsorted(uses, firsts << 32))


def first_few(lists: Ragged) -> Ragged:
    """As when users have just been met: between one value of a list and a few, by turns."""
    owners = lists.owners
    ranks = np.arange(len(owners)) - lists.bounds[owners]
    return lists.keep(ranks < _FEW[owners % len(_FEW)])


def count_matrix(tokens: Ragged, columns: Array, column_count: int) -> Any:
    """A float32 CSR matrix of lists by columns, given each token's column or -1."""
    known = Ragged(columns, tokens.bounds).keep(columns >= 0)
    cells = np.ones(len(known.values), np.float32), known.values, known.bounds.astype(np.int32)
    counts = sparse.csr_array(cells, (len(tokens), column_count))
    counts.sum_duplicates()
    return counts
