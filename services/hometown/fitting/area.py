"""Choosing the regions, and describing where in each its people live."""

import numpy as np

from hometown.arrays import Array, group_by
from hometown.geo.distance import EARTH_RADIUS_KM, arc_km
from hometown.geo.gazetteer import Gazetteer
from hometown.geo.regions import Mixture, spread_out
from hometown.methods.area import OUTSIDE, Area
from hometown.methods.decision import closeness
from hometown.model.parameters import Parameters

_COUNTS = (50, 100, 200)
_AFFORDABLE_LOSS = 0.06
"""Each region costs every user memory and time, so fewer are worth this share of closeness."""
_SPOTS = 6
_SPOT_SCATTER = (8.0 / EARTH_RADIUS_KM) ** 2
"""Homes are known here only by their town, and lie about so far from it."""
_OUTSIDE_KM = 1000.0
_MOST_CANDIDATES = 200


def fit_area(homes: Array, gazetteer: Gazetteer, parameters: Parameters) -> Area:
    """From homes in random order, as positions in the gazetteer."""
    is_learned = parameters.estimator == "learned"
    count = parameters.regions or _choose_count(homes, gazetteer, same_spread=is_learned)
    towns, people = np.unique(homes, return_counts=True)
    points = gazetteer.points[towns]
    mixture = Mixture.fit(points, people, count, same_spread=is_learned)

    regions = mixture.region_of(gazetteer.points)
    is_far = arc_km(gazetteer.points, mixture.centres[regions]) > _OUTSIDE_KM
    is_far[towns] = False
    _, members = group_by(regions[towns])
    groups = [members[region] for region in range(len(members))]
    if is_learned:
        prior = np.bincount(regions[homes]) / len(homes)
        best = [towns[its][_most_central(points[its], people[its])] for its in groups]
        region_towns = gazetteer.ids[best]
    else:
        prior, region_towns = mixture.weights, gazetteer.nearest(mixture.centres)
    spots = np.array([_spots(points[its], people[its]) for its in groups])
    spot_towns = gazetteer.nearest(spots[spots[..., 4] > 0, :3])
    return Area(
        points=mixture.centres,
        towns=region_towns.astype(np.int32),
        prior=prior,
        spots=spots.astype(np.float32),
        answers=np.union1d(region_towns, spot_towns).astype(np.int32),
        town_regions=np.where(is_far, OUTSIDE, regions).astype(np.int16),
    )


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
