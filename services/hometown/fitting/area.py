"""Choosing the regions."""

from dataclasses import replace

import numpy as np

from hometown.arrays import Array, group_by, tally
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import Gazetteer
from hometown.geo.regions import Mixture
from hometown.methods.area import OUTSIDE, Area
from hometown.methods.claims.choice import closeness

# Set by hand on the data sets of docs/accuracy.md.
_COUNTS = (50, 100, 200)
_AFFORDABLE_LOSS = 0.06
"""Each region costs every user memory and time, so fewer are worth this share of closeness."""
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
    return replace(area, towns=gazetteer.ids[best], prior=prior)


def thesis_area(homes: Array, gazetteer: Gazetteer, count: int | None) -> Area:
    """Regions with their own spreads, each answered by the town at its centre."""
    area = _area(homes, gazetteer, count, same_spread=False)
    return replace(area, towns=gazetteer.nearest(area.points))


def _area(homes: Array, gazetteer: Gazetteer, count: int | None, *, same_spread: bool) -> Area:
    """From homes in random order, as rows of the gazetteer. It has no towns to answer with yet."""
    count = count or _choose_count(homes, gazetteer, same_spread=same_spread)
    rows, people = np.unique(homes, return_counts=True)
    mixture = Mixture.fit(gazetteer.points[rows], people, count, same_spread=same_spread)
    regions = mixture.region_of(gazetteer.points)
    is_far = arc_km(gazetteer.points, mixture.centres[regions]) > _OUTSIDE_KM
    is_far[rows] = False
    regions = np.where(is_far, OUTSIDE, regions).astype(np.int16)
    return Area(mixture.centres, np.empty(0, np.int32), mixture.weights, regions)


def _towns_by_region(homes: Array, town_regions: Array) -> list[tuple[Array, Array]]:
    """For each region, the gazetteer's rows of its towns, and the homes in each."""
    _, members = group_by(town_regions[homes])
    return [tally(homes[members[region]]) for region in range(len(members))]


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
