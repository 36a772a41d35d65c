"""From a user's distribution to one town, the chances that it is right, and a radius."""

from typing import Any

import numpy as np

from hometown.arrays import Array, any_int
from hometown.geo.distance import EARTH_RADIUS_KM, NEAR_KM, SAME_TOWN_KM
from hometown.kernels import inner_kernel, kernel
from hometown.methods.claims.meanings import Witness
from hometown.methods.claims.posterior import MOST_TOWNS, Terms, Weighing, mass_in, weigh
from hometown.methods.claims.zones import Zones
from hometown.places.names import Level

RADIUS_SHARE = 0.8
NEAR, SAME_TOWN, SAME_STATE, SAME_COUNTRY = range(4)
"""The columns of an answer's chances."""

# Tuned on the labelled users of `world` and `geotext`.
_SAME_TOWN_WORTH, _VERY_TOWN_WORTH = np.float32(0.25), 0.25
"""What an answer gains for being within 25 km, and the very town, beside 1 for being near."""
_PLAIN_TOWN, _PLAIN_TOWN_WORTH = 0.15 * (1 << 24), 4.0
"""A town that a user has stated gains this for its chance past that, to beat any midpoint."""
_CANDIDATES, _LEAST_OF_LIKELIEST = 16, 0.03
_LEAST_TO_COUNT, _LEAST_TO_SWAY = 3e-5, 4e-4

_NEAR = np.float32((EARTH_RADIUS_KM / NEAR_KM) ** 2)
_SAME_TOWN = np.float32((EARTH_RADIUS_KM / SAME_TOWN_KM) ** 2)
_TOWN_SCATTER = np.float32((4.0 / EARTH_RADIUS_KM) ** 2)
_WHOLE = np.float32(1 << 24)
"""Chances are summed as whole numbers, which lets the compiler add many at once."""
_X, _Y, _Z, _SCATTER, _CHANCE = range(5)
_BAND_SHIFT, _FIRST_BAND, _BANDS = 20, 103 << 3, 27 << 3
"""The top bits of a squared chord number bands of distance, each 4% wider, from 1.6 km."""
_ONE = np.float32(1)


@inner_kernel
def _is_near(squared_chord: np.float32) -> np.float32:
    """A soft step, since a zone's homes are known only roughly."""
    far = squared_chord * _NEAR
    for _ in range(3):
        far = far * far
    return _ONE / (_ONE + far)


@inner_kernel
def _is_same_town(squared_chord: np.float32) -> np.float32:
    far = squared_chord * _SAME_TOWN
    return _ONE / (_ONE + far * far)


def closeness(squared_chords: Array) -> Array:
    """What an answer is worth at each distance from home."""
    near, same = (f.py_func(squared_chords) for f in (_is_near, _is_same_town))  # type: ignore[attr-defined]
    worth: Array = near + _SAME_TOWN_WORTH * same
    return worth


@kernel
def choose(zones: Zones, terms: Terms, room: Weighing, towns: Array) -> tuple[Array, Array]:
    """Fill in each user's town where it is -1. Gives their chances, and squared radii as chords."""
    size = len(zones.prior)
    chances, radii = np.zeros((len(towns), 4)), np.zeros(len(towns), np.float32)
    homes = np.zeros((5, 2 * size + MOST_TOWNS), np.float32)
    home_towns, squared = np.zeros(homes.shape[1], np.int64), np.zeros(homes.shape[1], np.float32)
    best, bands = np.zeros(_CANDIDATES, np.int64), np.zeros(_BANDS)
    squared_bits, radius_bits = squared.view(np.int32), radii.view(np.int32)
    for user in range(len(towns)):
        listed, heard, total = weigh(zones, terms, user, room)
        likely, count = _list_homes(zones, room, listed, total, homes, home_towns)
        if towns[user] < 0:
            stated = listed if heard & ~(1 << Witness.POSTS.value) else 0
            towns[user] = _best_town(zones, homes, home_towns, stated, likely, best, squared)
        town, weights = towns[user], homes[_CHANCE]

        _measure(homes, zones.town_points[town], squared[:count])
        near = same = np.int32(0)
        for i in range(count):
            near = np.int32(near + np.int32(weights[i] * _is_near(squared[i])))
            same = np.int32(same + np.int32(weights[i] * _is_same_town(squared[i])))
        chances[user, NEAR], chances[user, SAME_TOWN] = near / _WHOLE, same / _WHOLE
        for level, column in ((Level.COUNTRY.value, SAME_COUNTRY), (Level.STATE.value, SAME_STATE)):
            area = zones.within[town, level]
            mass = mass_in(zones, area, room.masses) if area >= 0 else 0.0
            for i in range(listed):
                mass += room.masses[size + i] * (zones.within[room.towns[i], level] == area)
            chances[user, column] = mass / total if area >= 0 else chances[user, SAME_COUNTRY]
        radius_bits[user] = _radius_bits(squared_bits[:count], weights, bands)
    return chances, radii


