"""No account weighs more than one person in anything that others' answers rest on."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hometown.arrays import Ragged, bounds_of
from hometown.core.timing import DAY_MS, Timing
from hometown.fitting.fit import fit_model
from hometown.methods.archive import once_a_period
from hometown.methods.lmm.network import build_network
from hometown.methods.olim.tl_words import count_occurrences
from hometown.synthetic.world import START_MS
from hometown.text.hashing import account_keys
from tests.support.fits import answers_for, posts_of, rows_of


def flood(user, words, time_ms, count=20_000):
    """Posts that between them use all the words, and as many made-up ones."""
    picks = np.random.default_rng(0).choice(words, (count, 4))
    return posts_of(
        [(user, time_ms + n, f"{' '.join(own)} zq{n}x") for n, own in enumerate(picks.tolist())]
    )


def words_in(posts):
    words = posts["text"].str.split(" ").explode().unique().sort()
    return words.filter(~words.str.contains("@")).to_list()


@pytest.mark.parametrize("places", [1, 1000])
def test_a_geotagged_flood_is_one_person_in_one_region(model, posts, places):
    rows = rows_of(flood("feed", words_in(posts), START_MS))
    rows = replace(rows, town=np.resize(model.region_towns[:places], len(rows)))
    _, people = count_occurrences(rows, model.place(rows)[0], len(model.area))
    assert people.max() == 1
    assert np.count_nonzero(people.sum(0)) == 1
    assert people.sum() == 100


@pytest.mark.parametrize("places", [1, 1000])
def test_a_geotagged_flood_moves_hardly_anyone(world, model, posts, places):
    spots = world.labels.drop("user_id")[np.arange(20_000) % min(places, len(world.labels))]
    tagged = flood("feed", words_in(posts), START_MS + 60_000).with_columns(spots)
    before, after = (
        answers_for(model, each, world.homes["user_id"], methods=frozenset({"olim"}))["place"]
        for each in (posts, pl.concat([posts, tagged]))
    )
    assert before.ne_missing(after).sum() <= 3


def test_a_labelled_flood_in_the_archive_hardly_changes_the_model(world, archive, model):
    user = world.labels["user_id"][0]
    flooded = pl.concat([archive, flood(user, words_in(archive), START_MS + 400 * DAY_MS)])
    refitted = fit_model(world.labels, rows_of(flooded), world.edges())
    assert refitted.ties.as_of_ms == model.ties.as_of_ms
    assert refitted.estimator.known_share == pytest.approx(model.estimator.known_share, abs=0.01)


def test_a_mention_of_oneself_is_no_tie_in_any_case(model):
    posts = [(name, START_MS, f"@{name} @Bob") for name in ("Alice", "alice", "ALICE")]
    mentions = model.tokens(rows_of(posts_of(posts)))["mentions"]
    assert mentions.values.tolist() == account_keys(pl.Series(["bob"] * 3)).tolist()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.sets(st.integers(0, 5)))))
def test_a_token_counts_once_for_each_user_and_period(posts):
    seen, expected = set(), []
    for user, period, tokens in posts:
        expected.append([token for token in tokens if (user, period, token) not in seen])
        seen |= {(user, period, token) for token in tokens}
    values = np.array([token for post in posts for token in post[2]], np.uint32)
    tokens = Ragged(values, bounds_of(np.array([len(post[2]) for post in posts], int)))
    user, period = (np.array([post[i] for post in posts], np.uint64) for i in range(2))
    kept = once_a_period(tokens, user, period)
    assert [kept[i].tolist() for i in range(len(posts))] == expected


def test_an_account_that_mentions_everyone_is_tied_to_no_more_than_a_person_is(world, archive):
    everyone = world.homes["user_id"]
    calls = posts_of([("feed", START_MS, f"@{user}") for user in everyone])
    rows, nobody = rows_of(pl.concat([archive, calls])), np.empty(0, np.uint64)
    network = build_network([everyone], rows, [], Timing(), nobody)
    (feed,) = network.nodes_of_accounts(account_keys(pl.Series(["feed"])))
    assert network.graph.degrees[feed] == 100
