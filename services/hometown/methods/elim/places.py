"""Spatial filtering: where, if anywhere, a topic is happening (thesis, 4.3.1)."""

from functools import cached_property

import numpy as np

from hometown.arrays import Array, tally
from hometown.geo.distance import EARTH_RADIUS_KM, arc_km
from hometown.methods.elim.settings import EventSettings
from hometown.methods.elim.window import Window

_RADIUS_SHARES = np.array([1 / 27, 1 / 9, 1 / 3, 1])
"""Circles of several sizes are tried, so that a model of one city finds events too."""
_CENTRES_TRIED = 32
_MOST_PLACES = 4
"""A topic that needs more circles than this belongs to a country or a language."""
_LEAST_SHARE_BESIDE = 0.05
_PRIOR_AUTHORS = 20
"""How many authors the model's prior counts for beside the window's own."""
_LEAST_ODDS_RATIO = 5.0
_MEDOID_BLOCK = 256


def medoid(window: Window, placed: Array) -> tuple[int, float]:
    """The town with the least mean distance to the posts, and that distance (eq. 4.4)."""
    towns, counts = tally(window.town[placed])
    points = window.points(towns)
    blocks = np.split(points, range(_MEDOID_BLOCK, len(points), _MEDOID_BLOCK))
    total_km = np.concatenate([arc_km(block[:, None], points) @ counts for block in blocks])
    best = np.argmin(total_km)
    return int(towns[best]), float(total_km[best] / len(placed))


class SpatialFilter:
    """Tests the topics of one window."""

    def __init__(self, window: Window, settings: EventSettings, significance: float) -> None:
        self._window, self._settings, self._significance = window, settings, significance
        self._cosines = np.cos(settings.max_km * _RADIUS_SHARES / EARTH_RADIUS_KM)
        self._around: dict[int, tuple[Array, Array]] = {}

    def places(self, placed: Array) -> list[Array]:
        """A topic's placed posts at each place where it is happening, the largest first."""
        window, settings = self._window, self._settings
        authors = window.authors(placed)
        if len(authors) < settings.min_placed:
            return []
        if settings.locality == "dispersion":
            return [placed] if medoid(window, placed)[1] < settings.max_km else []

        places: list[Array] = []
        rest, least_beside = authors, max(settings.min_size, _LEAST_SHARE_BESIDE * len(authors))
        while len(places) < _MOST_PLACES and len(rest) >= settings.min_placed:
            inside = self._hottest_circle(rest, authors)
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

        window, settings = self._window, self._settings
        towns, counts = tally(window.town[rest])
        centres = towns[np.argsort(-counts, kind="stable")[:_CENTRES_TRIED]]
        points = window.points(centres)
        within = self._within(points, window.points(towns), counts)
        if within.max() < settings.min_local_share * len(rest) / _MOST_PLACES:
            return None

        # The topic's own authors are left out of the population: they may be most of it.
        towns, counts = tally(window.town[authors])
        everyone, prior = np.stack([self._population_around(int(town)) for town in centres], 1)
        others = np.maximum(everyone - self._within(points, window.points(towns), counts), 0)
        all_others = max(len(window.population) - len(authors), others.max())
        usual = (others + _PRIOR_AUTHORS * prior + 1) / (all_others + _PRIOR_AUTHORS + 2)

        share = within / len(rest)
        is_hot = (
            (within >= settings.min_placed)
            & (share * (1 - usual) >= _LEAST_ODDS_RATIO * usual * (1 - share))
            # The author at the centre is inside by construction, so is no evidence.
            & (bdtrc(within - 2, len(rest) - 1, usual) <= self._significance)
        )
        if not is_hot.any():
            return None
        surprise = np.where(is_hot, rel_entr(share, usual) + rel_entr(1 - share, 1 - usual), -1)
        centre, radius = np.unravel_index(np.argmax(surprise), surprise.shape)
        # The outskirts of a hot circle belong to it, and are not a second event.
        reach = self._cosines[min(radius + 1, len(self._cosines) - 1)]
        inside: Array = window.points(window.town[rest]) @ points[centre] >= reach
        return inside

    def _within(self, centres: Array, points: Array, weights: Array) -> Array:
        """The weight inside each circle, shape (centres, radii)."""
        inside: Array = ((centres @ points.T)[:, None] >= self._cosines[:, None]) @ weights
        return inside

    def _population_around(self, town: int) -> tuple[Array, Array]:
        """For each radius, the window's placed authors inside it, and the prior's share."""
        if town not in self._around:
            centre = self._window.points(np.array([town]))
            self._around[town] = (
                self._within(centre, *self._population)[0],
                self._within(centre, self._window.region_points, self._window.prior)[0],
            )
        return self._around[town]

    @cached_property
    def _population(self) -> tuple[Array, Array]:
        towns, counts = tally(self._window.town[self._window.population])
        return self._window.points(towns), counts
