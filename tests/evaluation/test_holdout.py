"""Evaluation from end to end, on a generated world."""

import numpy as np
import polars as pl
import pytest

from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.errors import InputError, SettingsError
from hometown.evaluation import holdout
from hometown.evaluation.holdout import evaluate, split_labels
from hometown.geo.gazetteer import world
from hometown.model.parameters import DEFAULT
from hometown.synthetic.world import World
from hometown.text.hashing import user_keys


@pytest.fixture(scope="module")
def people():
    return World(1200, labelled_share=0.5)


@pytest.fixture(scope="module")
def rows(people):
    return tokenise(pl.concat(people.posts(8000)), world())


def ids(table):
    return set(table["user_id"])


def test_folds_test_every_label_once_whatever_their_order(people):
    splits, _ = split_labels(people.labels, folds=7)
    assert sorted(u for s in splits for u in s.test["user_id"]) == sorted(ids(people.labels))
    assert all(ids(s.train) == ids(people.labels) - ids(s.test) for s in splits)
    assert split_labels(people.labels.reverse(), folds=7)[0][0].test.equals(splits[0].test)


def test_a_user_in_both_tables_is_tested_and_not_learned_from(people):
    (split,), _ = split_labels(people.labels, truth=people.homes[:100])
    assert ids(split.train) == ids(people.labels) - ids(people.homes[:100]) != ids(people.labels)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"folds": 1}, SettingsError),
        ({"folds": 601}, InputError),
        ({"test_share": 1.0}, SettingsError),
        ({"test_share": 0.0001}, InputError),
        ({"truth": pl.DataFrame()}, InputError),
        ({"truth": pl.DataFrame(), "test_share": 0.1}, SettingsError),
    ],
)
def test_impossible_splits_are_refused(people, options, error):
    with pytest.raises(error):
        split_labels(people.labels, **options)


def test_answers_improve_as_posts_arrive_from_users_whom_fit_never_saw(people, rows, monkeypatch):
    fitted_on, fit_model = [], holdout.fit_model
    monkeypatch.setattr(
        holdout, "fit_model", lambda *a, **more: fitted_on.append(a[1]) or fit_model(*a, **more)
    )

    result = evaluate(people.labels, rows, None, DEFAULT, test_share=0.25, unseen=True)

    (split,), _ = split_labels(people.labels, test_share=0.25)
    assert not np.isin(user_keys(split.test["user_id"]), fitted_on[0].user).any()
    assert result.users == 150
    first, last = result.over_time[0], result.over_time[-1]
    assert (last.posts, last.accuracy) == (len(rows), result.accuracy)
    assert last.accuracy > first.accuracy + 0.1


def test_a_user_without_evidence_counts_as_wrong(people):
    stranger = pl.DataFrame({"user_id": ["stranger"], "latitude": [40.7], "longitude": [-74.0]})
    truth = pl.concat([people.homes[:99], stranger])
    result = evaluate(people.labels, None, people.edges, DEFAULT, truth=truth)
    assert result.answered < result.users == 100
    assert 0.5 < result.accuracy < result.precision
    assert result.over_time == []


def test_a_confidence_threshold_trades_coverage_for_precision(people):
    everyone, confident = (
        evaluate(people.labels, None, people.edges, DEFAULT, folds=2, min_confidence=least)
        for least in (0.0, 0.8)
    )
    assert everyone.users == confident.users == 600
    assert confident.coverage < everyone.coverage
    assert confident.precision > everyone.precision


def test_no_test_user_learns_their_own_label(people):
    shuffled = people.labels.with_columns(pl.col("user_id").shuffle(seed=1))
    assert evaluate(shuffled, None, people.edges, DEFAULT, folds=2).accuracy < 0.3


def test_test_users_geotags_do_not_give_their_homes_away(people):
    homes = people.homes.join(people.labels, "user_id", how="anti")[:100]
    tagged = homes.with_columns(time_ms=1_767_225_600_000, text=pl.lit(""), is_repost=False)
    posts = pl.concat([POST_SCHEMA.to_frame(), tagged], how="diagonal_relaxed")
    result = evaluate(people.labels, tokenise(posts, world()), None, DEFAULT, truth=homes)
    assert (result.users, result.answered) == (100, 0)


def test_forgotten_users_are_neither_scored_nor_left_in_the_graph(people):
    truth = people.homes.join(people.labels, "user_id", "anti")
    gone = pl.concat([truth["user_id"][:200], people.labels["user_id"][:200]])

    def without(table):
        return table.filter(~pl.any_horizontal(pl.col(pl.String).is_in(gone.implode())))

    edges = pl.concat(people.edges())
    forgetting = evaluate(
        people.labels, None, lambda: [edges], DEFAULT, truth=truth, forgotten=user_keys(gone)
    )
    assert forgetting.users == len(truth) - 200
    assert forgetting == evaluate(
        without(people.labels), None, lambda: [without(edges)], DEFAULT, truth=without(truth)
    )
