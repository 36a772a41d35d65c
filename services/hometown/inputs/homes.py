"""Labels for an archive that comes with none: from its geotags, else from its profiles."""

import polars as pl

from hometown.core.timing import DAY_MS
from hometown.geo.distance import EARTH_RADIUS_KM, coordinates, unit_vectors
from hometown.geo.gazetteer import NO_TOWN, world
from hometown.inputs.tables import LABEL_SCHEMA
from hometown.places.lookup import profile_towns
from hometown.places.reading import read_profiles

FEWEST_DAYS = 3
AGREE_KM = 40.0
_AXES = "x", "y", "z"


class HomeFinder:
    """Gathers what posts say of their authors' homes. Order and repeats make no difference."""

    def __init__(self) -> None:
        self._geotags: list[pl.DataFrame] = []
        self._profiles: list[pl.DataFrame] = []

    def observe(self, posts: pl.DataFrame) -> None:
        """Take in a `POST_SCHEMA` table."""
        if posts["latitude"].count():
            tagged = posts.filter(pl.col("latitude").is_not_null() & ~pl.col("is_repost"))
            day = pl.col("time_ms") // DAY_MS
            spots = tagged.select("user_id", pl.col("latitude", "longitude").round(2), day=day)
            self._geotags.append(spots.unique())
        if posts["profile_location"].count():
            profiles = posts.select("user_id", "profile_location", "time_ms").drop_nulls()
            self._profiles.append(_newest_profiles([profiles]))
            # Merging whenever the newcomers outweigh the rest keeps about one row a user.
            if sum(map(len, self._profiles)) > 2 * len(self._profiles[0]):
                self._profiles = [_newest_profiles(self._profiles)]

    def labels(self) -> pl.DataFrame:
        """`user_id, latitude, longitude, source`, by user. `source` is `geotags` or `profile`."""
        found = [LABEL_SCHEMA.to_frame().with_columns(source=pl.lit(""))]
        if self._geotags:
            homes = _homes_by_geotags(pl.concat(self._geotags).unique())
            found.append(homes.with_columns(source=pl.lit("geotags")))
        if self._profiles:
            homes = _homes_by_profile(_newest_profiles(self._profiles))
            found.append(homes.with_columns(source=pl.lit("profile")))
        return pl.concat(found).unique("user_id", keep="first").sort("user_id")


def _homes_by_geotags(spots: pl.DataFrame) -> pl.DataFrame:
    """Each day has one vote, so that a busy holiday cannot outweigh a quiet month at home."""
    points = unit_vectors(spots["latitude"].to_numpy(), spots["longitude"].to_numpy())
    days = (
        spots.with_columns(**dict(zip(_AXES, points.T, strict=True)))
        .group_by("user_id", "day")
        .agg(pl.col(*_AXES).median())
    )
    # If most days are spent in one place, the median of each axis lies in that place.
    offsets = (pl.col(axis) - pl.col(axis).median().over("user_id") for axis in _AXES)
    chord = pl.sum_horizontal(offset**2 for offset in offsets).sqrt()
    agrees = pl.col("agrees")
    homes = (
        days.with_columns(agrees=chord * EARTH_RADIUS_KM <= AGREE_KM)
        .group_by("user_id")
        .agg(
            pl.col(*_AXES).filter(agrees).median(),
            is_home=(agrees.sum() >= FEWEST_DAYS) & (agrees.mean() > 0.5),
        )
        .filter("is_home")
    )
    latitude, longitude = coordinates(homes.select(_AXES).to_numpy())
    return homes.select("user_id", latitude=latitude.round(4), longitude=longitude.round(4))


def _newest_profiles(parts: list[pl.DataFrame]) -> pl.DataFrame:
    newest = pl.col("time_ms") == pl.col("time_ms").max().over("user_id")
    return pl.concat(parts).filter(newest).group_by("user_id").max()


def _homes_by_profile(profiles: pl.DataFrame) -> pl.DataFrame:
    towns = profile_towns(read_profiles(profiles["profile_location"]))
    places = world().towns.select("latitude", "longitude")
    named = towns != NO_TOWN
    return profiles.filter(named).select("user_id").hstack(places[world().positions(towns[named])])
