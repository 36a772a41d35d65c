"""Where a topic is happening: circles that hold more of its authors than the population would."""

import numpy as np

from hometown.arrays import Array, tally
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.methods.elim.window import Window

# Set by hand, and checked on the disasters and geotext sets.
_RADIUS_SHARES = np.array([1 / 27, 1 / 9, 1 / 3, 1])
"""Circles of several sizes are tried, so that a model of one city finds events too."""
_CENTRES_TRIED = 32
_MOST_PLACES = 4
"""A topic that needs more circles than this belongs to a country or a language."""
_LEAST_SHARE_BESIDE = 0.05
_PRIOR_AUTHORS = 20
"""How many authors the model's prior counts for beside the window's own."""
_LEAST_ODDS_RATIO = 5.0
_WITHOUT_BASELINE = 0.002
"""With no baseline every common word bursts, and locality alone must be convincing."""


class SpatialScan:
    """Tests the topics of one window. The more there are, the more would pass by chance."""

    def __init__(self, window: Window, tests: int) -> None:
        self._window, settings = window, window.settings
        self._significance = settings.significance / tests**0.5
        if not (window.baseline.is_known or settings.keywords):
            self._significance *= _WITHOUT_BASELINE
        self._cosines = np.cos(settings.max_km * _RADIUS_SHARES / EARTH_RADIUS_KM)
        towns, counts = tally(window.town[window.population])
        self._population = window.points(towns), counts

    def places(self, placed: Array, later: Array | None = None) -> list[Array]:
        """A topic's placed posts at each place where it is happening, the largest first.

        `later` has its posts that are still to come, whose authors are not the population either.
        """
        window, settings = self._window, self._window.settings
        authors = window.authors(placed)
        topic = authors if later is None else window.authors(np.union1d(placed, later))
        places: list[Array] = []
        rest, least_beside = authors, max(settings.min_size, _LEAST_SHARE_BESIDE * len(authors))
        while len(places) < _MOST_PLACES and len(rest) >= settings.min_placed:
            inside = self._hottest_circle(rest, topic)
            # A few authors beside a large event are visitors, not an event of their own.
            if inside is None or (places and inside.sum() < least_beside):
                break
            places.append(rest[inside])
            rest = rest[~inside]
        is_local = len(rest) <= (1 - settings.min_local_share) * len(authors)
        return sorted(places, key=len, reverse=True) if is_local else []

    def _hottest_circle(self, rest: Array, authors: Array) -> Array | None:
        """Which authors are round the place that the population explains least, if there is one."""
        from scipy.special import bdtrc, rel_entr

        window, settings = self._window, self._window.settings
        towns, counts = tally(window.town[rest])
        points = window.points(towns[np.argsort(-counts, kind="stable")[:_CENTRES_TRIED]])
        within = self._within(points, window.points(towns), counts)
        if within.max() < settings.min_local_share * len(rest) / _MOST_PLACES:
            return None

        # The topic's own authors are left out of the population: they may be most of it.
        towns, counts = tally(window.town[authors])
        everyone = self._within(points, *self._population)
        prior = self._within(points, window.region_points, window.prior)
        others = np.maximum(everyone - self._within(points, window.points(towns), counts), 0)
        all_others = max(len(window.population) - len(authors), others.max())
        expected = (others + _PRIOR_AUTHORS * prior + 1) / (all_others + _PRIOR_AUTHORS + 2)

        share = within / len(rest)
        is_hot = (
            (within >= settings.min_placed)
            & (share * (1 - expected) >= _LEAST_ODDS_RATIO * expected * (1 - share))
            # The author at the centre is inside by construction, so is no evidence.
            & (bdtrc(within - 2, len(rest) - 1, expected) <= self._significance)
        )
        if not is_hot.any():
            return None
        divergence = rel_entr(share, expected) + rel_entr(1 - share, 1 - expected)
        centre, radius = np.unravel_index(np.argmax(np.where(is_hot, divergence, -1)), share.shape)
        # The outskirts of a hot circle belong to it, and are not a second event.
        reach = self._cosines[min(radius + 1, len(self._cosines) - 1)]
        inside: Array = window.points(window.town[rest]) @ points[centre] >= reach
        return inside

    def _within(self, centres: Array, points: Array, weights: Array) -> Array:
        """The weight inside each circle, shape (centres, radii)."""
        inside: Array = ((centres @ points.T)[:, None] >= self._cosines[:, None]) @ weights
        return inside
