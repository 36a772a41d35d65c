"""Guarantee 1: whatever the order, the batches and the crashes, the answers are `infer`'s."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import hometown
from hometown.core.rows import tokenise
from hometown.demo.servers import PrivateRedis
from hometown.model.starter import starter_model
from hometown.records.updates import Updater
from hometown.stream.partition import KEEP_NOTHING
from hometown.workers.olim import shard
from tests.model.test_plain_cases import SURE, posts_for
from tests.support.chaos import everything_in
from tests.support.deployment import in_order, inferred
from tests.support.simulation import Simulation

HISTORIES = {
    "in order": lambda rows: [rows],
    "an archive after newer posts": lambda rows: [rows.slice(9000, len(rows)), rows],
    "a pause inside an event": lambda rows: [rows.slice(0, 560), rows.slice(560, len(rows))],
    "two collectors": lambda rows: [rows.where(rows.post % 2 == side) for side in (0, 1)],
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with PrivateRedis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis.url


@pytest.fixture(scope="module")
def rows(model, posts):
    return tokenise(posts, model.gazetteer)


@pytest.fixture(scope="module")
def undisturbed(model, posts, rows, url):
    Simulation(model, url, 0, fault_rate=0).run(rows)
    assert_frame_equal(hometown.locate(redis=url), hometown.infer(model, posts), check_exact=True)
    users, events = everything_in(url)
    assert events == in_order(inferred(model, posts).events) != []
    return users, events


@pytest.mark.parametrize("seed", range(1, 13))
def test_every_history_ends_with_the_answers_of_infer(
    model, rows, url, undisturbed, seed, monkeypatch
):
    if seed % 3 == 0:
        monkeypatch.setattr(shard, "_ROWS_AT_ONCE", 200)
    parts = list(HISTORIES.values())[seed % len(HISTORIES)](rows)
    assert Simulation(model, url, seed, fault_rate=0.02).run(*parts).faults > 10
    assert everything_in(url) == undisturbed


def test_an_archive_counts_once_even_after_its_buckets_have_been_dropped(model, rows, url):
    simulation = Simulation(model, url, 5, fault_rate=0, retention=KEEP_NOTHING).run(rows)
    once = everything_in(url)
    simulation.fault_rate = 0.02
    simulation.run(rows)
    assert everything_in(url) == once and once[1]


def test_posts_count_even_after_their_period_has_been_dropped(model, posts, rows, url):
    simulation = Simulation(model, url, 6, fault_rate=0.02, retention=KEEP_NOTHING)
    simulation.run(*HISTORIES["two collectors"](rows))
    held, expected = hometown.locate(redis=url), hometown.infer(model, posts)
    assert_frame_equal(*(each.select("user_id", "updated_at") for each in (held, expected)))
    assert np.mean((held["geonames_id"] == expected["geonames_id"]).to_numpy()) > 0.95


def test_the_simulation_notices_when_the_replay_guard_is_gone(
    model, rows, url, undisturbed, monkeypatch
):
    monkeypatch.setattr(Updater, "_is_fresh", staticmethod(lambda batch, _: batch.offset >= 0))
    Simulation(model, url, 1, fault_rate=0.02).run(rows)
    assert everything_in(url) != undisturbed


@pytest.mark.parametrize("seed", [1, 2])
def test_claims_survive_crashes_and_any_order_under_the_starter(url, seed):
    model, posts = starter_model(), posts_for([case for _, case in SURE])
    rows = tokenise(posts, model.gazetteer)
    later = rows.time_ms > rows.time_ms.min()
    Simulation(model, url, seed, fault_rate=0.05).run(rows.where(later), rows)
    answers = hometown.locate(redis=url)
    assert len(answers) == len(SURE)
    assert_frame_equal(answers, hometown.infer(model, posts), check_exact=True)
