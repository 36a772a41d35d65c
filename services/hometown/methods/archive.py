"""The archive as the stream would count it: each user's tokens, once in each period."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from hometown.arrays import Array, KeyIndex, Ragged, begins_run, bounds_of
from hometown.core.rows import Rows
from hometown.core.timing import Timing
from hometown.core.token_sets import are_first_uses
from hometown.places.merging import merge_claims
from hometown.text.hashing import pair_keys

_MOST_POSTS = 2_000_000
"""Tables are learned from this many posts at most, which bounds memory."""
_LEAST_ALLOWANCE = 100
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
        chosen = chosen[np.argsort(users[chosen], kind="stable")]
        own = Ragged(chosen, bounds_of(np.bincount(users[chosen], minlength=len(user_keys))))
        own = own.heads(allowance(own.lengths))
        return cls(rows, timing, own.keep(np.arange(len(own.values)) < _MOST_POSTS))

    def take(self, users: Array) -> "Posts":
        return Posts(self.rows, self.timing, self.positions.take(users))

    def few(self) -> "Posts":
        return Posts(self.rows, self.timing, first_few(self.positions))

    def claims(self) -> Ragged:
        """Each user's, as their record would hold them."""
        none, chosen = Ragged.empty(len(self.positions), np.int64), self.positions.values
        if self.rows is None:
            return none
        claims, time_ms = self.rows.claims.take(chosen), self.rows.time_ms[chosen]
        return merge_claims(none, claims, time_ms, self.positions.owners)

    def tokens(self, of_rows: Callable[[Rows], Ragged] | None) -> Ragged:
        """Each user's, up to the allowance. `of_rows` is a channel's `tokens`."""
        if self.rows is None or of_rows is None:
            return Ragged.empty(len(self.positions), np.uint32)
        chosen = self.positions.values
        period = self.timing.period_of(self.rows.time_ms[chosen])
        used = once_a_period(of_rows(self.rows).take(chosen), self.rows.user[chosen], period)
        used = Ragged(used.values, used.bounds[self.positions.bounds])
        return used.heads(allowance(used.lengths))


def allowance(counts: Array) -> int:
    """The most that one account may put into a shared table: twice what a very busy person does.

    >>> allowance(np.array([30, 80, 20_000]))
    160
    """
    busy = np.quantile(counts[counts > 0], 0.99, method="lower") if counts.any() else 0
    return max(2 * int(busy), _LEAST_ALLOWANCE)


def once_a_period(tokens: Ragged, user: Array, period: Array) -> Ragged:
    """Each post's tokens, less those of its author's earlier posts in the period."""
    group = pair_keys(user, period)
    order = np.argsort(group, kind="stable")
    grouped = tokens.take(order)
    is_first = are_first_uses(grouped.join(np.flatnonzero(begins_run(group[order]))))
    return grouped.keep(is_first).take(np.argsort(order))


def first_few(lists: Ragged) -> Ragged:
    """As when users have just been met: between one value of a list and a few, by turns."""
    return lists.heads(_FEW[np.arange(len(lists)) % len(_FEW)])


def count_matrix(tokens: Ragged, columns: Array, column_count: int) -> Any:
    """A float32 CSR matrix of lists by columns, given each token's column or -1."""
    known = Ragged(columns, tokens.bounds).keep(columns >= 0)
    cells = np.ones(len(known.values), np.float32), known.values, known.bounds.astype(np.int32)
    counts = sparse.csr_array(cells, (len(tokens), column_count))
    counts.sum_duplicates()
    return counts
