"""Zones: a few thousand clusters of towns, small where users are many, that cover the world."""

from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, begins_run, bounds_of
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.kernels import kernel
from hometown.places.names import Level, names

# Set on the labelled users of `world`, to trade a little accuracy for speed.
_RADIUS_KM_AT_ONE_IN_10_000, _RADIUS_BOUNDS_KM = 36.0, (18.0, 300.0)
"""A town has a zone of its own unless a larger one is so near. This shrinks as its users grow."""
_SMALLEST_STATE = 3e-4
"""The zones of a state with this share of all users keep within its borders."""
NEIGHBOURS_KM = 250.0


class Zones(NamedTuple):
    """No zone crosses the border of a country or a region. They stand in the order of states."""

    town_prior: Array
    town_zones: Array
    town_points: Array
    within: Array
    """As in `Names`, like `main_towns`."""
    main_towns: Array
    prior: Array
    regions: Array
    """Zones outside the model's area have the number after its last region."""
    countries: Array
    seats: Array
    """The likeliest town of each zone."""
    spots: Array
    """Shape (zones, 4): the middle of its users, and the squared chord by which they scatter."""
    rests: Array
    """The same without the seat."""
    neighbour_bounds: Array
    neighbours: Array
    run_bounds: Array
    """For each place that is an area: its runs."""
    runs: Array
    """Shape (runs, 2): a start and a stop among the zones."""
    run_shares: Array
    """The part of those zones' users who live in the area."""
    place_prior: Array


def draw_zones(prior: Array, town_regions: Array, town_countries: Array) -> Zones:
    """From the prior, the region and the country of each of the gazetteer's rows."""
    table = names()
    points, within = table.points, table.within[: len(prior)]
    state = within[:, Level.STATE] + 1
    state = state * (np.bincount(state, prior)[state] >= _SMALLEST_STATE)
    group = (town_countries.astype(np.int64) << 32 | state.astype(np.int64) << 12) + town_regions
    towns = np.flatnonzero(prior)
    towns = towns[np.lexsort((-prior[towns], group[towns]))]
    radius_km = _RADIUS_KM_AT_ONE_IN_10_000 * (1e-4 / prior[towns]) ** (1 / 2)
    radius = (radius_km.clip(*_RADIUS_BOUNDS_KM) / EARTH_RADIUS_KM) ** 2
    zone, seats = _cluster(points[towns], begins_run(group[towns]), radius)

    zones, seats = np.zeros(len(prior), np.int32), towns[seats]
    zones[towns] = zone
    zone_prior, rest = np.bincount(zone, prior[towns]), prior.copy()
    rest[seats] *= 1e-6
    spots = _spots(points[towns], zone, prior[towns])
    neighbour_bounds, neighbours = _neighbours(np.ascontiguousarray(points[seats].T))
    run_bounds, runs, run_shares, area_prior = _footprints(within[towns], zone, prior[towns])
    area_prior[: len(prior)] = prior
    return Zones(
        town_prior=prior.astype(np.float32),
        town_zones=zones,
        town_points=points,
        within=table.within,
        main_towns=table.main_towns,
        prior=zone_prior.astype(np.float32),
        regions=town_regions[seats].astype(np.uint32),
        countries=town_countries[seats].astype(np.uint32),
        seats=seats,
        spots=spots,
        rests=_spots(points[towns], zone, rest[towns]),
        neighbour_bounds=neighbour_bounds,
        neighbours=neighbours,
        run_bounds=run_bounds,
        runs=runs,
        run_shares=run_shares,
        place_prior=area_prior.astype(np.float32),
    )


def _spots(points: Array, zone: Array, weights: Array) -> Array:
    weights = weights / np.bincount(zone, weights)[zone]
    middles = np.stack([np.bincount(zone, weights * axis) for axis in points.T], 1)
    gaps = np.linalg.norm(points - middles[zone], axis=1)
    return np.column_stack([middles, np.bincount(zone, weights * gaps) ** 2]).astype(np.float32)


def _footprints(within: Array, zone: Array, prior: Array) -> tuple[Array, Array, Array, Array]:
    """The last four fields of `Zones`, from each town's areas, zone and prior."""
    places, areas = len(names().ids), within[:, Level.COUNTY :].T.astype(np.int64)
    is_in = areas >= 0
    pairs, which = np.unique((areas << 32 | zone)[is_in], return_inverse=True)
    masses = np.bincount(which, np.broadcast_to(prior, areas.shape)[is_in])
    area, its_zone = pairs >> 32, pairs & 0xFFFFFFFF
    shares = (masses / np.bincount(zone, prior)[its_zone]).astype(np.float32)
    firsts = np.flatnonzero(begins_run(pairs - np.arange(len(pairs))) | begins_run(shares))
    starts = its_zone[firsts]
    runs = np.c_[starts, starts + np.diff(firsts, append=len(pairs))]
    bounds = bounds_of(np.bincount(area[firsts], minlength=places))
    return bounds, runs, shares[firsts], np.bincount(area, masses, places)


@kernel
def _cluster(points: Array, begins_group: Array, squared_radii: Array) -> tuple[Array, Array]:
    """Each town's zone, and the zones' seats. In each group the likeliest towns come first."""
    zones, seats = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64)
    count, first = 0, 0
    for has_all_seats in (False, True):
        for town in range(len(points)):
            if begins_group[town]:
                first = zones[town] if has_all_seats else count
            least, zone = 9.0, first
            while zone < count and (zone == first or not begins_group[seats[zone]]):
                squared = 0.0
                for axis in range(3):
                    squared += (points[town, axis] - points[seats[zone], axis]) ** 2
                if squared < least:
                    least, zones[town] = squared, zone
                zone += 1
            if least > squared_radii[town] and not has_all_seats:
                zones[town], seats[count], count = count, town, count + 1
    return zones, seats[:count]


@kernel
def _neighbours(axes: Array) -> tuple[Array, Array]:
    count = axes.shape[1]
    bounds, found = np.zeros(count + 1, np.int64), [np.uint32(0)]
    for zone in range(count):
        for other in range(count):
            squared = 0.0
            for axis in range(3):
                squared += (axes[axis, zone] - axes[axis, other]) ** 2
            if squared < (NEIGHBOURS_KM / EARTH_RADIUS_KM) ** 2:
                found.append(np.uint32(other))
        bounds[zone + 1] = len(found) - 1
    return bounds, np.array(found)[1:]
