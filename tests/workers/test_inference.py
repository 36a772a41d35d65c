"""What `infer`, and so the service, makes of moves, repeats, lateness and disorder."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hometown
from hometown.batch import pipeline
from hometown.core.rows import tokenise
from hometown.core.timing import DAY_MS
from hometown.geo.distance import NEAR_KM, arc_km
from hometown.synthetic.world import START_MS


@pytest.fixture(scope="module")
def traveller(world, model):
    """An unlabelled user, their town, and the largest town far from it."""
    user = world.homes.join(world.labels, "user_id", how="anti")["user_id"][0]
    home = world.town_of(user)
    return (
        user,
        home,
        next(t for t in world.towns["geonames_id"] if km_between(model, t, home) > 1000),
    )


def km_between(model, first, second):
    return arc_km(*model.gazetteer.points[model.gazetteer.positions(np.array([first, second]))])


def town_after(world, model, user, stays, first_day=0):
    parts, start_ms = [], START_MS + first_day * DAY_MS
    for town, days in stays:
        end_ms = start_ms + days * DAY_MS
        parts.append(
            world.posts_by(user, living_in=town, count=3 * days, start_ms=start_ms, end_ms=end_ms)
        )
        start_ms = end_ms
    return hometown.infer(model, pl.concat(parts), users=[user])["geonames_id"].item()


@pytest.mark.parametrize("first_day", [0, 15, 30, 45])
def test_a_move_is_followed(world, model, traveller, first_day):
    user, home, far = traveller
    assert (
        km_between(model, town_after(world, model, user, [(home, 180), (far, 90)], first_day), far)
        < NEAR_KM
    )


@pytest.mark.parametrize("first_day", [0, 15, 30, 45])
def test_a_holiday_is_not_a_move(world, model, traveller, first_day):
    user, home, far = traveller
    assert (
        km_between(model, town_after(world, model, user, [(home, 120), (far, 7)], first_day), home)
        < NEAR_KM
    )


def test_order_repeats_and_batches_change_nothing(model, posts, monkeypatch):
    expected = pipeline.infer(model, [tokenise(posts, model.gazetteer)]).answers
    monkeypatch.setattr(pipeline, "_BATCH_ROWS", 1)
    monkeypatch.setattr(pipeline, "_COALESCED_ROWS", 1)
    jumbled = pl.concat(
        [
            posts[np.arange(len(posts))[::-1]],
            posts[np.random.default_rng(0).permutation(len(posts))],
        ]
    )
    batches = (tokenise(part, model.gazetteer) for part in jumbled.iter_slices(5000))
    assert_frame_equal(pipeline.infer(model, batches).answers, expected, check_exact=True)


def test_every_wanted_user_gets_a_row_and_only_evidence_gives_an_answer(world, model):
    labelled = world.labels["user_id"][0]
    answers = hometown.infer(model, users=["nobody", labelled, "nobody"])
    assert answers["user_id"].to_list() == ["nobody", labelled, "nobody"]
    assert answers["source"].to_list() == [None, "label", None]
    assert hometown.infer(model, users=["nobody"])["place"].to_list() == [None]


def test_min_confidence_withholds_answers(model, posts):
    everyone = hometown.infer(model, posts)
    least = everyone.filter(pl.col("source") != "label")["confidence"].median()
    sure = hometown.infer(model, posts, min_confidence=least)
    assert_frame_equal(sure, everyone.filter(pl.col("confidence") >= least))
    assert len(sure) < len(everyone)


def test_every_published_point_is_a_town(model, posts):
    columns = ["geonames_id", "latitude", "longitude"]
    assert hometown.infer(model, posts).join(model.gazetteer.towns, columns, how="anti").is_empty()


def test_only_the_authors_are_answered(world, model, posts):
    few = posts[:5]
    assert set(hometown.infer(model, few)["user_id"]) == set(few["user_id"])
    assert set(hometown.infer(model)["user_id"]) >= set(world.labels["user_id"])
