"""Small windows of posts, written by hand or by a seeded generator, for event detection."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.elim import Sites, Window, detect_events

TOWNS = {
    "Oakland": (37.80, -122.27),
    "Berkeley": (37.87, -122.27),
    "San Jose": (37.34, -121.89),
    "Sacramento": (38.58, -121.49),
    "Buffalo": (42.89, -78.88),
    "New York": (40.71, -74.01),
    "Chicago": (41.85, -87.65),
    "Houston": (29.76, -95.36),
    "Miami": (25.77, -80.19),
    "Seattle": (47.61, -122.33),
    "Denver": (39.74, -104.98),
    "Atlanta": (33.75, -84.39),
}
NAMES = list(TOWNS)
"""Each town is a region too. Its GeoNames id is its position plus one."""
GAZETTEER = Gazetteer(
    pl.DataFrame(
        [(i + 1, name, *TOWNS[name]) for i, name in enumerate(NAMES)],
        schema=["geonames_id", "place", "latitude", "longitude"],
        orient="row",
    ).with_columns(population=1, state=pl.col("place"), country=pl.lit("US"))
)
EVEN_PRIOR = np.full(len(NAMES), 1 / len(NAMES))


@dataclass(frozen=True)
class Post:
    id: str
    user: str
    text: str
    town: str | None = None
    time_ms: int = 0


def rows_of(posts):
    records = [
        {"user_id": p.user, "time_ms": p.time_ms, "text": p.text, "id": p.id, "is_repost": False}
        for p in posts
    ]
    return tokenise(pl.DataFrame(records, schema=POST_SCHEMA), GAZETTEER)


def detect(posts, baseline, settings):
    rows = rows_of(posts)
    region = np.array([NAMES.index(p.town) if p.town else -1 for p in posts], np.int32)
    town = np.where(region >= 0, region + 1, NO_TOWN)
    area = GAZETTEER.points, EVEN_PRIOR, GAZETTEER
    window = Window(rows, region, town, *area, baseline, settings, 600_000)
    return detect_events(window, Sites.of(rows, town, GAZETTEER))


def authors_of(found, posts):
    return [sorted(posts[i].user for i in found.authors[e]) for e in range(len(found.authors))]
