"""Posts and claims from a few fields."""

import polars as pl

from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.geo.gazetteer import world

NOON_MS = 1_711_886_400_000


def posts_of(*posts):
    plain = dict.fromkeys(POST_SCHEMA) | {"user_id": "ann", "time_ms": NOON_MS, "is_repost": False}
    return pl.DataFrame([plain | {"text": "hello"} | post for post in posts], POST_SCHEMA)


def claims_of(**fields):
    return tokenise(posts_of(fields), world()).claims
