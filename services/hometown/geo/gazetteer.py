"""The towns that answers are drawn from, after GeoNames."""

import io
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex
from hometown.cache import cached
from hometown.geo import geonames
from hometown.geo.cities import city_rows
from hometown.geo.distance import EARTH_RADIUS_KM, unit_vectors

NO_TOWN = 0
"""Stands where a GeoNames id would, for a post or user without a place."""

_CORE_PEOPLE_PER_KM2 = 12_000
_SMALLEST_CITY_WITH_DISTRICTS = 100_000


class Gazetteer:
    """A table of `geonames_id, place, state, country, latitude, longitude, population`."""

    def __init__(self, towns: pl.DataFrame) -> None:
        self.towns = towns
        self.ids = towns["geonames_id"].to_numpy()
        self.points = unit_vectors(towns["latitude"].to_numpy(), towns["longitude"].to_numpy())
        self._index = KeyIndex(self.ids)

    def positions(self, geonames_ids: Array) -> Array:
        """The row of each town in `towns` and `points`, or -1."""
        return self._index.find(geonames_ids)

    def nearest(self, points: Array) -> Array:
        """The GeoNames id of the town closest to each unit vector; of its city, if a district."""
        nearest: Array = self.city_ids[self._tree.query(points)[1]]
        return nearest

    @cached_property
    def city_ids(self) -> Array:
        """For each row, its own id or, for a district, that of its city.

        The data does not mark districts. One is taken to be any place in the core of a much larger
        one in the same state, the core being the disc that would hold its people densely packed.
        """
        population = self.towns["population"].to_numpy()
        state = self.towns.select(pl.struct("country", "state").rank("dense")).to_numpy().ravel()
        large = np.flatnonzero(population >= _SMALLEST_CITY_WITH_DISTRICTS)
        large = large[np.argsort(population[large], kind="stable")]
        core_km = np.sqrt(population[large] / (np.pi * _CORE_PEOPLE_PER_KM2))
        cores = self._tree.query_ball_point(self.points[large], core_km / EARTH_RADIUS_KM)
        city = np.arange(len(self.ids))
        for row, core in zip(large, cores, strict=True):  # The largest has the last word.
            for other in core:
                if state[other] == state[row] and 3 * population[other] <= population[row]:
                    city[other] = row
        while (city[city] != city).any():  # A borough's districts belong to the borough's city.
            city = city[city]
        city_ids: Array = self.ids[city]
        return city_ids

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, balanced_tree=False)


@cache
def world() -> Gazetteer:
    """Every town of at least 5,000 people."""
    code = "geo/geonames.py", "geo/cities.py"
    data = cached("towns", _build_towns, code=code, packages=geonames.PACKAGES)
    return Gazetteer(pl.read_parquet(data))


def _build_towns() -> bytes:
    towns, file = geonames.read_towns(), io.BytesIO()
    towns.with_columns(city_id=towns["geonames_id"][city_rows(towns)]).write_parquet(file)
    return file.getvalue()
