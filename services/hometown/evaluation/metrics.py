"""The figures of an evaluation. Every test user counts, and none can be told from the result."""

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.geo.distance import NEAR_KM, arc_km, unit_vectors

FORMAT_VERSION = 1
DISTANCES_KM = (1.0, 2.0, 5.0, 10.0, 25.0, 50.0, 100.0, NEAR_KM, 250.0, 500.0, 1e3, 2e3, 5e3)
PERCENTILES = (10, 25, 50, 75, 90)
RELIABILITY_BINS = 10
LEAST_USERS_A_TOWN = 10
_TRADE_OFF_POINTS = 50


class AtDistance(msgspec.Struct, frozen=True):
    km: float
    accuracy: float
    """The share of all test users who were placed this close to home."""


class TradeOff(msgspec.Struct, frozen=True):
    """What is left if answers below a confidence are dropped."""

    min_confidence: float
    coverage: float
    precision: float


class ReliabilityBin(msgspec.Struct, frozen=True):
    low: float
    high: float
    users: int
    confidence: float
    """The mean in the bin, to set against `accuracy`."""
    accuracy: float


class AtTime(msgspec.Struct, frozen=True):
    """The answers as they stood once the posts up to a time had been read."""

    time_ms: int
    posts: int
    coverage: float
    accuracy: float
    median_km: float | None


class TownScore(msgspec.Struct, frozen=True):
    """The test users who were placed in a town, and the share of them who live near it."""

    geonames_id: int
    place: str
    state: str
    country: str
    latitude: float
    longitude: float
    users: int
    accuracy: float


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """An answer is right within 161 km. Shares run from 0 to 1; None means nobody was answered."""

    version: int = FORMAT_VERSION
    design: str
    """How test users were chosen, in words."""
    users: int
    answered: int
    accuracy: float
    """Right answers over all test users."""
    precision: float | None
    """Right answers over answers."""
    coverage: float
    f_measure: float
    """The harmonic mean of precision and coverage, as in the thesis."""
    mean_km: float | None
    """Over answers."""
    median_km: float | None
    """Over all test users, no answer being the worst error; None if half have none."""
    percentile_km: dict[int, float]
    """Over answers."""
    calibration_error: float | None
    confident_quarter_accuracy: float | None
    radius_coverage: float | None
    """The share of answers whose `radius_km` holds the home. It should be 0.8."""
    by_distance: list[AtDistance]
    trade_off: list[TradeOff]
    """From the most confident answers to all of them."""
    reliability: list[ReliabilityBin]
    """Only bins that hold an answer."""
    over_time: list[AtTime]
    """Empty without posts."""
    towns: list[TownScore]
    """Largest first. Towns with fewer than ten users are left out."""


def errors_km(points: Array, homes: Array) -> Array:
    """Distances between rows of degrees; infinite where a point is NaN."""
    distance = arc_km(unit_vectors(*points.T), unit_vectors(*homes.T))
    return np.where(np.isnan(distance), np.inf, distance)


def median_km(error_km: Array) -> float | None:
    median = float(np.median(error_km))
    return median if np.isfinite(median) else None


def calibration_error(confidence: Array, is_right: Array) -> float:
    """The mean gap between confidence and the share right, in equal bins weighted by size."""
    bins = _reliability(confidence, is_right)
    return sum(abs(each.confidence - each.accuracy) * each.users for each in bins) / len(is_right)


def summarise(answers: pl.DataFrame, design: str, over_time: list[AtTime]) -> Evaluation:
    """From one row a test user: the columns of an answer, and `error_km`, infinite for none."""
    error_km = answers["error_km"].to_numpy()
    given = answers.filter(pl.col("error_km").is_finite()).sort(
        "confidence", "user_id", descending=[True, False]
    )
    given_km = given["error_km"].to_numpy()
    confidence, is_right = given["confidence"].cast(pl.Float64).to_numpy(), given_km <= NEAR_KM
    coverage, precision = len(given) / len(answers), _mean(is_right)
    reliability = _reliability(confidence, is_right)
    return Evaluation(
        design=design,
        users=len(answers),
        answered=len(given),
        accuracy=float(np.mean(error_km <= NEAR_KM)),
        precision=precision,
        coverage=coverage,
        f_measure=2 * precision * coverage / (precision + coverage) if precision else 0.0,
        mean_km=_mean(given_km),
        median_km=median_km(error_km),
        percentile_km={p: float(np.percentile(given_km, p)) for p in PERCENTILES if len(given)},
        calibration_error=calibration_error(confidence, is_right) if len(given) else None,
        confident_quarter_accuracy=_mean(is_right[: -(-len(answers) // 4)]),
        radius_coverage=_mean(given_km <= given["radius_km"].to_numpy()),
        by_distance=[AtDistance(km, float(np.mean(error_km <= km))) for km in DISTANCES_KM],
        trade_off=_trade_off(confidence, is_right, len(answers)),
        reliability=reliability,
        over_time=over_time,
        towns=_towns(given),
    )


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None


def _trade_off(descending: Array, is_right: Array, users: int) -> list[TradeOff]:
    step = max(1, -(-len(descending) // _TRADE_OFF_POINTS))
    thresholds = np.unique(descending[::-1][::step])[::-1]
    kept = np.searchsorted(-descending, -thresholds, "right")
    return [
        TradeOff(float(threshold), int(count) / users, float(is_right[:count].mean()))
        for threshold, count in zip(thresholds, kept, strict=True)
    ]


def _reliability(confidence: Array, is_right: Array) -> list[ReliabilityBin]:
    bins = np.minimum((confidence * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1)
    return [
        ReliabilityBin(
            low=i / RELIABILITY_BINS,
            high=(i + 1) / RELIABILITY_BINS,
            users=int(np.sum(bins == i)),
            confidence=float(confidence[bins == i].mean()),
            accuracy=float(is_right[bins == i].mean()),
        )
        for i in np.unique(bins).tolist()
    ]


def _towns(given: pl.DataFrame) -> list[TownScore]:
    towns = (
        given.group_by("geonames_id", "place", "state", "country", "latitude", "longitude")
        .agg(users=pl.len(), accuracy=(pl.col("error_km") <= NEAR_KM).mean())
        .filter(pl.col("users") >= LEAST_USERS_A_TOWN)
        .sort("users", "geonames_id", descending=[True, False])
    )
    return [TownScore(**town) for town in towns.iter_rows(named=True)]
