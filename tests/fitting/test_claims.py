"""What `fit` makes of claims, and of few labels or none."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import hometown
from hometown.arrays import KeyIndex
from hometown.core.rows import tokenise
from hometown.core.timing import DAY_MS
from hometown.fitting.fit import fit_model
from hometown.fitting.ranker import HeldOut, _flatten, _slopes, _unflatten
from hometown.geo.gazetteer import world as gazetteer
from hometown.methods.archive import Posts
from hometown.methods.claims.starter import STARTER_WEIGHTS
from hometown.model.starter import starter_model
from hometown.places.lookup import find_town
from hometown.text.hashing import user_keys
from tests.support.claims import NOON_MS, posts_of
from tests.support.fits import CITIES, labels_of, no_evidence

NAMES = list(CITIES)
HOMES = {f"u{user}": NAMES[user % len(NAMES)] for user in range(150)}


def fitted_with(fields):
    posts = posts_of(
        *({"user_id": user} | fields(n, home) for n, (user, home) in enumerate(HOMES.items()))
    )
    labels = labels_of({user: CITIES[home] for user, home in HOMES.items()})
    return fit_model(labels, tokenise(posts, gazetteer()), None)


def answer(model, *posts):
    return hometown.infer(model, posts_of(*posts), users=["ann"]).row(0, named=True)


def test_a_field_that_the_labels_belie_loses_weight():
    liars = fitted_with(lambda n, home: {"profile_location": NAMES[n // 7 % len(NAMES)]})
    honest = fitted_with(lambda n, home: {"profile_location": home if n % 10 else "Oslo"})
    post = {"profile_location": "Boise, ID"}
    assert answer(liars, post)["confidence"] < 0.5 < answer(honest, post)["confidence"]


def test_geotags_that_gave_the_labels_do_not_seem_infallible():
    model = fitted_with(
        lambda n, home: dict(zip(("latitude", "longitude"), CITIES[home], strict=True))
    )
    assert model.ranker.weights == STARTER_WEIGHTS
    assert answer(model, {"latitude": 39.86, "longitude": -104.67})["confidence"] < 0.5


@pytest.mark.parametrize("labelled", [0, 3, 40])
def test_a_home_from_a_profile_is_evidence_and_can_change(labelled):
    archive = [{"user_id": u, "profile_location": HOMES[u]} for u in list(HOMES)[:labelled]]
    ann = {"profile_location": "Boise, ID"} if labelled else {}
    model = hometown.fit(posts=posts_of(*archive, ann))
    if labelled:
        remembered = hometown.infer(model, users=["ann"]).row(0, named=True)
        assert (remembered["place"], remembered["source"]) == ("Boise", "profile")
        assert 0.5 < remembered["confidence"] < 0.95
    moved = {"profile_location": "Leeds, UK", "time_ms": NOON_MS + DAY_MS}
    assert answer(model, moved)["place"] == "Leeds"


def test_only_a_label_file_is_certain():
    model = hometown.fit(labels=labels_of({"ann": CITIES["Miami"]}))
    said = answer(model, {"profile_location": "Leeds, UK"})
    assert (said["place"], said["source"], said["town_confidence"]) == ("Miami", "label", 1)


def test_the_slopes_are_those_of_the_log_chances():
    model, said = starter_model(), ["Portland", "Kent", "Texas / Leeds", "Canada"]
    posts = [
        {"user_id": text, "profile_location": text, "profile_bio": "Maine", "text": "#houston"}
        for text in said
    ]
    rows = tokenise(posts_of(*posts), gazetteer())
    claims = Posts.of(rows, rows.user, model.parameters.timing).claims()
    features = model.features(rows.user, no_evidence(model, 4), rows.time_ms, claims)
    homes = [find_town(town) for town in ("Portland, ME", "Dover, UK", "Katy, TX", "Oslo")]
    grounds = model.estimator.grounds(features, model.decider)
    held = HeldOut(model.decider, grounds, gazetteer().positions(np.array(homes)))

    def at(values):
        ranker = replace(model.ranker, weights=_unflatten(values, STARTER_WEIGHTS))
        return _slopes(held, ranker, KeyIndex(ranker.name_keys))

    start = _flatten(STARTER_WEIGHTS)
    step = np.random.default_rng(0).normal(0, 0.003, len(start))
    change = (at(start + step)[0] - at(start - step)[0]) / 2
    assert change == pytest.approx(at(start)[1] @ step, abs=2e-5)
    assert np.abs(change).max() > 2e-3


def test_events_that_mislead_lose_their_gain(world, posts):
    labels = world.labels[np.argsort(user_keys(world.labels["user_id"]))]
    hidden = pl.int_range(pl.len()) < len(labels) // 5
    elsewhere = [
        pl.when(hidden).then(pl.col(axis).reverse()).otherwise(axis) for axis in labels.columns[1:3]
    ]
    rows = tokenise(posts, gazetteer())
    honest, misled = (
        fit_model(each, rows, None).estimator.gains
        for each in (labels, labels.with_columns(elsewhere))
    )
    assert misled["events"][0] < 0.9 < honest["events"][0]
