"""From a belief over regions to a town, the chance that it is right, and a radius."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.geo.distance import EARTH_RADIUS_KM, NEAR_KM
from hometown.geo.gazetteer import Gazetteer
from hometown.kernels import inner_kernel, kernel
from hometown.methods.area import POINT, SCATTER, SHARE, Area
from hometown.methods.lmm.ties import Ties

RADIUS_SHARE = 0.8
SITUATIONS = 4
"""Users are calibrated apart in each of `Features.situations`."""

# Set by hand on the data sets of docs/accuracy.md.
_SAME_TOWN_KM, _SAME_TOWN_WORTH = 25.0, np.float32(0.25)
_ANCHOR_SCATTER = (10.0 / EARTH_RADIUS_KM) ** 2

_NEAR = np.float32((EARTH_RADIUS_KM / NEAR_KM) ** 2)
_SAME_TOWN = np.float32((EARTH_RADIUS_KM / _SAME_TOWN_KM) ** 2)
_NEGLIGIBLE = 0.25
"""A region with less than this part of an even share does not sway the choice."""
_NO_WORTH = 1e-4
"""What an answer is worth about 300 km from home."""
_WHOLE = np.float32(1 << 24)
"""Chances are summed as whole numbers, which lets the compiler add many at once."""
_SUREST = 1e-4
_RADIUS_BOUNDS, _BISECTIONS = (1e-8, 4.1), 10
"""As squared chords: from 600 m to the far side of the Earth."""


def closeness(squared_chords: Array) -> Array:
    """What an answer is worth at each distance from home."""
    worth: Array = _worth.py_func(squared_chords)  # type: ignore[attr-defined]
    return worth


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Corrections that make the belief's own figures hold for held-out users."""

    slope: float = 1.0
    shifts: tuple[float, ...] = (0.0,) * SITUATIONS
    """Added to the log odds, in each situation."""
    radius_scales: tuple[float, ...] = (1.0,) * SITUATIONS

    def __call__(self, chance: Array, radius_km: Array, situations: Array) -> tuple[Array, Array]:
        """The confidence, and the corrected radius."""
        corrected = self.slope * log_odds(chance) + np.take(self.shifts, situations)
        return 1 / (1 + np.exp(-corrected)), radius_km * np.take(self.radius_scales, situations)


def log_odds(chance: Array) -> Array:
    odds: Array = np.log((chance + _SUREST) / (1 - np.minimum(chance, 1) + _SUREST))
    return odds


@dataclass(frozen=True)
class Decider:
    """Spreads each region's belief over its spots and the user's anchors, and picks a town."""

    area: Area
    gazetteer: Gazetteer

    def closest(self, belief: Array, ties: Ties) -> tuple[Array, Array, Array]:
        """The town expected to be closest to home, the chance that it is near, and a radius."""
        best = self._answers[_best_columns(belief, self._closeness, self._bands)]
        return self._choose(belief, ties, np.c_[best, np.where(ties.shares > 0, ties.anchors, -1)])

    def likeliest(self, belief: Array, ties: Ties) -> tuple[Array, Array, Array]:
        """The same for the likeliest region's town, or the user's first anchor if it lies there."""
        best, anchor = belief.argmax(1), ties.anchors[:, 0]
        is_anchored = (ties.shares[:, 0] > 0) & (self._regions_of(anchor) == best)
        towns = np.where(is_anchored, anchor, self.gazetteer.positions(self.area.towns[best]))
        return self._choose(belief.astype(np.float32), ties, towns[:, None])

    def _regions_of(self, town_rows: Array) -> Array:
        return self.area.town_regions[town_rows].astype(np.int64) % len(self.area)

    def _choose(self, belief: Array, ties: Ties, candidates: Array) -> tuple[Array, Array, Array]:
        anchors = ties.anchors, self._regions_of(ties.anchors), ties.shares / np.float32(255)
        town, chance, squared_chord = _decide(
            belief, self._spots, self._points, candidates.astype(np.int64), *anchors
        )
        radius_km = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.sqrt(squared_chord) / 2, 1))
        return self.gazetteer.ids[town], chance, radius_km

    @cached_property
    def _answers(self) -> Array:
        """In order along the area's longest axis, so that a region's nearest stand together."""
        answers = self.gazetteer.positions(self.area.answers)
        points = self._points[answers]
        return answers[np.argsort(points[:, points.var(0).argmax()], kind="stable")]

    @cached_property
    def _points(self) -> Array:
        return self.gazetteer.points.astype(np.float32)

    @cached_property
    def _spots(self) -> Array:
        """Shape (5, spots, regions), so that loops run along memory."""
        return np.array(self.area.spots.T, order="C")

    @cached_property
    def _closeness(self) -> Array:
        """How close each possible answer (columns) is to each region's homes (rows)."""
        answers = self._points[self._answers]
        worth = []
        for spots in self.area.spots:
            squared_chords = ((spots[:, None, POINT] - answers) ** 2).sum(-1)
            worth.append(spots[:, SHARE] @ closeness(squared_chords + spots[:, SCATTER, None]))
        return np.array(worth)

    @cached_property
    def _bands(self) -> Array:
        """For each region, the start and stop of the answers that are worth anything to it."""
        is_near = self._closeness > _NO_WORTH
        return np.stack([is_near.argmax(1), is_near.shape[1] - is_near[:, ::-1].argmax(1)], 1)


