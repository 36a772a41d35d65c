"""One graph from the follow edges and the archive's mentions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hometown.arrays import Array, KeyIndex, Ragged, group_by, tally
from hometown.core.rows import Rows
from hometown.core.timing import Timing
from hometown.methods.archive import allowance, once_a_period
from hometown.methods.lmm.graph import FOLLOWS, Graph
from hometown.text.hashing import account_keys, pair_keys, user_keys

_EDGES_AT_ONCE = 4_000_000
"""The index of users is rebuilt for each batch, so small batches are joined."""
_LEVEL_FROM_PERIODS = (1, 2, 4)


@dataclass(frozen=True)
class Network:
    """Nodes are the labelled users, the edges' users, authors, then accounts only mentioned."""

    graph: Graph
    user_keys: Array
    """Of each node. For one that was only mentioned, the key of its name in lower case."""
    account_keys: Array
    """Distinct: what a mention of each of `account_nodes` hashes to."""
    account_nodes: Array
    named_user_ids: pl.Series
    known_ties: Array

    def nodes_of_accounts(self, keys: Array) -> Array:
        """-1 for an account that is in no tie."""
        nodes: Array = np.append(self.account_nodes, -1)[self._accounts.find(keys)]
        return nodes

    @cached_property
    def _accounts(self) -> KeyIndex:
        return KeyIndex(self.account_keys)


class _Users:
    """Numbers users as they come. A forgotten one gets -1."""

    def __init__(self, forgotten: Array) -> None:
        self.keys = np.empty(0, np.uint64)
        self.ids = pl.Series("user_id", [], pl.String)
        self.forgotten_accounts = forgotten
        self._forgotten = KeyIndex(forgotten)
        self._index = KeyIndex(self.keys)

    def number(self, ids: pl.Series) -> Array:
        keys = user_keys(ids)
        nodes = self._index.find(keys)
        unknown = np.flatnonzero(nodes < 0)
        first = unknown[np.unique(keys[unknown], return_index=True)[1]]
        is_forgotten = self._forgotten.find(keys[first]) >= 0
        names = account_keys(ids[first[is_forgotten]])
        self.forgotten_accounts = np.union1d(self.forgotten_accounts, names)
        if len(new := first[~is_forgotten]):
            self.keys = np.concatenate([self.keys, keys[new]])
            # A copy, or each id would keep its whole batch of edges alive.
            self.ids.append(ids[new] + "")
            self._index = KeyIndex(self.keys)
            nodes[unknown] = self._index.find(keys[unknown])
        return nodes


def mentions_of_others(rows: Rows) -> Ragged:
    """Each post's mentions, but for its author's own name in any case."""
    ids, own = rows.user_id.values, rows.user.copy()
    may_be_capital = (ids > 127) | ((ids >= ord("A")) & (ids <= ord("Z")))
    cased = np.flatnonzero(rows.user_id.keep(may_be_capital).lengths * rows.mentions.lengths)
    if len(cased):
        own[cased] = account_keys(rows.user_id.take(cased).to_strings())
    return rows.mentions.keep(rows.mentions.values != own[rows.mentions.owners])


def build_network(
    labelled_ids: Iterable[pl.Series],
    rows: Rows | None,
    edges: Iterable[pl.DataFrame],
    timing: Timing,
    forgotten: Array,
) -> Network:
    """Duplicate ties, ties to oneself and all ties of forgotten users are dropped.

    So are an author's mentions past the `allowance`, lest one account tie everybody together.
    Each series of labelled users is numbered in turn, in the order of their keys.
    """
    users = _Users(forgotten)
    for ids in labelled_ids:
        users.number(ids)
    pairs = [_follow_pairs(users, batch) for batch in _joined(edges)]
    named_user_ids = users.ids.clone()

    authors, mentioned, periods = _mentions(users, rows, timing)
    # Of users whose ids differ only in case, a mention means the first.
    names, named_nodes = np.unique(account_keys(users.ids), return_index=True)
    is_kept = (authors >= 0) & ~np.isin(mentioned, users.forgotten_accounts)
    authors, mentioned, periods = authors[is_kept], mentioned[is_kept], periods[is_kept]
    known_ties = np.sort(pair_keys(users.keys[authors], mentioned))
    _, by_author = group_by(authors)
    kept = by_author.heads(allowance(by_author.lengths)).values
    authors, mentioned, periods = authors[kept], mentioned[kept], periods[kept]
    strangers, _ = tally(mentioned[KeyIndex(names).find(mentioned) < 0])
    names = np.concatenate([names, strangers])
    named_nodes = np.concatenate([named_nodes, len(users.keys) + np.arange(len(strangers))])
    count = len(users.keys) + len(strangers)

    outgoing = _follows(pairs, count)
    if len(authors):
        targets = named_nodes[KeyIndex(names).find(mentioned)].astype(np.int32)
        levels = np.digitize(periods, _LEVEL_FROM_PERIODS).astype(np.uint8) << 1
        outgoing = outgoing + sparse.csr_array((levels, (authors, targets)), (count, count))
    return Network(
        graph=Graph.of(outgoing, np.arange(count) < len(users.keys)),
        user_keys=np.concatenate([users.keys, strangers]),
        account_keys=names,
        account_nodes=named_nodes.astype(np.int32),
        named_user_ids=named_user_ids.rechunk(),
        known_ties=known_ties,
    )


def _joined(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= _EDGES_AT_ONCE:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def _follow_pairs(users: _Users, edges: pl.DataFrame) -> Array:
    pairs = users.number(pl.concat([edges["follower"], edges["followee"]])).reshape(2, -1)
    return pairs.compress((pairs[0] != pairs[1]) & (pairs[0] >= 0) & (pairs[1] >= 0), axis=1)


def _follows(pairs: list[Array], count: int) -> Any:
    """A CSR matrix of the pairs. The list is emptied, to make room for it."""
    followers, followees = np.concatenate([np.empty((2, 0), np.int32), *pairs], axis=1)
    pairs.clear()
    # Booleans sum to True, however often an edge is listed.
    follows = sparse.csr_array(
        (np.ones(len(followers), bool), (followers, followees)), (count,) * 2
    )
    follows.data = follows.data.view(np.uint8) * np.uint8(FOLLOWS)
    return follows


def _mentions(users: _Users, rows: Rows | None, timing: Timing) -> tuple[Array, Array, Array]:
    """Each author's node, an account that they mentioned, and in how many periods."""
    if rows is None:
        return np.empty(0, np.int32), np.empty(0, np.uint64), np.empty(0, np.int64)
    keys, first = np.unique(rows.user, return_index=True)
    nodes = users.number(rows.user_id.take(first).to_strings())
    used = once_a_period(mentions_of_others(rows), rows.user, timing.period_of(rows.time_ms))
    author = rows.user[used.owners]
    _, first, periods = np.unique(
        pair_keys(author, used.values), return_index=True, return_counts=True
    )
    return nodes[KeyIndex(keys).find(author[first])], used.values[first], periods
