"""Sparse spreading against dense matrix products."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hometown.methods.lmm.diffusion import DAMPING, spread_places
from hometown.methods.lmm.graph import FOLLOWS, Graph

MENTIONED_ONCE = 0b010


def graph_of(ties, is_user):
    kinds = np.zeros((len(is_user),) * 2, np.uint8)
    for source, target, kind in ties:
        kinds[source, target] |= kind
    return Graph.of(csr_array(kinds), np.array(is_user))


@settings(max_examples=25)
@given(seed=st.integers(0, 10_000), places=st.sampled_from([3, 40]), ties=st.integers(0, 200))
def test_with_room_for_every_place_it_equals_the_matrix_recurrence(seed, places, ties):
    random = np.random.default_rng(seed)
    follows = np.zeros((30, 30))
    follows[tuple(random.integers(30, size=(2, ties)))] = 1
    np.fill_diagonal(follows, 0)
    homes = np.where(random.random(30) < 0.4, random.integers(places, size=30), -1)
    graph = graph_of([(*pair, FOLLOWS) for pair in np.argwhere(follows)], [True] * 30)

    weights = np.hypot(follows, follows.T)
    scale = np.maximum(weights.sum(1), 1) ** -0.5
    passing = weights * scale * scale[:, None]
    held = seeds = (homes[:, None] == np.arange(places)).astype(float)
    for _ in range(4):
        held = seeds + DAMPING * passing @ held

    offers = spread_places(graph, homes, places, places, 4)[-1]
    arrived = graph.gather(np.arange(30), offers, places, places).dense(places)
    assert arrived == pytest.approx(passing @ held, abs=1e-4)


def test_only_the_heaviest_places_are_kept():
    homes = np.array([-1, 5, 5, 5, 2, 2, 7])
    graph = graph_of([(0, friend, FOLLOWS) for friend in range(1, 7)], [True] * 7)
    offers = spread_places(graph, homes, 8, 2, 2)[0]
    assert graph.gather(np.array([0]), offers, 8, 2).places.tolist() == [[5, 2]]


def test_accounts_that_one_user_alone_mentioned_share_a_stand_in():
    mentions = [(0, 2), (0, 3), (1, 4), (0, 5), (1, 5)]
    graph = graph_of([(*pair, MENTIONED_ONCE) for pair in mentions], [True] * 2 + [False] * 4)
    assert graph.stand_ins().tolist() == [0, 1, 2, 2, 4, 5]
    assert graph.relays.tolist() == [True, True, False, False, False, True]


def test_silencing_a_user_keeps_their_follows_and_others_mentions_of_them():
    kept = [(0, 1, FOLLOWS), (2, 0, MENTIONED_ONCE)]
    graph = graph_of([*kept, (0, 1, MENTIONED_ONCE), (0, 3, MENTIONED_ONCE)], [True] * 4)
    silenced = graph.without_mentions_by(np.array([0]))
    assert (silenced.kinds.toarray() == graph_of(kept, [True] * 4).kinds.toarray()).all()
