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
from hometown.geo.distance import unit_vectors

NO_TOWN = 0
"""Stands where a GeoNames id would, for a post or user without a place."""


class Gazetteer:
    """A table of `geonames_id, place, latitude, longitude, population` and the answers' areas.

    Only a row whose `city_id` is its own id is ever an answer.
    """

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
        nearest: Array = self.ids[self.city_rows[self._tree.query(points)[1]]]
        return nearest

    def rows_nearest(self, other: "Gazetteer") -> Array:
        """For each town of another gazetteer: its row here, or that of the closest."""
        rows = self.positions(other.ids)
        if (is_missing := rows < 0).any():
            rows[is_missing] = self._tree.query(other.points[is_missing])[1]
        return rows

    @cached_property
    def city_rows(self) -> Array:
        """For each row, itself or, for a district or hamlet, the town that answers for it."""
        return self.positions(self.towns["city_id"].to_numpy()).astype(np.int64)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, balanced_tree=False)


@cache
def world() -> Gazetteer:
    """Every town of at least 5,000 people, and some districts and smaller seats."""
    code = "geo/geonames.py", "geo/cities.py"
    data = cached("towns", _build_towns, code=code, packages=geonames.PACKAGES)
    return Gazetteer(pl.read_parquet(data))


def _build_towns() -> bytes:
    towns, file = geonames.read_towns(), io.BytesIO()
    towns.with_columns(city_id=towns["geonames_id"][city_rows(towns)]).write_parquet(file)
    return file.getvalue()
