"""Choosing the regions, and describing where in each its people live."""

from dataclasses import replace

import numpy as np

from hometown.arrays import Array, group_by, tally
from hometown.geo.distance import EARTH_RADIUS_KM, arc_km
from hometown.geo.gazetteer import Gazetteer
from hometown.geo.regions import Mixture, spread_out
from hometown.methods.area import OUTSIDE, POINT, SHARE, Area
from hometown.methods.decision import closeness

# Set by hand on the data sets of docs/accuracy.md.
_COUNTS = (50, 100, 200)
_AFFORDABLE_LOSS = 0.06
"""Each region costs every user memory and time, so fewer are worth this share of closeness."""
_SPOTS = 6
_SPOT_SCATTER = (8.0 / EARTH_RADIUS_KM) ** 2
"""Homes are known here only by their town, and lie about so far from it."""
_OUTSIDE_KM = 1000.0
_MOST_CANDIDATES = 200


def learned_area(homes: Array, gazetteer: Gazetteer, count: int | None) -> Area:
    """Regions of equal spread, each answered by the town that is closest to most of its people."""
    area = _area(homes, gazetteer, count, same_spread=True)
    best = [
        rows[_most_central(gazetteer.points[rows], people)]
        for rows, people in _towns_by_region(homes, area.town_regions)
    ]
    prior = np.bincount(area.town_regions[homes]) / len(homes)
    return _answered_by(gazetteer.ids[best], replace(area, prior=prior), gazetteer)


def thesis_area(homes: Array, gazetteer: Gazetteer, count: int | None) -> Area:
    """Regions with their own spreads, each answered by the town at its centre."""
    area = _area(homes, gazetteer, count, same_spread=False)
    return _answered_by(gazetteer.nearest(area.points), area, gazetteer)


def _area(homes: Array, gazetteer: Gazetteer, count: int | None, *, same_spread: bool) -> Area:
    """From homes in random order, as rows of the gazetteer. It has no towns to answer with yet."""
    count = count or _choose_count(homes, gazetteer, same_spread=same_spread)
    rows, people = np.unique(homes, return_counts=True)
    mixture = Mixture.fit(gazetteer.points[rows], people, count, same_spread=same_spread)
    regions = mixture.region_of(gazetteer.points)
    is_far = arc_km(gazetteer.points, mixture.centres[regions]) > _OUTSIDE_KM
    is_far[rows] = False
    regions = np.where(is_far, OUTSIDE, regions).astype(np.int16)
    spots = [_spots(gazetteer.points[its], n) for its, n in _towns_by_region(homes, regions)]
    none = np.empty(0, np.int32)
    return Area(mixture.centres, none, mixture.weights, np.array(spots, np.float32), none, regions)


def _towns_by_region(homes: Array, town_regions: Array) -> list[tuple[Array, Array]]:
    """For each region, the gazetteer's rows of its towns, and the homes in each."""
    _, members = group_by(town_regions[homes])
    return [tally(homes[members[region]]) for region in range(len(members))]


def _answered_by(towns: Array, area: Area, gazetteer: Gazetteer) -> Area:
    spot_towns = gazetteer.nearest(area.spots[area.spots[..., SHARE] > 0, POINT])
    answers = np.union1d(towns, spot_towns)
    return replace(area, towns=towns.astype(np.int32), answers=answers.astype(np.int32))


def _choose_count(homes: Array, gazetteer: Gazetteer, *, same_spread: bool) -> int:
    """The fewest regions whose centres lie nearly as close to held-out homes as the most do."""
    held_out, rest = np.split(homes, [min(len(homes) // 4, 5000)])
    towns, people = np.unique(rest, return_counts=True)
    points, worth = gazetteer.points[held_out], []
    for count in _COUNTS:
        mixture = Mixture.fit(gazetteer.points[towns], people, count, same_spread=same_spread)
        centres = mixture.centres[mixture.region_of(points)]
        worth.append(closeness(((points - centres) ** 2).sum(1)).mean())
    return _COUNTS[int(np.argmax(np.array(worth) >= max(worth) * (1 - _AFFORDABLE_LOSS)))]


def _most_central(points: Array, people: Array) -> int:
    candidates = np.argsort(-people, kind="stable")[:_MOST_CANDIDATES]
    squared_chords = ((points[candidates, None] - points) ** 2).sum(-1)
    return int(candidates[(closeness(squared_chords) @ people).argmax()])


def _spots(points: Array, people: Array) -> Array:
    """One region's rows of `Area.spots`."""
    centres = points[spread_out(points, people, _SPOTS)]
    squared_chords = ((points[:, None] - centres) ** 2).sum(-1)
    nearest = squared_chords.argmin(1)
    sizes = np.bincount(nearest, people)
    scatter = np.bincount(nearest, people * np.sqrt(squared_chords.min(1))) / sizes
    spots = np.zeros((_SPOTS, 5))
    spots[: len(centres)] = np.c_[centres, scatter**2 + _SPOT_SCATTER, sizes / sizes.sum()]
    return spots
