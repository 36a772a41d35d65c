"""Ties between accounts, and one step of passing mass along them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from hometown.arrays import Array, Ragged
from hometown.kernels import kernel

# A tie's kind is a byte: these bits for what a node does, and the same, shifted, for what is done
# to it. MENTIONS holds a level from 1 to 3, which grows with the number of periods.
FOLLOWS, MENTIONS, _INCOMING = 0b001, 0b110, 3
_TIES_FETCHED = 32
_TIES_AT_ONCE, _NODES_AT_ONCE = 4_000_000, 8_000
_ONE_WAY = np.array([0, 1, 1, 1.4, 1.6, 1.9, 2.3, 2.5], np.float32)
"""A tie's weight by its three bits. Set by hand on the data sets of docs/accuracy.md."""
_WEIGHTS = np.hypot(_ONE_WAY[:, None], _ONE_WAY).ravel()


@dataclass(frozen=True)
class Places:
    """For each node, the few places that weigh most, heaviest first; then zero masses."""

    places: Array
    """int32, shape (nodes, kept)."""
    masses: Array

    @classmethod
    def concat(cls, parts: Sequence["Places"]) -> Self:
        places, masses = zip(*((part.places, part.masses) for part in parts), strict=True)
        return cls(np.concatenate(places), np.concatenate(masses))

    def take(self, rows: Array) -> "Places":
        return Places(self.places[rows], self.masses[rows])

    def dense(self, place_count: int) -> Array:
        """The mass of every place, shape (nodes, places)."""
        nodes, kept = self.places.shape
        cells = self.masses.ravel(), self.places.ravel(), np.arange(nodes + 1) * kept
        table: Array = sparse.csr_array(cells, (nodes, place_count)).toarray()
        return table


