"""The thesis preset against plain transcriptions of Algorithms 3 to 5, run end to end."""

import math
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.sparse import csr_array

from hometown.fitting.fit import fit_model
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.lmm.landmarks import locate_by_landmarks
from hometown.methods.olim.words import THESIS_WORDS, divergent_words
from hometown.model.parameters import THESIS
from hometown.text.hashing import user_keys
from hometown.text.tokens import word_hashes
from tests.support.fits import (
    CITIES,
    answer_of,
    answers_for,
    labels_of,
    no_evidence,
    posts_of,
    rows_of,
)

PERIOD_MS = 3 * 3600 * 1000
START_MS = 150_000 * PERIOD_MS
WORDS = [f"word{number}" for number in range(30)]
POINTS = list(CITIES.values())


def extract_local_words(posts, region_of, prior, chosen):
    """Algorithm 3."""
    users = defaultdict(set)
    for user, _, text in posts:
        for word in text.split():
            if user in region_of and word in (chosen.vocabulary or WORDS):
                users[word].add(user)
    local = {}
    for word, its_users in users.items():
        counts = [sum(region_of[user] == r for user in its_users) for r in range(len(prior))]
        shares = [(count / len(its_users), p) for count, p in zip(counts, prior, strict=True)]
        if chosen.locality == "l2":
            divergence = sum((share - p) ** 2 for share, p in shares)
        else:
            divergence = sum(share * math.log(share / p) for share, p in shares if share)
        if len(its_users) >= chosen.min_users and divergence >= chosen.min_divergence:
            local[word] = counts
    return local


def update_locations(local, posts, sums):
    """Algorithm 4, over the sets of equations 5.17 and 5.18."""
    for user, word in {(user, word) for user, _, text in posts for word in text.split()}:
        if user in sums and word in local:
            sums[user] = [total + n for total, n in zip(sums[user], local[word], strict=True)]


