"""A user's distribution over zones and towns, and how it would change with the ranker's scores.

The prior is multiplied by what B, the ties and the language say, and by one factor for each
witness. That factor is 1 plus a term for each of the witness's meanings: the odds that it is home,
spread over the place and its surroundings, over their prior. A town that a claim or a tie points
to stands beside its zone, and holds only what the zone does not.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, any_int
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.kernels import inner_kernel, kernel
from hometown.methods.claims.meanings import Witness
from hometown.methods.claims.zones import Zones
from hometown.places.names import Level

MOST_TOWNS = 256
_WITNESSES = len(Witness)
_CLOSE = np.float32((EARTH_RADIUS_KM / 20.0) ** 2)
_AROUND = np.float32((EARTH_RADIUS_KM / 120.0) ** 2)
_IN_ANCHOR_TOWN = np.float32(0.75)
"""The part of an anchor's mass that lies in that very town, and not elsewhere in its zone."""
_ONE = np.float32(1)


class Reach(IntEnum):
    """Where home is, if a claim is true."""

    TOWN = 0
    """In the town itself, or the area's main town."""
    CLOSE = 1
    AROUND = 2
    AREA = 3
    """Anywhere in the area, or in the town's state."""
    COUNTRY = 4


class Terms(NamedTuple):
    """All that bears on a batch of users."""

    region_lifts: Array
    """float32 (users, regions + 1): how many times likelier than the prior B makes each."""
    country_lifts: Array
    """The same for languages, shape (users, countries)."""
    anchors: Array
    anchor_shares: Array
    """The mass that ties put on each anchor town, beside a prior that sums to 1."""
    bounds: Array
    witnesses: Array
    places: Array
    odds: Array
    """float32 (meanings, reaches)."""


class Weighing(NamedTuple):
    """Room for one user's distribution. Each array has the zones, and then `towns`."""

    towns: Array
    bases: Array
    """The mass before claims."""
    factors: Array
    """By witness. A town's is what it has over its zone's."""
    masses: Array
    closeness: Array


def make_room(zones: Zones) -> Weighing:
    size = len(zones.prior) + MOST_TOWNS
    bases, masses = np.zeros((2, size), np.float32)
    factors, closeness = np.zeros((_WITNESSES, size), np.float32), np.zeros((size, 2), np.float32)
    return Weighing(np.zeros(MOST_TOWNS, np.int64), bases, factors, masses, closeness)


@inner_kernel
def weigh(zones: Zones, terms: Terms, user: int, room: Weighing) -> tuple[int, int, float]:
    """Fill the room. Gives the number of towns, a bit for each witness, and the total mass."""
    size, count, heard = len(zones.prior), any_int(0), 0
    bases, factors, masses = room.bases, room.factors, room.masses
    by_region, by_country = terms.region_lifts[user], terms.country_lifts[user]
    for zone in range(size):
        lift = by_region[zones.regions[zone]] * by_country[zones.countries[zone]]
        bases[zone] = masses[zone] = zones.prior[zone] * lift
    for i in range(terms.anchors.shape[1]):
        if terms.anchor_shares[user, i] > 0:
            town = terms.anchors[user, i]
            at, count = _list_town(room, size, count, town)
            zone = zones.town_zones[town]
            mass = terms.anchor_shares[user, i] * by_country[zones.countries[zone]]
            bases[at] += mass * _IN_ANCHOR_TOWN
            bases[zone] = masses[zone] = bases[zone] + mass * (_ONE - _IN_ANCHOR_TOWN)

    for meaning in range(terms.bounds[user], terms.bounds[user + 1]):
        witness, place = terms.witnesses[meaning], terms.places[meaning]
        if not heard >> witness & 1:
            heard |= 1 << witness
            row = factors[witness]
            for zone in range(size):
                row[zone] = 1
        town, odds = zones.main_towns[place], terms.odds[meaning]
        at, count = _list_town(room, size, count, town)
        factors[witness, at] += odds[Reach.TOWN.value] / zones.town_prior[town]
        _spread(zones, place, odds, factors[witness], room.closeness)

    for witness in range(_WITNESSES):
        if heard >> witness & 1:
            row = factors[witness]
            for zone in range(size):
                masses[zone] *= row[zone]
    for i in range(count):
        zone, own = zones.town_zones[room.towns[i]], _base_in_zone(zones, room, room.towns[i])
        within, alone = _products(factors, heard, zone, size + i)
        masses[size + i] = own * (alone - within) + bases[size + i] * alone
    return int(count), heard, _sum(masses[: size + count])


