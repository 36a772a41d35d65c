"""Guarantee 1: whatever the order, the batches and the crashes, the answers are `infer`'s."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hometown.arrays import Ragged
from hometown.core.rows import tokenise
from hometown.records.answers import Answerer
from hometown.records.codec import GUARD_BYTES, Stored
from hometown.records.region_sets import describe_regions
from hometown.records.updates import Updater
from hometown.text.hashing import hash_bytes
from hometown.workers.olim import shard
from tests.support.deployment import in_order, inferred
from tests.support.simulation import Simulation


@pytest.fixture(scope="module")
def rows(model, posts):
    return tokenise(posts, model.gazetteer)


@pytest.fixture(scope="module")
def expected(model, posts):
    return inferred(model, posts)


@pytest.fixture(scope="module")
def undisturbed(model, rows):
    return evidence_in(Simulation(model, rows, 0, fault_rate=0).run())


def evidence_in(simulation):
    return {user: blob[GUARD_BYTES:] for user, blob in simulation.redis["records"].items()}


def answers_in(simulation):
    user_ids, blobs = zip(*sorted(simulation.redis["records"].items()), strict=True)
    records = Stored(blobs).open(np.empty(0, np.int64), describe_regions(simulation.model), None)
    user_id, answerer = Ragged.from_bytes(user_ids), Answerer(simulation.model)
    user = hash_bytes(user_id)
    return answerer.publish(user_id, user, records.newest_ms, answerer.infer(user, records))[1]


@pytest.mark.parametrize("seed", range(1, 13))
def test_every_history_ends_with_the_answers_of_infer(
    model, rows, expected, undisturbed, seed, monkeypatch
):
    if seed % 3 == 0:
        monkeypatch.setattr(shard, "_ROWS_AT_ONCE", 200)
    simulation = Simulation(model, rows, seed, fault_rate=0.02).run()

    assert simulation.faults > 10
    assert evidence_in(simulation) == undisturbed
    posted = expected.answers.filter(pl.col("updated_at").is_not_null())
    assert_frame_equal(answers_in(simulation), posted, check_exact=True)
    assert in_order(simulation.redis["events"]) == in_order(expected.events) != []


def test_the_simulation_notices_when_the_replay_guard_is_gone(
    model, rows, undisturbed, monkeypatch
):
    monkeypatch.setattr(Updater, "_is_fresh", staticmethod(lambda batch, _: batch.offset >= 0))
    assert evidence_in(Simulation(model, rows, 1, fault_rate=0.02).run()) != undisturbed
