"""Published methods that place a user among their friends' homes.

Homes are rows of unit vectors, NaN where unknown, and ties are a symmetric CSR matrix.
"""

from typing import Any

import numpy as np

from hometown.arrays import Array, kernel
from hometown.geo.distance import EARTH_RADIUS_KM

_FRIENDSHIP_EXPONENT = 1.05
_STRANGERS_SAMPLED = 2000


def medoid_of_friends(ties: Any, homes: Array) -> Array:
    return jurgens(ties, homes, rounds=1)


def jurgens(ties: Any, homes: Array, rounds: int) -> Array:
    """Spatial label propagation (Jurgens, ICWSM 2013): medoids of known and inferred homes."""
    points, unknown = homes, np.flatnonzero(np.isnan(homes[:, 0]))
    for _ in range(rounds):
        points = _choose(ties.indptr, ties.indices, unknown, points, np.zeros(len(homes)), 0.0)
    return points


def backstrom(ties: Any, homes: Array, offset_km: float, *, with_strangers: bool) -> Array:
    """The likeliest friend's home, if friendship falls as a power of distance.

    After Backstrom, Sun and Marlow, WWW 2010. The strangers' term charges a place for the people
    near it who are not friends.
    """
    charge = np.zeros(len(homes))
    if with_strangers:
        known = np.flatnonzero(~np.isnan(homes[:, 0]))
        sample = homes[np.random.default_rng(0).choice(known, _STRANGERS_SAMPLED)]
        for block in np.array_split(known, len(known) // 1000 + 1):
            distance_km = EARTH_RADIUS_KM * np.sqrt(np.maximum(2 - 2 * homes[block] @ sample.T, 0))
            charge[block] = ((offset_km + distance_km) ** -_FRIENDSHIP_EXPONENT).sum(axis=1)
        # The law is scaled to give as many friendships as there are.
        charge *= ties[known][:, known].sum() / charge.sum()
    unknown = np.flatnonzero(np.isnan(homes[:, 0]))
    return _choose(ties.indptr, ties.indices, unknown, homes, charge, offset_km)


@kernel
def _choose(
    bounds: Array, friends: Array, users: Array, homes: Array, charge: Array, offset_km: float
) -> Array:
    """Move each user to the friend with the least total distance, or given an offset, its log."""
    points = homes.copy()
    for user in users:
        least = np.inf
        for place in friends[bounds[user] : bounds[user + 1]]:
            if np.isnan(homes[place, 0]):
                continue
            cost = charge[place]
            for tie in range(bounds[user], bounds[user + 1]):
                square = 0.0
                for axis in range(3):
                    square += (homes[place, axis] - homes[friends[tie], axis]) ** 2
                km = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(square) / 2)
                if not np.isnan(km):
                    cost += _FRIENDSHIP_EXPONENT * np.log(offset_km + km) if offset_km else km
            if cost < least:
                least, points[user] = cost, homes[place]
    return points
