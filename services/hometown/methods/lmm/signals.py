"""What one spreading of the known homes through the graph says of any node."""

from typing import NamedTuple

import numpy as np

from hometown.arrays import Array
from hometown.methods.area import Area
from hometown.methods.lmm.diffusion import spread_places, spread_vectors
from hometown.methods.lmm.graph import Graph, Places
from hometown.methods.lmm.ties import ANCHORS
from hometown.methods.training import TrainingSet
from hometown.threads import in_parallel

# Set by hand on the data sets of docs/accuracy.md.
_REACHES_KM = (20.0, 80.0, 400.0)
_REGIONS_KEPT, _REGION_ROUNDS = 15, 12
_TOWNS_KEPT, _TOWN_ROUNDS = 15, 5
_WORD_ROUNDS = 6
_STRANGER_MASS = 0.05
"""What the whole of a region's people weigh against the friends in one of its towns."""
DEFAULT_ACCOUNT_MIX = np.array([0.3, 0.6, 0.6, 0.3, 3.0, 0.3])
"""Of the signals of `Spread.of_accounts`, in order."""


class Reach(NamedTuple):
    """What has come to some nodes from their neighbours: float32 (nodes, regions) each."""

    nodes: Array
    near: Array
    """Known homes within two steps."""
    far: Array
    """Known homes, after all rounds."""
    words: Array


