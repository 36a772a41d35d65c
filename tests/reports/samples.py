"""Inputs for the pages, from a generated world."""

from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Thread

import numpy as np
import polars as pl

from hometown.evaluation.metrics import AtTime, summarise
from hometown.geo import gazetteer
from hometown.reports.live import live_server
from hometown.reports.people import tally
from hometown.synthetic.world import START_MS

HOSTILE = '</script></title></td><script>document.title="taken"</script><img src=x>&amp; "=1+1'


def towns_of(world):
    """One row a user, with the gazetteer's columns for their town."""
    towns = [world.town_of(user_id) for user_id in world.homes["user_id"]]
    users = world.homes.select("user_id", geonames_id=pl.Series(towns, dtype=pl.Int32))
    return users.join(world.towns.drop("population"), on="geonames_id", maintain_order="left")


def people_in(confidence=0.9, /, **users_by_place):
    towns = gazetteer.world().towns.sort("population", descending=True)
    ids = [towns.filter(place=place)["geonames_id"][0] for place in users_by_place]
    homes = np.repeat(np.array(ids, int), list(users_by_place.values()))
    answers = pl.DataFrame({"geonames_id": homes}).with_row_index("user_id")
    return tally(answers.with_columns(confidence=confidence), 0.7)


def incidents_in(world, count):
    """Ten days of incidents of an hour, a few of them large."""

    def iso(time_ms):
        return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat()

    random, towns, incidents = np.random.default_rng(0), world.towns.to_dicts(), []
    terms = [list(event.terms) for event in world.events(30_000)]
    for number in range(count):
        start_ms = START_MS + int(random.integers(1440)) * 600_000
        users = int(10 + 20 * random.pareto(1.5))
        steps = [(iso(start_ms + i * 600_000), users // (i + 2)) for i in (0, 1, 2, 5)]
        incidents.append(
            towns[number % len(towns)]
            | {"status": "ended", "radius_km": 30.0, "terms": terms[number % len(terms)]}
            | {"started_at": steps[0][0], "ended_at": steps[-1][0], "users": users, "towns": []}
            | {"series": [{"time": time, "users": people} for time, people in steps]}
        )
    return incidents


@contextmanager
def served(content_now):
    with live_server(content_now, 0) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.server_port
        server.shutdown()


def evaluation_of(world, *, answered=0.95, design="10 folds"):
    random = np.random.default_rng(0)
    answers = towns_of(world)
    count = len(answers)
    confidence = random.beta(1.2, 0.7, count).round(3)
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