@inner_kernel
def _sum(values: Array) -> float:
    """In four lanes, which the processor adds side by side, and always in the same order."""
    a = b = c = d = 0.0
    whole = len(values) // 4
    for i in range(whole):
        a, b = a + values[4 * i], b + values[4 * i + 1]
        c, d = c + values[4 * i + 2], d + values[4 * i + 3]
    for value in values[4 * whole :]:
        a += value
    return a + b + c + d


@inner_kernel
def _list_town(room: Weighing, size: int, count: int, town: int) -> tuple[int, int]:
    """A town's position, and the new number of towns."""
    for i in range(count):
        if room.towns[i] == town:
            return size + i, count
    count = min(count, MOST_TOWNS - 1)
    room.towns[count], room.bases[size + count] = town, 0
    for witness in range(_WITNESSES):
        room.factors[witness, size + count] = 0
    return size + count, count + 1


@inner_kernel
def _base_in_zone(zones: Zones, room: Weighing, town: int) -> float:
    zone = zones.town_zones[town]
    return float(room.bases[zone]) * float(zones.town_prior[town] / zones.prior[zone])


@inner_kernel
def _products(factors: Array, heard: int, zone: int, at: int) -> tuple[float, float]:
    """All the witnesses' factors for a zone, and for a town in it."""
    within, alone = 1.0, 1.0
    for witness in range(_WITNESSES):
        if heard >> witness & 1:
            within *= factors[witness, zone]
            alone *= factors[witness, zone] + factors[witness, at]
    return within, alone


@inner_kernel
def _spread(zones: Zones, place: int, odds: Array, factors: Array, closeness: Array) -> None:
    start, stop = _surroundings(zones, place, closeness)
    neighbours = zones.neighbours[start:stop]
    close, around = odds[Reach.CLOSE.value], odds[Reach.AROUND.value]
    for i in range(len(neighbours)):
        factors[neighbours[i]] += close * closeness[i, 0] + around * closeness[i, 1]
    for reach in (Reach.AREA.value, Reach.COUNTRY.value):
        area = _area_of(zones, place, reach)
        for run in range(zones.run_bounds[area], zones.run_bounds[area + 1]):
            amount = odds[reach] * zones.run_shares[run] / zones.place_prior[area]
            part = factors[zones.runs[run, 0] : zones.runs[run, 1]]
            for i in range(len(part)):
                part[i] += amount


@inner_kernel
def _area_of(zones: Zones, place: int, reach: int) -> int:
    is_town, state = place < len(zones.town_prior), zones.within[place, Level.STATE.value]
    if reach == Reach.COUNTRY or (is_town and state < 0):
        return int(zones.within[place, Level.COUNTRY.value])
    return int(state if is_town else place)


@inner_kernel
def _surroundings(zones: Zones, place: int, closeness: Array) -> tuple[int, int]:
    """The `neighbours` of a town or county, and each one's lift if home is close or around."""
    town = zones.main_towns[place]
    zone = zones.town_zones[town]
    start, stop = zones.neighbour_bounds[zone], zones.neighbour_bounds[zone + 1]
    neighbours = zones.neighbours[start:stop]
    if place >= len(zones.town_prior) and zones.within[place, Level.COUNTY.value] < 0:
        return start, start
    point = zones.town_points[town]
    x, y, z = point[0], point[1], point[2]
    all_close = all_around = np.float32(0)
    for i in range(len(neighbours)):
        spot = zones.spots[neighbours[i]]
        squared = (spot[0] - x) ** 2 + (spot[1] - y) ** 2 + (spot[2] - z) ** 2 + spot[3]
        close, around = _ONE / (_ONE + squared * _CLOSE), _ONE / (_ONE + squared * _AROUND)
        closeness[i, 0], closeness[i, 1] = close * close, around * around
        all_close += closeness[i, 0] * zones.prior[neighbours[i]]
        all_around += closeness[i, 1] * zones.prior[neighbours[i]]
    for i in range(len(neighbours)):
        closeness[i, 0] *= _ONE / all_close
        closeness[i, 1] *= _ONE / all_around
    return start, stop


