"""From evidence to answers."""

import json

import numpy as np
import polars as pl
import pytest

from hometown.core.evidence import FOUND, UNITS_PER_NAT
from hometown.core.timing import DAY_MS
from hometown.estimators.protocol import SOURCE_NAMES
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.olim import tl_words
from hometown.synthetic.world import START_MS
from hometown.text.hashing import user_keys
from hometown.text.tokens import word_hashes
from tests.support.fits import answer_of, no_evidence, posts_of, rows_of

STRANGER = user_keys(pl.Series(["stranger"]))
NEVER = np.zeros(1, np.int64)


@pytest.fixture(scope="module")
def unlabelled(world):
    return user_keys(world.homes.join(world.labels, "user_id", "anti")["user_id"])


def pointing_at(model, region, channel, nats, tokens=1):
    evidence = no_evidence(model, 1)
    evidence[0, model.channel_names.index(channel), region] = nats * UNITS_PER_NAT * tokens
    evidence[0, model.channel_names.index(channel), FOUND:] = tokens
    return evidence


def test_an_answer_is_the_same_to_the_bit_in_any_batch(model, unlabelled):
    random = np.random.default_rng(0)
    evidence = no_evidence(model, len(unlabelled))
    evidence[:] = random.normal(0, 30, evidence.shape)
    evidence[..., FOUND:] = random.integers(1, 40, (*evidence.shape[:2], 1))
    evidence *= random.random((*evidence.shape[:2], 1)) < 0.4
    newest_ms = START_MS + random.integers(-300, 300, len(unlabelled)) * DAY_MS
    together = answer_of(model, unlabelled, evidence, newest_ms)
    for size in (1, 1, 1, 1, 2, 7, 33, 600):
        some = random.choice(len(unlabelled), size)
        apart = answer_of(model, unlabelled[some], evidence[some], newest_ms[some])
        for name, column in vars(apart).items():
            assert column.tobytes() == getattr(together, name)[some].tobytes()


@pytest.mark.parametrize(
    ("channel", "method", "source"),
    [
        ("sl_words", "olim", "words"),
        ("tl_words", "olim", "words"),
        ("geotags", "olim", "geotags"),
        ("events", "elim", "events"),
        ("mentions", "lmm", "ties"),
    ],
)
def test_each_channel_answers_under_its_own_method_only(model, channel, method, source):
    evidence = pointing_at(model, 0, channel, nats=6, tokens=3)
    assert model.belief(model.features(STRANGER, evidence, NEVER))[0, 0] > 3 * model.prior[0]
    answer = answer_of(model, STRANGER, evidence, NEVER, frozenset({method}))
    assert answer.sources[0] == 1 << SOURCE_NAMES.index(source)
    others = frozenset({"olim", "elim", "lmm"} - {method})
    assert answer_of(model, STRANGER, evidence, NEVER, others).town[0] == NO_TOWN


def test_old_ties_give_way_to_newer_evidence_and_hold_without_it(model, unlabelled):
    count = len(unlabelled)
    fresh = answer_of(model, unlabelled, no_evidence(model, count), np.zeros(count, np.int64))
    surest = fresh.confidence.argmax()
    user, (home,) = unlabelled[[surest]], model.regions_of(fresh.town[[surest]])
    elsewhere = (model.prior * (model.area.distances_km[home] > 1000)).argmax()
    evidence = pointing_at(model, elsewhere, "events", nats=6)
    later = np.array([START_MS + 120 * DAY_MS])

    def region(evidence, newest_ms):
        return model.belief(model.features(user, evidence, newest_ms)).argmax()

    assert region(evidence, NEVER) == home
    assert region(evidence, later) == elsewhere
    assert region(no_evidence(model, 1), later) == home


def test_one_new_mention_does_not_discount_a_users_own_ties(model, unlabelled):
    evidence, never = no_evidence(model, len(unlabelled)), np.zeros(len(unlabelled), np.int64)
    before = answer_of(model, unlabelled, evidence, never)
    evidence[:, model.channel_names.index("mentions"), FOUND:] = 1
    after = answer_of(model, unlabelled, evidence, never)
    is_tied = model.ties.of(unlabelled).are_own
    assert is_tied.mean() > 0.9
    assert np.array_equal(after.confidence[is_tied], before.confidence[is_tied])


def test_explain_leads_with_the_answer_and_credits_each_source(model, unlabelled):
    user = unlabelled[:1]
    (region,) = model.regions_of(answer_of(model, user, no_evidence(model, 1), NEVER).town)
    evidence = pointing_at(model, region, "events", nats=2)
    candidates = json.loads(json.dumps(model.explain(model.features(user, evidence, NEVER))))[
        "candidates"
    ]
    assert candidates[0]["geonames_id"] == answer_of(model, user, evidence, NEVER).town[0]
    assert 0.5 < sum(each["probability"] for each in candidates) < 1.01
    factors = candidates[0]["factors"]
    assert factors["words"] == 1 < min(factors["events"], factors["ties"])
    assert model.explain(model.features(STRANGER, no_evidence(model, 1), NEVER))["candidates"] == []


def test_a_word_is_temporally_local_only_where_it_is_new_and_concentrated(
    world, model, monkeypatch
):
    users = world.labels["user_id"]
    regions = model.regions_of(model.home_towns(user_keys(users)))
    region = np.argsort(-model.prior)[2]
    posts = [(user, START_MS, "weekend") for user in users]
    posts += [(user, START_MS, "hailstorm") for user in users.filter(regions == region)]
    table = model.temporal_words(rows_of(posts_of(posts)))
    assert table.keys.tolist() == word_hashes(["hailstorm"]).tolist()
    assert table.vectors[0, region] >= 0.8 * table.vectors.max() > UNITS_PER_NAT
    monkeypatch.setattr(tl_words, "_PEOPLE_AT_ONCE", 7)
    again = model.temporal_words(rows_of(posts_of(posts[::-1] * 2)))
    assert np.array_equal(again.vectors, table.vectors)