@inner_kernel
def _list_homes(
    zones: Zones, room: Weighing, listed: int, total: float, homes: Array, towns: Array
) -> tuple[int, int]:
    """List towns, and what else each zone holds as town -1. The likely ones come first."""
    size, scale = len(zones.prior), _WHOLE / total
    count = any_int(0)
    for i in range(listed):
        town = room.towns[i]
        zone = zones.town_zones[town]
        mass = (
            room.masses[size + i] + room.masses[zone] * zones.town_prior[town] / zones.prior[zone]
        )
        count = _put(
            homes, towns, count, zones.town_points[town], _TOWN_SCATTER, mass * scale, town
        )
    likely, high, low = count, np.inf, _LEAST_TO_SWAY * total
    for is_first in (True, False):
        for zone in range(size):
            if low < room.masses[zone] <= high:
                seat, rest = zones.seats[zone], zones.rests[zone]
                each = room.masses[zone] * scale / zones.prior[zone]
                left, is_listed = zones.prior[zone] - zones.town_prior[seat], False
                for town in room.towns[:listed]:
                    is_listed |= town == seat
                    if zones.town_zones[town] == zone and town != seat:
                        left -= zones.town_prior[town]
                if not is_listed:
                    point, mass = zones.town_points[seat], each * zones.town_prior[seat]
                    count = _put(homes, towns, count, point, _TOWN_SCATTER, mass, seat)
                count = _put(homes, towns, count, rest, rest[3], each * left, any_int(-1))
        likely = count if is_first else likely
        high, low = low, _LEAST_TO_COUNT * total
    return int(likely if likely else count), int(count)


@inner_kernel
def _put(
    homes: Array, towns: Array, at: int, point: Array, scatter: Any, chance: float, town: int
) -> int:
    homes[_X, at], homes[_Y, at], homes[_Z, at] = point[0], point[1], point[2]
    homes[_SCATTER, at], homes[_CHANCE, at], towns[at] = scatter, chance, town
    return at + 1


@inner_kernel
def _best_town(
    zones: Zones, homes: Array, towns: Array, stated: int, count: int, best: Array, squared: Array
) -> int:
    """Of the likeliest few towns, the one that is worth most. The first `stated` were stated."""
    weights, found = homes[_CHANCE], 0
    for i in range(count):
        if towns[i] >= 0 and (found < len(best) or weights[i] > weights[best[-1]]):
            at, found = min(found, len(best) - 1), min(found + 1, len(best))
            while at and weights[best[at - 1]] < weights[i]:
                best[at], at = best[at - 1], at - 1
            best[at] = i
    town, most = towns[best[0]], 0.0
    for candidate in best[:found]:
        if weights[candidate] < _LEAST_OF_LIKELIEST * weights[best[0]]:
            break
        _measure(homes, zones.town_points[towns[candidate]], squared[:count])
        worth = np.int32(0)
        for i in range(count):
            close = _is_near(squared[i]) + _SAME_TOWN_WORTH * _is_same_town(squared[i])
            worth = np.int32(worth + np.int32(weights[i] * close))
        plain = max(weights[candidate] - _PLAIN_TOWN, 0) * (candidate < stated)
        total = worth + _VERY_TOWN_WORTH * weights[candidate] + _PLAIN_TOWN_WORTH * plain
        if total > most:
            town, most = towns[candidate], total
    return int(town)


@inner_kernel
def _measure(homes: Array, point: Array, squared: Array) -> None:
    xs, ys, zs, scatter = homes[_X], homes[_Y], homes[_Z], homes[_SCATTER]
    x, y, z = point[0], point[1], point[2]
    for i in range(len(squared)):
        dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
        squared[i] = dx * dx + dy * dy + dz * dz + scatter[i]


@inner_kernel
def _radius_bits(squared_bits: Array, weights: Array, bands: Array) -> int:
    """The bits of the squared chord that holds `RADIUS_SHARE` of the homes."""
    for band in range(_BANDS):
        bands[band] = 0
    for i in range(len(squared_bits)):
        bands[min(max((squared_bits[i] >> _BAND_SHIFT) - _FIRST_BAND, 0), _BANDS - 1)] += weights[i]
    held, band = 0.0, 0
    while band < _BANDS and held < RADIUS_SHARE * _WHOLE:
        held, band = held + bands[band], band + 1
    return (band + _FIRST_BAND) << _BAND_SHIFT
