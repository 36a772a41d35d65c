"""Inputs for the pages, from a generated world."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from hometown.evaluation.metrics import AtTime, summarise
from hometown.synthetic.world import START_MS

HOSTILE = '</title></td><script>document.title="taken"</script><img src=x>&amp; "=1+1'


def towns_of(world):
    """One row a user, with the gazetteer's columns for their town."""
    towns = [world.town_of(user_id) for user_id in world.homes["user_id"]]
    users = world.homes.select("user_id", geonames_id=pl.Series(towns, dtype=pl.Int32))
    return users.join(world.towns.drop("population"), on="geonames_id", maintain_order="left")


def town_counts(world):
    return towns_of(world).group_by(pl.exclude("user_id")).agg(users=pl.len())


def events_in(world):
    def iso(time_ms):
        return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat()

    return [
        {
            **world.towns.filter(geonames_id=event.geonames_id).row(0, named=True),
            "started_at": iso(event.start_ms),
            "ended_at": iso(event.start_ms + event.duration_ms),
            "terms": list(event.terms),
            "posts": event.posts,
            "users": event.posts,
        }
        for event in world.events(30_000)
    ]


def evaluation_of(world, *, answered=0.95, design="10 folds"):
    random = np.random.default_rng(0)
    answers = towns_of(world)
    count = len(answers)
    confidence = random.beta(1.2, 0.7, count)
    is_right = random.random(count) < confidence
    error_km = np.where(is_right, 160 * random.random(count) ** 3, random.uniform(162, 4000, count))
    answers = answers.with_columns(
        confidence=confidence,
        radius_km=3000 * (1 - confidence),
        error_km=np.where(random.random(count) < answered, error_km, np.inf),
    )
    over_time = [
        AtTime(START_MS + i * 3_600_000, i * 19_000, answered * i / 8, answered * i / 13, median)
        for i, median in enumerate([None] * 4 + [900.0, 400.0, 150.0, 70.0], 1)
    ]
    return summarise(answers, design, over_time if answered else [])
