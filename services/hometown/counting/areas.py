"""The areas that people are counted by, with the codes that census tables use."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hometown.arrays import Array
from hometown.geo import geonames
from hometown.geo.gazetteer import world

LEVELS = ("town", "county", "state", "country")
FEWEST_USERS = 10
"""An area with fewer is pooled with the other small ones."""
POOLED = "other"


Sparse = Any
"""A `scipy.sparse` array."""


def one_hot(columns: Array, width: int) -> Sparse:
    rows = np.arange(len(columns))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(rows), width))


@dataclass(frozen=True)
class Areas:
    table: pl.DataFrame
    """`code`, `name`, and the `latitude` and `longitude` of its middle.

    The first row has no code, and stands for wherever the gazetteer knows no such area.
    """
    of_town: Array
    """For each of `world().towns`, its row in `table`."""


@cache
def areas(level: str) -> Areas:
    gazetteer = world()
    cities = gazetteer.positions(gazetteer.towns["city_id"].to_numpy())
    towns, points = gazetteer.towns[cities], gazetteer.points[cities]
    code, name = _code_and_name(level)
    rank = towns.select(code.rank("dense").fill_null(0)).to_series().to_numpy().astype(np.int64)
    # Each square degree weighs the same, so that a mark stands mid-state and not on its metropolis.
    cells = towns.select(pl.col("latitude", "longitude").round(), area=rank)
    share = 1 / cells.select(pl.len().over(cells.columns)).to_series().to_numpy()
    x, y, z = (np.bincount(rank, share * axis) for axis in points.T)
    named = towns.select(code=code, name=name).drop_nulls("code").unique("code", keep="first")
    nowhere = pl.DataFrame({"code": [None], "name": [POOLED]}, named.schema)
    table = pl.concat([nowhere, named.sort("code")]).with_columns(
        latitude=np.degrees(np.arctan2(z, np.hypot(x, y))).round(3),
        longitude=np.degrees(np.arctan2(y, x)).round(3),
    )
    return Areas(table, rank)


def _code_and_name(level: str) -> tuple[pl.Expr, pl.Expr]:
    """A state or a county that has no official code goes by its GeoNames id."""

    def code(official: str, geonames_id: str) -> pl.Expr:
        fallback = pl.when(pl.col(geonames_id) > 0).then(pl.col(geonames_id).cast(pl.String))
        return pl.when(pl.col(official) != "").then(official).otherwise(fallback)

    def in_full(name: str) -> pl.Expr:
        state = pl.col("state").replace("", None)
        return pl.concat_str(name, state, "country", separator=", ", ignore_nulls=True)

    match level:
        case "town":
            return pl.col("geonames_id").cast(pl.String), in_full("place")
        case "county":
            return code("county_code", "county_id"), in_full("county")
        case "state":
            us_name = pl.col("state").replace(geonames.read_us_states())
            name = pl.when(country="US").then(us_name).otherwise(pl.col("state").replace("", None))
            return code("state_code", "state_id"), name.fill_null(code("state_code", "state_id"))
        case _:
            names = {country["iso"]: country["name"] for country in geonames.read_countries()}
            return pl.col("country"), pl.col("country").replace(names)
