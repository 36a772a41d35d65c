"""Who lives where, and who follows whom. Users and towns are numbered from 0."""

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged, bounds_of
from hometown.geo.distance import arc_km, unit_vectors
from hometown.geo.gazetteer import world
from hometown.text.hashing import hash_bytes

_USERS_PER_TOWN = 80
_FEWEST_TOWNS, _MOST_TOWNS = 8, 1000
_TOWNS_APART_KM = 30.0
_LANDMARKS_PER_TOWN = 3
# The rest of a user's ties go to strangers anywhere.
_NEIGHBOUR_SHARE, _LANDMARK_SHARE, _CELEBRITY_SHARE = 0.4, 0.15, 0.25


class Population:
    """Users spread over the largest towns of the United States."""

    def __init__(self, users: int, follows_per_user: int, random: np.random.Generator) -> None:
        wanted_towns = np.clip(users // _USERS_PER_TOWN, _FEWEST_TOWNS, _MOST_TOWNS)
        self.towns = _largest_towns(min(int(wanted_towns), users))
        pull = self.towns["population"].to_numpy() ** 0.7
        self.town = random.choice(len(pull), users, p=pull / pull.sum())
        self.town[: len(pull)] = np.arange(len(pull))  # No town is empty.
        self.residents = Ragged(
            np.argsort(self.town, kind="stable"), bounds_of(np.bincount(self.town))
        )
        self.follows = _skewed(follows_per_user, 0.8, users, random)
        self._by_activity = np.repeat(np.arange(users), _skewed(5, 1.2, users, random))
        self._salt = random.integers(1 << 62)

    def authors(self, count: int, random: np.random.Generator) -> Array:
        """Users drawn as often as they post."""
        return self._by_activity[random.integers(len(self._by_activity), size=count)]

    def followee(self, user: Array, slot: Array, town: Array) -> Array:
        """The account in each user's numbered tie, were they to live in the given town.

        A hash stands in for stored edges, so that a graph of any size takes no memory.
        """
        ties = ((user << 24) + slot) ^ self._salt
        hashes = hash_bytes(Ragged(ties.view(np.uint8), np.arange(len(ties) + 1) * ties.itemsize))
        kind, draw = (hashes.view(np.uint32).reshape(-1, 2) / 2**32).T
        circle = self.residents.lengths[town]
        circle = np.where(kind < _LANDMARK_SHARE, np.minimum(circle, _LANDMARKS_PER_TOWN), circle)
        local = self.residents.values[self.residents.bounds[town] + (draw * circle).astype(int)]
        users = len(self.town)
        # Celebrities count down from the last user, because landmarks count up from the first.
        distant = np.where(
            kind > 1 - _CELEBRITY_SHARE, users - 1 - zipf_ranks(draw, users), draw * users
        )
        return np.where(kind < _LANDMARK_SHARE + _NEIGHBOUR_SHARE, local, distant.astype(int))


def zipf_ranks(uniform: Array, size: int) -> Array:
    """Turn draws from [0, 1) into ranks from 0, each about as likely as 1 / rank."""
    ranks: Array = np.exp(uniform * float(np.log(size + 1))).astype(np.int32).clip(1, size) - 1
    return ranks


def _skewed(mean: int, sigma: float, count: int, random: np.random.Generator) -> Array:
    draws = random.lognormal(np.log(mean) - sigma**2 / 2, sigma, count)
    return np.maximum(draws.round(), 1).astype(np.int64)


def _largest_towns(count: int) -> pl.DataFrame:
    """Boroughs and suburbs are passed over, so that each town is a place of its own."""
    towns = world().towns.filter(country="US").sort("population", "geonames_id", descending=True)
    points = unit_vectors(towns["latitude"].to_numpy(), towns["longitude"].to_numpy())
    free = np.ones(len(towns), bool)
    chosen: list[int] = []
    while len(chosen) < count and free.any():
        chosen.append(int(free.argmax()))
        free &= arc_km(points, points[chosen[-1]]) > _TOWNS_APART_KM
    return towns[chosen]