@dataclass(frozen=True)
class Graph:
    """A tie passes its weight over the square roots of both ends' total weights."""

    kinds: Any
    """A uint8 CSR matrix that holds every tie at both its ends."""
    is_user: Array
    """False for an account that was only ever mentioned."""

    @classmethod
    def of(cls, outgoing: Any, is_user: Array) -> Self:
        """From a uint8 CSR matrix of what each node does to each other."""
        incoming = outgoing.T.tocsr()
        incoming.data <<= _INCOMING
        return cls(outgoing + incoming, is_user)

    def __len__(self) -> int:
        return len(self.is_user)

    def follows(self) -> Any:
        """A CSR matrix of followers by followees."""
        follows = self.kinds.copy()
        follows.data &= FOLLOWS
        follows.eliminate_zeros()
        return follows

    def followees(self, nodes: Array) -> Ragged:
        rows = self.kinds[nodes]
        return Ragged(rows.indices, rows.indptr.astype(np.int64)).keep(rows.data & FOLLOWS > 0)

    def without_mentions_by(self, nodes: Array) -> "Graph":
        """The graph as it would be had these nodes never posted."""
        is_silent = np.zeros(len(self), bool)
        is_silent[nodes] = True
        kinds = self.kinds.copy()
        kinds.data[np.repeat(is_silent, self.degrees)] &= ~np.uint8(MENTIONS)
        kinds.data[is_silent[kinds.indices]] &= ~np.uint8(MENTIONS << _INCOMING)
        kinds.eliminate_zeros()
        return Graph(kinds, self.is_user & ~is_silent)

    @cached_property
    def degrees(self) -> Array:
        degrees: Array = np.diff(self.kinds.indptr)
        return degrees

    @cached_property
    def relays(self) -> Array:
        """An account that one user alone mentioned could only hand back what it was given."""
        relays: Array = self.degrees > ~self.is_user
        return relays

    @cached_property
    def relay_rows(self) -> Array:
        """Each node's number among the relays, or -1."""
        return np.where(self.relays, np.cumsum(self.relays) - 1, -1).astype(np.int32)

    @cached_property
    def scales(self) -> Array:
        relays = self.relays.astype(np.float32)
        totals = [self._weights(nodes) @ relays for nodes in self.blocks(np.arange(len(self)))]
        scales: Array = np.maximum(np.concatenate(totals), 1) ** np.float32(-0.5)
        return scales

    def stand_ins(self) -> Array:
        """For each node, the first whose only tie is the same as its own; else itself."""
        leaves = np.flatnonzero((self.degrees == 1) & ~self.relays)
        tie = self.kinds.indptr[leaves]
        signature = self.kinds.indices[tie].astype(np.int64) << 8 | self.kinds.data[tie]
        _, first, same = np.unique(signature, return_index=True, return_inverse=True)
        stand_ins = np.arange(len(self))
        stand_ins[leaves] = leaves[first][same]
        return stand_ins

    def blocks(self, nodes: Array) -> list[Array]:
        """The nodes in runs with a bounded number of nodes and of ties."""
        load = np.cumsum(self.degrees[nodes] + _TIES_AT_ONCE // _NODES_AT_ONCE, dtype=np.int64)
        return np.split(nodes, np.flatnonzero(np.diff(load // _TIES_AT_ONCE)) + 1)

    def passing(self, nodes: Array) -> Any:
        """A CSR matrix of how much each of the nodes takes from every relay."""
        weights = self._weights(nodes)
        weights.data *= np.repeat(self.scales[nodes], self.degrees[nodes])
        weights.data *= self.scales[weights.indices]
        return weights[:, self.relays]

    def offer(self, nodes: Array, held: Places) -> Array:
        """What the nodes give their neighbours: float32 (nodes, kept, 2), a place and a mass."""
        # Side by side they share a cache line or two, and fetching those is the whole cost.
        offers = np.empty((*held.places.shape, 2), np.float32)
        offers[..., 0], offers[..., 1] = held.places, held.masses * self.scales[nodes, None]
        return offers

    def gather(self, nodes: Array, offers: Array, place_count: int, kept: int) -> Places:
        """What each of the nodes takes from its neighbours, cut to the `kept` heaviest places.

        `offers` has a row for each relay.
        """
        ties = self._bounds, self.kinds.indices, self.kinds.data, self.relay_rows
        places, masses = _gather(nodes, *ties, _WEIGHTS, offers, place_count, kept)
        return Places(places, masses * self.scales[nodes, None])

    @cached_property
    def _bounds(self) -> Array:
        return np.asarray(self.kinds.indptr, np.int64)

    def _weights(self, nodes: Array) -> Any:
        rows = self.kinds[nodes]
        return sparse.csr_array((_WEIGHTS[rows.data], rows.indices, rows.indptr), rows.shape)


@kernel
def _gather(
    nodes: Array,
    bounds: Array,
    neighbours: Array,
    kinds: Array,
    rows: Array,
    weights: Array,
    held: Array,
    count: int,
    kept: int,
) -> tuple[Array, Array]:
    places = np.zeros((len(nodes), kept), np.int32)
    masses = np.zeros((len(nodes), kept), np.float32)
    sums = np.zeros(count + 1, np.float32)
    touched = np.zeros(count + 1, np.uint32)
    for i in range(len(nodes) if len(held) else 0):
        first, last = bounds[nodes[i]], bounds[nodes[i] + 1]
        # Noting which places were touched costs more than it saves once most of them are.
        notes = (last - first) * held.shape[1] < count
        found = np.uint64(0)
        for run in range(first, last, _TIES_FETCHED):
            # Glancing at a run of offers first lets memory fetch them all at once.
            glance = np.float32(0)
            for tie in range(run, min(run + _TIES_FETCHED, last)):
                row = max(rows[neighbours[tie]], 0)
                glance += held[row, 0, 1] + held[row, held.shape[1] // 2, 1] + held[row, -1, 1]
            sums[count] = glance
            for tie in range(run, min(run + _TIES_FETCHED, last)):
                if rows[neighbours[tie]] < 0:
                    continue
                offer, weight = held[rows[neighbours[tie]]], weights[kinds[tie]]
                for j in range(len(offer)):
                    place = np.uint32(np.int32(offer[j, 0]))
                    if notes:
                        touched[found] = place
                        found += np.uint64((sums[place] == 0) & (offer[j, 1] > 0))
                    sums[place] += weight * offer[j, 1]
        for j in range(np.int64(found) if notes else count):
            heavy = np.int64(touched[j]) if notes else j
            mass, at = sums[heavy], kept
            sums[heavy] = 0
            while at > 0 and masses[i, at - 1] < mass:
                at -= 1
                if at + 1 < kept:
                    places[i, at + 1], masses[i, at + 1] = places[i, at], masses[i, at]
            if at < kept:
                places[i, at], masses[i, at] = heavy, mass
    return places, masses
