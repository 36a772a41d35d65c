"""Known homes spread along ties: `held = seeds + DAMPING * passing @ held`, round after round.

No step lists friends of friends, so a round costs the same for each tie, hub or not.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array
from hometown.methods.graph import Graph, Places

DAMPING = 0.95
_MOST_ROUNDS = 12
_MOST_TOWN_ROUNDS = 4
_TIES_FOR_ALL_ROUNDS = 200_000_000
"""A graph with more ties gets fewer rounds. It is denser too, so homes get about as far."""
_DENSE_CELLS, _DENSE_PRODUCTS = 40_000_000, 1_000_000_000
_REGIONS_KEPT, _TOWNS_KEPT = 16, 12
THREADS = 2


@dataclass(frozen=True)
class Reach:
    """What has come to nodes from their neighbours, by region: float32 (nodes, regions) each."""

    direct: Array
    """From neighbours whose home is known."""
    near: Array
    """From those, and from their like at two steps."""
    far: Array
    """After all rounds."""


def fits_densely(graph: Graph, regions: int) -> bool:
    """Whether every relay can hold a mass for every region, in little memory and time."""
    cells = np.count_nonzero(graph.relays) * regions
    return bool(cells <= _DENSE_CELLS and graph.kinds.nnz * regions <= _DENSE_PRODUCTS)


def spread_regions(graph: Graph, homes: Array, regions: int) -> Callable[[Array], Reach]:
    """Spread each node's home region (below zero if unknown), for look-up by node."""
    if fits_densely(graph, regions):
        seeds = _seeds(homes[graph.relays]).dense(regions)
        held = [seeds, *spread_vectors(graph, seeds, _MOST_ROUNDS)]

        def look_up(nodes: Array) -> Reach:
            passing = graph.passing(nodes)
            return Reach(*(passing @ each for each in held))

        return look_up

    offers = _spread_places(graph, homes, regions, _REGIONS_KEPT, _MOST_ROUNDS)
    return lambda nodes: Reach(
        *(graph.gather(nodes, each, regions, 2 * _REGIONS_KEPT).dense(regions) for each in offers)
    )


def spread_towns(graph: Graph, homes: Array, towns: int) -> Callable[[Array], Places]:
    """Spread each node's home town (below zero if unknown), for look-up by node."""
    offers = _spread_places(graph, homes, towns, _TOWNS_KEPT, _MOST_TOWN_ROUNDS)[-1]
    return lambda nodes: graph.gather(nodes, offers, towns, 2 * _TOWNS_KEPT)


def spread_vectors(graph: Graph, seeds: Array, rounds: int) -> tuple[Array, Array]:
    """What the relays hold after the first round and after the last, from a row of seeds each."""
    passing = graph.passing(np.flatnonzero(graph.relays)) * np.float32(DAMPING)
    first = held = passing @ seeds + seeds
    for _ in range(rounds - 1):
        held = passing @ held
        held += seeds
    return first, held


def _seeds(homes: Array) -> Places:
    known = homes[:, None] >= 0
    return Places(np.where(known, homes[:, None], 0).astype(np.int32), known.astype(np.float32))


def _spread_places(
    graph: Graph, homes: Array, place_count: int, kept: int, most_rounds: int
) -> tuple[Array, Array, Array]:
    """The offers before any round, after one and after all, with few places kept for each node."""
    seeds = _seeds(homes)
    blocks = list(graph.blocks(np.flatnonzero(graph.relays)))

    def advance(offers: Array) -> Array:
        held = Places(*(np.zeros((len(graph), kept), kind) for kind in (np.int32, np.float32)))
        held.places[:, :1], held.masses[:, :1] = seeds.places, seeds.masses

        def fill(nodes: Array) -> None:
            taken = graph.gather(nodes, offers, place_count, kept - 1)
            held.places[nodes, 1:], held.masses[nodes, 1:] = taken.places, taken.masses * DAMPING

        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(fill, blocks))
        return graph.offer(held)

    before = graph.offer(seeds)
    first = last = advance(before)
    for _ in range(np.clip(_TIES_FOR_ALL_ROUNDS // (graph.kinds.nnz + 1), 2, most_rounds) - 1):
        last = advance(last)
    return before, first, last
