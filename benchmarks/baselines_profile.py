"""Carmen's look-up of profile locations (version 2), as it is published."""

import warnings
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.evaluation.metrics import errors_km


@cache
def _resolver() -> Any:
    import carmen

    resolver = carmen.get_resolver(order=["profile"])
    with warnings.catch_warnings(action="ignore"):
        resolver.load_locations()
    return resolver


def carmen_errors(posts: pl.DataFrame, test: pl.DataFrame) -> Array:
    """By each test user's newest profile."""
    profiles = (
        posts.sort("time_ms")
        .group_by("user_id")
        .agg(pl.col("profile_location").drop_nulls().last())
    )
    points = np.full((len(test), 2), np.nan)
    for user, text in enumerate(
        test.join(profiles, "user_id", "left", maintain_order="left")[:, -1]
    ):
        if found := _resolver().resolve_tweet({"user": {"location": text or ""}}):
            points[user] = found[1].latitude, found[1].longitude
    return errors_km(points, test.select("latitude", "longitude").to_numpy())