@inner_kernel
def _worth(squared_chord: np.float32) -> np.float32:
    """Most for being near at all, and some more for the very town."""
    far, other = squared_chord * _NEAR, squared_chord * _SAME_TOWN
    for _ in range(3):
        far = far * far
    one = np.float32(1)
    return one / (one + far) + _SAME_TOWN_WORTH / (one + other * other)


@kernel
def _best_columns(belief: Array, table: Array, bands: Array) -> Array:
    best = np.zeros(len(belief), np.int64)
    worth = np.zeros(table.shape[1], np.float32)
    # Positive floats are in the same order as their bits, whose maximum can be vectorised.
    bits = worth.view(np.int32)
    for user in range(len(belief)):
        for answer in range(len(worth)):
            worth[answer] = 0
        for home in range(len(table)):
            chance = belief[user, home]
            if chance * len(table) > _NEGLIGIBLE:
                start = np.uint64(bands[home, 0])
                for step in range(np.uint64(bands[home, 1]) - start):
                    worth[start + step] += chance * table[home, start + step]
        most = np.int32(0)
        for answer in range(len(worth)):
            most = max(most, bits[answer])
        for answer in range(len(worth)):
            if bits[answer] == most:
                best[user] = answer
                break
    return best


@inner_kernel
def _squared_chords(homes: Array, point: Array, squared: Array) -> None:
    x, y, z = point[0], point[1], point[2]
    for i in range(len(squared)):
        a, b, c = homes[0, i] - x, homes[1, i] - y, homes[2, i] - z
        squared[i] = a * a + b * b + c * c + homes[SCATTER, i]


@inner_kernel
def _within(squared: Array, chances: Array, limit: np.float32) -> float:
    total = np.int32(0)
    for i in range(len(squared)):
        total = np.int32(total + chances[i] * (squared[i] <= limit))
    return float(total / _WHOLE)


@kernel
def _decide(
    belief: Array,
    spots: Array,
    points: Array,
    candidates: Array,
    anchors: Array,
    regions: Array,
    shares: Array,
) -> tuple[Array, Array, Array]:
    """The possible homes are all regions' spots, which are fixed, and then the user's anchors."""
    users, count = belief.shape
    fixed = spots.shape[1] * count
    homes = np.zeros((SCATTER + 1, fixed + anchors.shape[1]), np.float32)
    for axis in range(SCATTER + 1):
        for i in range(fixed):
            homes[axis, i] = spots[axis, i // count, i % count]
    chances, squared = np.zeros(homes.shape[1], np.int32), np.zeros(homes.shape[1], np.float32)
    left = np.zeros(count, np.float32)
    towns, near, radii = np.zeros(users, np.int64), np.zeros(users), np.zeros(users)

    for user in range(users):
        for region in range(count):
            left[region] = belief[user, region] * _WHOLE
        for i in range(anchors.shape[1]):
            chances[fixed + i] = belief[user, regions[user, i]] * shares[user, i] * _WHOLE
            left[regions[user, i]] -= chances[fixed + i]
            for axis in range(3):
                homes[axis, fixed + i] = points[anchors[user, i], axis]
            homes[SCATTER, fixed + i] = _ANCHOR_SCATTER
        for spot in range(spots.shape[1]):
            into = chances[spot * count :]
            for region in range(count):
                into[region] = left[region] * spots[SHARE, spot, region]

        towns[user], most = candidates[user, 0], np.int32(-1)
        for town in candidates[user]:
            if town >= 0 and shares[user, 0] > 0:
                _squared_chords(homes, points[town], squared)
                worth = np.int32(0)
                for i in range(len(squared)):
                    worth = np.int32(worth + np.int32(np.float32(chances[i]) * _worth(squared[i])))
                if worth > most:
                    towns[user], most = town, worth

        _squared_chords(homes, points[towns[user]], squared)
        near[user] = _within(squared, chances, np.float32(1 / _NEAR))
        low, high = _RADIUS_BOUNDS
        for _ in range(_BISECTIONS):
            middle = np.sqrt(low * high)
            if _within(squared, chances, np.float32(middle)) < RADIUS_SHARE:
                low = middle
            else:
                high = middle
        radii[user] = high
    return towns, near, radii
