"""Known homes spread along ties: `held = seeds + DAMPING * passing @ held`, round after round.

No step lists friends of friends, and a node keeps only its heaviest places. So a round costs the
same for each tie, however large the hubs are and however many places there are.
"""

import numpy as np

from hometown.arrays import Array
from hometown.methods.lmm.graph import Graph, Places
from hometown.threads import in_parallel

DAMPING = 0.95
_TIES_FOR_ALL_ROUNDS = 200_000_000
"""A graph with more ties gets fewer rounds. It is denser too, so homes get about as far."""
_FEWEST_ROUNDS = 2


def spread_places(
    graph: Graph, homes: Array, place_count: int, kept: int, most_rounds: int
) -> tuple[Array, Array, Array]:
    """Spread each node's home, which is below zero if unknown.

    Returns the offers for `Graph.gather` before any round, after one and after all.
    """
    is_known = homes[:, None] >= 0
    seeds = Places((homes[:, None] * is_known).astype(np.int32), is_known.astype(np.float32))
    relays = np.flatnonzero(graph.relays)
    before = graph.offer(relays, seeds.take(relays))
    blocks = graph.blocks(relays)

    def advance(offers: Array) -> Array:
        following = np.empty((len(relays), kept + 1, 2), np.float32)
        following[:, :1] = before

        def fill(nodes: Array) -> None:
            taken = graph.gather(nodes, offers, place_count, kept)
            taken.masses[:] *= DAMPING
            following[graph.relay_rows[nodes], 1:] = graph.offer(nodes, taken)

        in_parallel(fill, blocks)
        return following

    first = last = advance(before)
    rounds = np.clip(_TIES_FOR_ALL_ROUNDS // (graph.kinds.nnz + 1), _FEWEST_ROUNDS, most_rounds)
    for _ in range(rounds - 1):
        last = advance(last)
    return before, first, last


def spread_vectors(graph: Graph, seeds: Array, rounds: int) -> Array:
    """What the relays hold in the end, from a dense row of seeds each. For small graphs."""
    passing = graph.passing(np.flatnonzero(graph.relays)) * np.float32(DAMPING)
    held = seeds
    for _ in range(rounds):
        held = passing @ held
        held += seeds
    return held