class Spread:
    """Masses are judged against `unit`: the share of relays whose home is known.

    `word_scores` are those of the graph's first nodes, and stand in for their unknown homes.
    """

    def __init__(
        self, training: TrainingSet, graph: Graph, hidden: Array, word_scores: Array | None
    ) -> None:
        self._area, self.graph = training.area, graph
        self._homes = training.known(training.regions, hidden)
        self._regions = spread_places(
            graph, self._homes, len(training.area), _REGIONS_KEPT, _REGION_ROUNDS
        )
        self._home_towns, numbers = np.unique(training.town_rows, return_inverse=True)
        towns, count = training.known(numbers, hidden), len(self._home_towns)
        self._towns = spread_places(graph, towns, count, _TOWNS_KEPT, _TOWN_ROUNDS)[-1]
        self._blurs = [training.area.blur(reach) for reach in _REACHES_KM]
        relays = np.flatnonzero(graph.relays)
        # The final run keeps the folds' unit, so that its extra homes count as more evidence.
        known = np.count_nonzero(graph.relays[: len(training.town_rows)]) * training.shown_share
        self._unit = np.float32((known + 1) / (len(relays) + 1))
        self._shares, self._landmarks = self._as_landmarks(self._regions[-1])
        self._words = None
        if word_scores is not None:
            speaks = (self._homes[relays] < 0) & graph.is_user[relays]
            seeds = np.zeros((len(relays), len(training.area)), np.float32)
            seeds[speaks] = word_scores[relays[speaks]]
            self._words = spread_vectors(graph, seeds, _WORD_ROUNDS)

    def reach(self, nodes: Array) -> Reach:
        near, far = (self._arrived(nodes, offers) for offers in self._regions[1:])
        if self._words is None:
            return Reach(nodes, near, far, np.zeros_like(far))
        return Reach(nodes, near, far, self.graph.passing(nodes) @ self._words)

    def of_users(self, reach: Reach) -> tuple[Array, Places]:
        """Signals of each node's own home, (signals, nodes, regions), and its friends' towns.

        The first signal is a fair score by itself. All are 0 for a node that nothing has reached.
        A lift sets the mass around a region against what its size would bring by chance.
        """
        nodes, near, far, words = reach
        direct = self._arrived(nodes, self._regions[0])
        shares, landmarks = (self._arrived(nodes, each) for each in (self._shares, self._landmarks))
        towns = self.graph.gather(nodes, self._towns, len(self._home_towns), 2 * _TOWNS_KEPT)
        towns = Places(self._home_towns[towns.places], towns.masses)
        best_town, unit = self._best_town(towns), self._unit
        (city, city_prior), (state, state_prior), (wide, wide_prior) = self._blurs
        far_total, near_total = far.sum(1, keepdims=True), near.sum(1, keepdims=True)
        far_city, far_state, near_state = far @ city, far @ state, near @ state
        far_share = (far_state + unit * state_prior) / (far_total + unit)
        near_share = (near_state + unit / 5 * state_prior) / (near_total + unit / 5)
        landmarks = landmarks @ state
        lift = np.log1p(far_city / (8 * unit * city_prior))
        # The constants only bring each signal to about the same size.
        signals = {
            "city_lift": lift,
            "steep_city_lift": np.log1p(far_city / (0.4 * unit * city_prior)),
            "state_lift": np.log1p(far_state / (0.4 * unit * state_prior)),
            "near_city_lift": np.log1p(near @ city / (2 * unit * city_prior)),
            "near_state_lift": np.log1p(near_state / (2 * unit * state_prior)),
            "direct_city_lift": np.log1p(direct @ city / (unit * city_prior)),
            "state_share_ratio": np.log(far_share / state_prior + 0.3),
            "state_share_excess": np.sqrt(far_share) - np.sqrt(state_prior),
            "wide_excess": (far @ wide - far_total * wide_prior) / (far_total + unit),
            "city_excess": (far_city - far_total * city_prior)
            / (far_total + unit)
            / (4 * np.sqrt(city_prior)),
            "near_state_excess": (near_share - state_prior) / (4 * np.sqrt(state_prior)),
            "city_vote_lift": np.log1p(shares @ city / city_prior),
            "state_vote_lift": np.log1p(shares @ state / state_prior),
            "landmark_lift": np.log1p(landmarks / state_prior),
            "landmark_votes": 2 * np.sqrt(landmarks),
            "direct_mass": np.sqrt(direct),
            "best_town_mass": np.sqrt(best_town),
            "friends_words": words,
            # What the region is like, and what the node is like.
            "region_size": self._area.log_prior / 2 + 2.5,
            "state_size": np.log(state_prior) / 2 + 2,
            "wide_size": np.log(wide_prior) / 2 + 1,
            "inverse_degree": np.log(self.graph.scales[nodes, None]) + 1,
            "known_friends": np.sqrt(direct.sum(1, keepdims=True)),
            "total_mass": np.log1p(far_total / unit) / 2 - 1,
            "peak_lift": lift.max(1, keepdims=True) / 2 - 1,
            "peak_state_share": 2 * np.sqrt(far_share.max(1, keepdims=True)) - 1,
            "peak_town_mass": 2 * np.sqrt(towns.masses[:, :1]),
            "bias": np.float32(1),
        }
        stacked = np.stack(np.broadcast_arrays(*signals.values()))
        stacked[:, ~(far.any(1) | words.any(1))] = 0
        return stacked, towns

    def of_accounts(self, reach: Reach) -> Array:
        """Signals of the home of someone who mentions each node: (signals, nodes, regions)."""
        nodes = reach.nodes
        own = self._homes[nodes, None] == np.arange(len(self._area))
        scale, unit = self.graph.scales[nodes, None], self._unit
        near, far = (reach.near + own) * scale, (reach.far + own) * scale
        total = far.sum(1, keepdims=True)
        (city, city_prior), (state, state_prior), _ = self._blurs
        return np.stack(
            [
                *(np.log1p(far @ blur / (4 * unit * prior)) for blur, prior in self._blurs),
                np.log1p(near @ city / (unit * city_prior)),
                (far @ state - total * state_prior) / (total + unit) / (4 * np.sqrt(state_prior)),
                reach.words * scale,
            ]
        )

    def _as_landmarks(self, offers: Array) -> tuple[Array, Array]:
        """Offers in which every relay has one vote; and the same, as far as it is concentrated."""
        shares, landmarks = offers.copy(), offers.copy()
        state, _ = self._blurs[1]

        def fill(rows: Array) -> None:
            places, masses = offers[rows, :, 0].astype(np.int32), offers[rows, :, 1]
            votes = masses / (masses.sum(1, keepdims=True) + self._unit)
            pooled = Places(places, votes).dense(len(self._area)) @ state
            shares[rows, :, 1] = votes
            landmarks[rows, :, 1] = votes * np.take_along_axis(pooled, places, 1)

        in_parallel(fill, np.array_split(np.arange(len(offers)), len(offers) // 4096 + 1))
        return shares, landmarks

    def _arrived(self, nodes: Array, offers: Array) -> Array:
        count = len(self._area)
        return self.graph.gather(nodes, offers, count, 2 * _REGIONS_KEPT).dense(count)

    def _best_town(self, towns: Places) -> Array:
        """Friends in one town say more than as many strewn over its region."""
        best = np.zeros((len(towns.places), len(self._area)), np.float32)
        nodes, ranks = np.nonzero(towns.masses)
        regions = self._area.town_regions[towns.places[nodes, ranks]]
        np.maximum.at(best.ravel(), nodes * len(self._area) + regions, towns.masses[nodes, ranks])
        return best


def anchors(area: Area, towns: Places, belief: Array) -> tuple[Array, Array]:
    """`Ties.anchors` and `Ties.shares`: the friends' towns that are likeliest to be home."""
    regions = area.town_regions[towns.places] * (towns.masses > 0)
    totals = np.take_along_axis(Places(regions, towns.masses).dense(len(area)), regions, 1)
    shares = towns.masses / (totals + _STRANGER_MASS)
    chances = shares * np.take_along_axis(belief, regions, 1)
    best = np.argsort(-chances, axis=1, kind="stable")[:, :ANCHORS]
    kept = (np.take_along_axis(shares, best, 1) * 255).astype(np.uint8)
    return np.take_along_axis(towns.places, best, 1) * (kept > 0), kept
