"""From an estimate to rows that can be published: by area, with intervals, small areas pooled."""

from statistics import NormalDist

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.counting.areas import FEWEST_USERS, areas, one_hot
from hometown.counting.estimate import Estimate

COUNT_SCHEMA = pl.Schema(
    {"code": pl.String(), "name": pl.String(), "period": pl.Date()}
    | dict.fromkeys(["users", "users_low", "users_high", "posts"], pl.Int64())
    | dict.fromkeys(["all_users", "all_posts"], pl.Int64())
    | dict.fromkeys(["latitude", "longitude"], pl.Float64())
)
_AREAS_AT_ONCE = 64
_Z = NormalDist().inv_cdf(0.95)

# Tuned on halves of the labels of `geotext`, `disasters` and `world`, whole and thinned by place.
_BIAS = {"town": 0.7, "county": 0.35, "state": 0.2, "country": 0.35}
_STARTERS_BIAS = {"town": 1.0, "county": 0.7, "state": 0.45, "country": 1.5}
"""The standard deviation of the model's error in the log odds of an area, which all users share."""
_FEWEST_LABELS = 3
"""An area's few labels add an error of their own, which this bounds."""


def tabulate(estimate: Estimate, level: str) -> pl.DataFrame:
    """One row for each period and area with ten users on the topic, and one for all the rest."""
    table, of_town = areas(level).table, areas(level).of_town

    def by_area(name: str, groups: pl.DataFrame) -> Array:
        towns = sum((estimate.by_town(name, group) for group in groups["group"]), 0.0 * of_town)
        return np.bincount(of_town, towns, len(table))

    parts = [pl.DataFrame(schema=COUNT_SCHEMA)]
    doubts = _Doubts(estimate, level)
    for (period,), groups in estimate.groups.with_row_index("group").group_by("period"):
        matching = groups.filter("is_match")
        sums = {name: by_area(name, matching) for name in ("users", "inferred", "posts")}
        sums |= {"all_users": by_area("users", groups), "all_posts": by_area("all_posts", groups)}
        shown = 1 + np.flatnonzero(sums["users"][1:].round(6) >= FEWEST_USERS)
        rows = np.zeros(len(table), np.int64)
        rows[shown] = 1 + np.arange(len(shown))
        sums = {name: np.bincount(rows, values) for name, values in sums.items()}

        inferred = sums.pop("inferred")
        margin = np.exp(_Z * doubts.log_deviations(inferred, rows))
        known = sums["users"] - inferred
        sums["users_low"] = known + inferred / margin
        sums["users_high"] = known + np.minimum(inferred * margin, inferred.sum())
        figures = {name: np.rint(values) for name, values in sums.items()}
        part = table[np.r_[0, shown]].with_columns(period=pl.lit(period), **figures)
        parts.append(part.select(*COUNT_SCHEMA).cast(COUNT_SCHEMA))
    counts = pl.concat(parts).filter(pl.col("all_users") > 0)
    return counts.sort("period", pl.col("code").is_null(), -pl.col("users"), "code")


class _Doubts:
    """How far the number of unlabelled users in an area may be from the sum of their chances."""

    def __init__(self, estimate: Estimate, level: str) -> None:
        self._estimate, self._level = estimate, level
        of_town, count = areas(level).of_town, len(areas(level).table)
        self._to_areas = (estimate.spread @ one_hot(of_town, count)).tocsc()
        self._labels = np.bincount(of_town, estimate.prior * estimate.labels, count)
        self._unsure = np.full(count, np.nan)

    def log_deviations(self, inferred: Array, rows: Array) -> Array:
        """For each row of a period's table. `rows` is each area's, with the pooled ones in 0."""
        pooled = self._unsure_shares(self._to_areas @ (rows == 0)[:, None])
        shown = np.flatnonzero(rows)
        new = shown[np.isnan(self._unsure[shown])]
        for some in np.array_split(new, len(new) // _AREAS_AT_ONCE + 1):
            self._unsure[some] = self._unsure_shares(self._to_areas[:, some].toarray())
        # Each user is in the area or not, with variance p(1 - p). That is also the slope of their
        # chance by the log odds, through which the model's own error acts on all of them at once.
        slope = inferred * np.r_[pooled, self._unsure[shown]]
        if self._estimate.labels:
            labels = np.bincount(rows, self._labels)
            shared = _BIAS[self._level] ** 2 + 1 / (labels + _FEWEST_LABELS)
        else:
            shared = np.full(len(slope), _STARTERS_BIAS[self._level] ** 2)
        variance = slope + shared * slope**2
        deviations: Array = np.sqrt(np.log1p(variance / np.maximum(inferred, 1e-9) ** 2))
        return deviations

    def _unsure_shares(self, to_areas: Array) -> Array:
        """The sum of p(1 - p) over that of p, among the sampled users."""
        chances = self._estimate.sample @ to_areas
        shares: Array = 1 - (chances**2).sum(0) / np.maximum(chances.sum(0), 1e-9)
        return shares.clip(0, 1)