@inner_kernel
def mass_in(zones: Zones, area: int, values: Array) -> float:
    """The sum of the zones' values, each as far as it lies in an area."""
    total = 0.0
    for run in range(zones.run_bounds[area], zones.run_bounds[area + 1]):
        total += zones.run_shares[run] * _sum(values[zones.runs[run, 0] : zones.runs[run, 1]])
    return total


@kernel
def distributions(
    zones: Zones, terms: Terms, room: Weighing, least: float
) -> tuple[Array, Array, Array]:
    """A CSR matrix of users by the zones and then all towns, without chances under `least`."""
    size, users = len(zones.prior), len(terms.bounds) - 1
    chances, columns, bounds = [np.float32(0)], [np.int32(0)], np.zeros(users + 1, np.int64)
    for user in range(users):
        count, _, total = weigh(zones, terms, user, room)
        for at in range(size + count):
            if room.masses[at] > least * total:
                chances.append(np.float32(room.masses[at] / total))
                columns.append(np.int32(at if at < size else size + room.towns[at - size]))
        bounds[user + 1] = len(columns) - 1
    return np.array(chances)[1:], np.array(columns)[1:], bounds


@kernel
def gradients(
    zones: Zones, terms: Terms, room: Weighing, homes: Array
) -> tuple[Array, Array, Array]:
    """The log chance of each user's true town, and its slopes by the logs of odds and lifts."""
    size, users = len(zones.prior), len(homes)
    log_chances, by_odds = np.zeros(users), np.zeros(terms.odds.shape)
    by_lifts, slopes = np.zeros(terms.region_lifts.shape), np.zeros(room.factors.shape[1])
    for user in range(users):
        count, heard, total = weigh(zones, terms, user, room)
        home, listed = _list_town(room, size, count, homes[user])
        home_zone = zones.town_zones[homes[user]]
        base = _base_in_zone(zones, room, homes[user]) + room.bases[home]
        log_chances[user] = np.log(
            base * _products(room.factors, heard, home_zone, home)[1] / total
        )
        by_lifts[user, zones.regions[home_zone]] += 1
        for at in range(size + count):
            zone = at if at < size else zones.town_zones[room.towns[at - size]]
            by_lifts[user, zones.regions[zone]] -= room.masses[at] / total

        for meaning in range(terms.bounds[user], terms.bounds[user + 1]):
            witness, place = terms.witnesses[meaning], terms.places[meaning]
            if meaning == terms.bounds[user] or witness != terms.witnesses[meaning - 1]:
                _slopes_by_factors(zones, room, listed, heard, witness, total, home, slopes)
            town, slope = zones.main_towns[place], by_odds[meaning]
            at = _list_town(room, size, listed, town)[0]
            slope[Reach.TOWN.value] = slopes[at] / zones.town_prior[town]
            start, stop = _surroundings(zones, place, room.closeness)
            for i, zone in enumerate(zones.neighbours[start:stop]):
                slope[Reach.CLOSE.value] += slopes[zone] * room.closeness[i, 0]
                slope[Reach.AROUND.value] += slopes[zone] * room.closeness[i, 1]
            for reach in (Reach.AREA.value, Reach.COUNTRY.value):
                area = _area_of(zones, place, reach)
                slope[reach] = mass_in(zones, area, slopes) / zones.place_prior[area]
    return log_chances, by_odds * terms.odds, by_lifts


@inner_kernel
def _slopes_by_factors(
    zones: Zones,
    room: Weighing,
    count: int,
    heard: int,
    witness: int,
    total: float,
    home: int,
    slopes: Array,
) -> None:
    """How the log chance of the town at `home` changes with each of one witness's factors."""
    size, factors = len(zones.prior), room.factors[witness]
    for zone in range(size):
        slopes[zone] = -room.masses[zone] / (factors[zone] * total)
    for at in range(size, size + count):
        town = room.towns[at - size]
        zone, own = zones.town_zones[town], _base_in_zone(zones, room, town)
        within, alone = _products(room.factors, heard, zone, at)
        gain = (at == home) - (own + room.bases[at]) * alone / total
        slopes[at] = gain / (factors[zone] + factors[at])
        slopes[zone] += slopes[at] + own * within / (factors[zone] * total)
