"""Which of GeoNames's places may be answers, and which town each of the others belongs to.

The data does not mark districts, and it lists some hamlets, such as seats of government.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from hometown.arrays import Array, group_by
from hometown.geo.distance import EARTH_RADIUS_KM, arc_km, unit_vectors

_FEWEST_PEOPLE = 5000
_FEWEST_REMOTE_PEOPLE, _REMOTE_KM = 1000, 100.0
"""A smaller town may be an answer only if it is this far from all larger ones."""
_SMALLEST_CITY_WITH_DISTRICTS = 100_000
_LARGEST_DISTRICT_SHARE = 1 / 3
_CORE_PEOPLE_PER_KM2 = 12_000
"""A city's core is the disc that would hold its people so densely packed."""
_CITY_AREA_CORES, _MOST_DISTRICTS = 2.2, 500
"""A city fills its country, its state or a county of its name, if that ends within these cores."""
_NEIGHBOURS = 5
_BORDERS_KM = {"county_id": 5.0, "state_id": 15.0, "country": 60.0}
"""Crossing a border counts as going this much further."""
_NEW_YORK_CITY, _BOROUGHS = 5128581, ("36005", "36047", "36061", "36081", "36085")


def city_rows(towns: pl.DataFrame) -> Array:
    """For each row, itself or, for a district or a hamlet, the row of its town."""
    points = unit_vectors(towns["latitude"].to_numpy(), towns["longitude"].to_numpy())
    city = _cities_of_districts(towns, points)
    return city[_towns_of_hamlets(towns, points)]


def _cities_of_districts(towns: pl.DataFrame, points: Array) -> Array:
    from scipy.spatial import KDTree

    population = towns["population"].to_numpy()
    country = towns["country"].rank("dense").to_numpy()
    state = towns.select(pl.struct("country", "state").rank("dense")).to_numpy().ravel()
    county, names, counties = towns["county_id"].to_numpy(), towns["place"], towns["county"]
    members = [_members(area) for area in (country, state, county)]
    large = np.flatnonzero(population >= _SMALLEST_CITY_WITH_DISTRICTS)
    large = large[np.argsort(population[large], kind="stable")]
    cores_km = np.sqrt(population[large] / (np.pi * _CORE_PEOPLE_PER_KM2))
    cores = KDTree(points).query_ball_point(points[large], cores_km / EARTH_RADIUS_KM)

    city = np.arange(len(towns))
    # The largest city comes last, and so has the last word.
    for row, core, core_km in zip(large.tolist(), cores, cores_km, strict=True):
        inside = [other for other in core if state[other] == state[row]]
        for area in members[: 3 if names[row] in counties[row] else 2]:
            its = area(row)
            if len(its) > _MOST_DISTRICTS:
                continue
            if arc_km(points[its], points[row]).max() <= _CITY_AREA_CORES * core_km:
                inside += its.tolist()
        for other in inside:
            is_small = population[other] <= _LARGEST_DISTRICT_SHARE * population[row]
            if is_small or (names[row] in names[other] and population[other] < population[row]):
                city[other] = row
    new_york = (towns["geonames_id"] == _NEW_YORK_CITY).to_numpy().argmax()
    city[towns["county_code"].is_in(_BOROUGHS).to_numpy()] = new_york
    while (city[city] != city).any():  # A borough's districts belong to the borough's city.
        city = city[city]
    return city


def _members(area: Array) -> Callable[[int], Array]:
    """Gives the rows that share an area with a row."""
    areas, rows = group_by(area)
    return lambda row: rows[areas.searchsorted(area[row])]


def _towns_of_hamlets(towns: pl.DataFrame, points: Array) -> Array:
    from scipy.spatial import KDTree

    population = towns["population"].to_numpy()
    is_town = population >= _FEWEST_PEOPLE
    gaps_km = KDTree(points[is_town]).query(points)[0] * EARTH_RADIUS_KM
    is_town |= (population >= _FEWEST_REMOTE_PEOPLE) & (gaps_km > _REMOTE_KM)
    rows = np.flatnonzero(is_town)
    town = np.arange(len(towns))
    town[~is_town] = rows[nearest_alike(towns.filter(~is_town), towns[rows])]
    return town


def nearest_alike(places: pl.DataFrame, towns: pl.DataFrame) -> Array:
    """For each place, the row of a town nearby, if possible in its own county, state or country."""
    from scipy.spatial import KDTree

    here, there = (unit_vectors(t["latitude"], t["longitude"]) for t in (places, towns))
    chords, rows = KDTree(there).query(here, _NEIGHBOURS)
    costs_km = chords * EARTH_RADIUS_KM
    for column, border_km in _BORDERS_KM.items():
        codes = pl.concat([places[column], towns[column]]).rank("dense").to_numpy()
        costs_km += border_km * (codes[: len(places), None] != codes[len(places) :][rows])
    nearest: Array = rows[np.arange(len(rows)), costs_km.argmin(1)]
    return nearest
