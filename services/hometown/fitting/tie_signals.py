"""What one spreading of the known homes through the graph says of any node."""

import numpy as np

from hometown.arrays import Array
from hometown.fitting.study import Study
from hometown.methods.diffusion import spread_regions, spread_towns, spread_vectors
from hometown.methods.graph import Graph, Places
from hometown.methods.ties import ANCHORS

_REACHES_KM = (20.0, 80.0, 400.0)
_WORD_ROUNDS = 4
_STRANGER_MASS = 0.05
"""What the whole of a region's people weigh against the friends in one of its towns."""
USUAL_TIE_MIX = (1.0, *[0.0] * 13)
USUAL_ACCOUNT_MIX = (0.3, 0.2, 0.2, 0.2, 0.0, 0.0)


class Spread:
    """`word_scores` are those of the graph's first nodes, and stand in for unknown homes."""

    def __init__(
        self, study: Study, graph: Graph, hidden: Array, word_scores: Array | None
    ) -> None:
        self._study, self._graph = study, graph
        self._homes = study.known(study.regions, hidden)
        self._reach = spread_regions(graph, self._homes, len(study.area))
        self._towns = spread_towns(
            graph, study.known(study.towns, hidden), len(study.gazetteer.ids)
        )
        self._blurs = [study.area.blur(reach) for reach in _REACHES_KM]
        known = np.count_nonzero(self._homes[graph.relays] >= 0)
        self._density = np.float32((known + 1) / (np.count_nonzero(graph.relays) + 1))
        self._words = None
        if word_scores is not None:
            relays = np.flatnonzero(graph.relays)
            speaks = (relays < len(word_scores)) & (self._homes[relays] < 0) & graph.is_user[relays]
            seeds = np.zeros((len(relays), len(study.area)), np.float32)
            seeds[speaks] = word_scores[relays[speaks]]
            self._words = spread_vectors(graph, seeds, _WORD_ROUNDS)[1]

    def of_users(self, nodes: Array) -> tuple[Array, Places]:
        """Signals of each node's own home, (signals, nodes, regions), and its friends' towns."""
        reach, towns, unit = self._reach(nodes), self._towns(nodes), self._density
        (city, city_prior), (state, state_prior), (wide, wide_prior) = self._blurs
        far_total, near_total = reach.far.sum(1, keepdims=True), reach.near.sum(1, keepdims=True)
        far_city, far_state, near_state = reach.far @ city, reach.far @ state, reach.near @ state
        far_share = (far_state + unit * state_prior) / (far_total + unit)
        near_share = (near_state + unit / 5 * state_prior) / (near_total + unit / 5)
        best_town = np.zeros_like(reach.far)
        regions = self._study.area.town_regions[towns.places]
        for rank in reversed(range(regions.shape[1])):
            has = np.flatnonzero(towns.masses[:, rank])
            best_town[has, regions[has, rank]] = towns.masses[has, rank]
        signals = [
            np.log1p(far_city / (8 * unit * city_prior)),
            np.log1p(far_city / (0.4 * unit * city_prior)),
            np.log1p(far_state / (0.4 * unit * state_prior)),
            np.log(far_share / state_prior + 0.3),
            np.sqrt(far_share),
            (reach.far @ wide + unit * wide_prior) / (far_total + unit) - wide_prior,
            (far_city - far_total * city_prior) / (far_total + unit) / np.sqrt(city_prior) / 4,
            (near_share - state_prior) / np.sqrt(state_prior) / 4,
            np.log1p(reach.near @ city / (2 * unit * city_prior)),
            np.log1p(near_state / (2 * unit * state_prior)),
            np.log1p(reach.direct @ city / (unit * city_prior)),
            np.sqrt(reach.direct),
            np.sqrt(best_town),
            self._words_at(nodes),
        ]
        signals[4] -= np.sqrt(state_prior)
        signals[3] -= np.log(np.float32(1.3))
        return np.array(signals) * (
            far_total + np.abs(signals[-1]).max(1, keepdims=True) > 0
        ), towns

    def of_accounts(self, nodes: Array) -> Array:
        """Signals of the home of someone who mentions each node: (signals, nodes, regions)."""
        reach, scale = self._reach(nodes), self._graph.scales[nodes, None]
        own = np.zeros_like(reach.far)
        known = np.flatnonzero(self._homes[nodes] >= 0)
        own[known, self._homes[nodes[known]]] = 1
        far, near = (reach.far + own) * scale, (reach.near + own) * scale
        total = far.sum(1, keepdims=True)
        signals = [
            np.log1p(far @ blur / (4 * self._density * prior)) for blur, prior in self._blurs
        ]
        (city, city_prior), (state, state_prior), _ = self._blurs
        signals += [
            np.log1p(near @ city / (self._density * city_prior)),
            (far @ state - total * state_prior)
            / (total + self._density)
            / np.sqrt(state_prior)
            / 4,
            self._words_at(nodes) * scale,
        ]
        return np.array(signals)

    def anchors(self, towns: Places, belief: Array) -> tuple[Array, Array]:
        """`Ties.anchors` and `Ties.shares`: the friends' towns that are likeliest to be home."""
        area = self._study.area
        regions = area.town_regions[towns.places] * (towns.masses > 0)
        totals = np.take_along_axis(Places(regions, towns.masses).dense(len(area)), regions, 1)
        shares = towns.masses / (totals + _STRANGER_MASS)
        chances = shares * np.take_along_axis(belief, regions, 1)
        best = np.argsort(-chances, axis=1, kind="stable")[:, :ANCHORS]
        kept = (np.take_along_axis(shares, best, 1) * 255).astype(np.uint8)
        return np.take_along_axis(towns.places, best, 1) * (kept > 0), kept

    def _words_at(self, nodes: Array) -> Array:
        if self._words is None:
            return np.zeros((len(nodes), len(self._study.area)), np.float32)
        scores: Array = self._graph.passing(nodes) @ self._words
        return scores
