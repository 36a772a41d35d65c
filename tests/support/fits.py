"""Short ways to fit a model, ask it about users, and score the answers."""

import numpy as np
import polars as pl

from hometown.batch.pipeline import infer
from hometown.channels import ALL_METHODS
from hometown.core.evidence import TALLIES
from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.geo.distance import NEAR_KM, arc_km, unit_vectors
from hometown.geo.gazetteer import world

CITIES = {
    "New York": (40.71, -74.01),
    "Chicago": (41.85, -87.65),
    "Houston": (29.76, -95.36),
    "Seattle": (47.61, -122.33),
    "Miami": (25.77, -80.19),
}


def labels_of(homes):
    """From a dictionary of user ids and their coordinates."""
    records = [(user, *point) for user, point in homes.items()]
    return pl.DataFrame(records, schema=["user_id", "latitude", "longitude"], orient="row")


def posts_of(posts):
    """From (user id, time in ms, text)."""
    records = [
        {"user_id": u, "time_ms": t, "text": text, "is_repost": False} for u, t, text in posts
    ]
    return pl.DataFrame(records, schema=POST_SCHEMA)


def rows_of(posts):
    return tokenise(posts, world())


def answers_for(model, posts, users, **options):
    batches = [] if posts is None else [rows_of(posts)]
    return infer(model, batches, users=pl.Series(users), **options).answers


def points_of(frame):
    return unit_vectors(frame["latitude"].to_numpy(), frame["longitude"].to_numpy())


def is_right(answers, homes):
    return arc_km(points_of(answers), points_of(homes)) <= NEAR_KM


def no_evidence(model, users):
    return np.zeros((users, len(model.channels), len(model.prior) + TALLIES), np.float32)


def answer_of(model, user_keys, evidence, newest_ms, methods=ALL_METHODS):
    return model.answer(model.features(user_keys, evidence, newest_ms, methods=methods))