def olim(stream, archive, users, region_of, prior, parameters):
    """Algorithm 5, with fixed periods. Returns each user's B."""
    static = extract_local_words(archive, region_of, prior, parameters.words)
    sums = {user: [parameters.gamma * p for p in prior] for user in users}
    for period in sorted({time_ms // PERIOD_MS for _, time_ms, _ in stream}):
        posts = [post for post in stream if post[1] // PERIOD_MS == period]
        update_locations(static, posts, sums)
        update_locations(
            extract_local_words(posts, region_of, prior, parameters.words), posts, sums
        )
    return sums


def random_case(seed):
    """Homes of labelled users, an archive, and a stream in which words change their city."""
    random = np.random.default_rng(seed)
    cities = random.choice(len(POINTS), 90, p=random.dirichlet([8] * len(POINTS)))
    taste = random.dirichlet([0.3] * len(WORDS), (4, len(POINTS)))

    def posts(period, count):
        return [
            (
                f"u{user}",
                START_MS + period * PERIOD_MS + int(random.integers(PERIOD_MS)),
                " ".join(["the", *random.choice(WORDS, 2, p=taste[period, cities[user]])]),
            )
            for user in random.integers(len(cities), size=count)
        ]

    homes = {f"u{user}": POINTS[cities[user]] for user in range(60)}
    return homes, posts(0, 300), [post for period in (1, 2, 3) for post in posts(period, 150)]


def regions_of(model, homes):
    return {
        u: int((model.region_points @ unit_vectors(*home)).argmax()) for u, home in homes.items()
    }


@settings(max_examples=12)
@given(
    seed=st.integers(0, 10_000),
    divergence=st.sampled_from([("l2", 0.0513), ("l2", 0.3017), ("kl", 0.5), ("kl", 1.0)]),
    min_users=st.sampled_from([1, 4]),
    gamma=st.sampled_from([1.0, 100.0]),
    vocabulary=st.sampled_from([(), tuple(WORDS[:12])]),
)
def test_answers_are_those_of_the_algorithms(seed, divergence, min_users, gamma, vocabulary):
    homes, archive, stream = random_case(seed)
    chosen = replace(
        THESIS_WORDS,
        locality=divergence[0],
        min_divergence=divergence[1],
        min_users=min_users,
        vocabulary=vocabulary,
    )
    parameters = replace(THESIS, gamma=gamma, words=chosen)
    model = fit_model(labels_of(homes), rows_of(posts_of(archive)), None, parameters)
    region_of, prior = regions_of(model, homes), model.prior.tolist()
    assert prior == pytest.approx(np.bincount(list(region_of.values())) / len(homes))

    static = extract_local_words(archive, region_of, prior, chosen)
    table = model.tables["sl_words"]
    assert {int(word_hashes([word])[0]): counts for word, counts in static.items()} == {
        int(key): table.vectors[row].tolist()
        for key, row in zip(table.keys, table.rows, strict=True)
        if row >= 0
    }

    users = sorted({user for user, _, _ in stream} - set(homes))
    sums = olim(stream, archive, users, region_of, prior, parameters)
    answers = answers_for(model, posts_of(stream), users, methods=frozenset({"olim"}))
    for user, town in zip(users, answers["geonames_id"], strict=True):
        region = model.region_towns.tolist().index(town)
        assert sums[user][region] == pytest.approx(max(sums[user]), abs=1e-4)


def test_the_random_cases_hold_local_words_of_both_kinds():
    homes, archive, stream = random_case(0)
    region_of = {user: POINTS.index(home) for user, home in homes.items()}
    chosen = replace(THESIS_WORDS, min_divergence=0.3, min_users=4)
    for posts in (archive, stream[:150]):
        assert 0 < len(extract_local_words(posts, region_of, [0.2] * 5, chosen)) < len(WORDS)


@pytest.mark.parametrize(("d_min", "local"), [(0.004, [0, 1]), (None, [0]), (0.156, [])])
def test_the_toy_example_has_distances_of_0_155_and_0_005(d_min, local):
    occurrences = csr_array([[5, 30, 15], [20, 60, 120]])
    chosen = replace(THESIS_WORDS, min_divergence=d_min)
    assert divergent_words(occurrences, np.array([0.15, 0.3, 0.55]), chosen)[0].tolist() == local


def test_a_user_without_local_words_is_answered_from_the_prior():
    homes, archive, _ = random_case(1)
    model = fit_model(labels_of(homes), rows_of(posts_of(archive)), None, THESIS)
    answer = answers_for(model, posts_of([("new", START_MS, "unheard")]), ["new"]).row(
        0, named=True
    )
    assert answer["source"] == "prior"
    assert answer["geonames_id"] == model.region_towns[model.prior.argmax()]


def test_elim_alone_answers_the_region_with_the_most_counts():
    model = fit_model(labels_of(random_case(1)[0]), None, None, THESIS)
    smallest, largest = model.prior.argmin(), model.prior.argmax()
    evidence = no_evidence(model, 2)
    evidence[0, model.channel_names.index("events"), [smallest, largest]] = 3, 2
    keys, never = np.arange(2, dtype=np.uint64), np.zeros(2, np.int64)
    towns = answer_of(model, keys, evidence, never, frozenset({"elim"})).town
    assert towns.tolist() == [model.region_towns[smallest], NO_TOWN]


@pytest.mark.parametrize("seed", range(3))
def test_lmm_alone_answers_the_town_nearest_to_its_mode(seed):
    random = np.random.default_rng(seed)
    ids = pl.Series([f"u{user}" for user in range(120)])
    known = np.array(POINTS)[np.arange(60) % 3] + random.normal(0, 0.5, (60, 2))
    follower = random.integers(110, size=400)
    followee = (follower + 3 * random.integers(1, 30, size=400)) % 120
    model = fit_model(
        labels_of(dict(zip(ids, known.tolist(), strict=False))),
        None,
        [pl.DataFrame({"follower": ids[follower], "followee": ids[followee]})],
        THESIS,
    )
    follows = csr_array((np.ones(400, bool), (follower, followee)), (120, 120))
    homes = np.r_[known, np.full((60, 2), np.nan)]
    modes = locate_by_landmarks(follows, homes, THESIS.landmarks)[0][60:]
    has_mode = ~np.isnan(modes[:, 0])
    assert has_mode.sum() > 30

    never = np.zeros(60, np.int64)
    towns = answer_of(
        model, user_keys(ids[60:]), no_evidence(model, 60), never, frozenset({"lmm"})
    ).town
    assert (towns[~has_mode] == NO_TOWN).all()
    assert (towns[has_mode] == model.gazetteer.nearest(unit_vectors(*modes[has_mode].T))).all()
