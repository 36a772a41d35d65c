"""A user's claims do not depend on how their posts arrive."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.arrays import Ragged
from hometown.core.rows import tokenise
from hometown.core.timing import DAY_MS
from hometown.geo.gazetteer import world
from hometown.model.starter import starter_model
from hometown.places import claim
from hometown.places.claim import Kind
from hometown.places.lookup import find_town, profile_towns
from hometown.places.merging import KEPT, merge_claims
from hometown.records.changes import Changes
from hometown.records.changes import Kind as Change
from hometown.records.codec import pack
from hometown.records.updates import Updater
from tests.support.claims import NOON_MS, posts_of

PLACES = st.sampled_from([None, "", "Hogwarts", "Austin, TX", "Leeds / Paris", "I live in Oslo"])
POSTS = st.fixed_dictionaries(
    {
        "time_ms": st.integers(0, 8).map(lambda step: NOON_MS + step * DAY_MS // 2),
        "text": PLACES.map(lambda text: text or ""),
        "profile_location": PLACES,
        "profile_bio": PLACES,
        "lang": st.sampled_from([None, "en", "ja"]),
        "is_repost": st.booleans(),
    }
)


def merged(*batches):
    claims = Ragged.empty(1, np.int64)
    for batch in filter(None, batches):
        rows = tokenise(posts_of(*batch), world())
        claims = merge_claims(claims, rows.claims, rows.time_ms, np.zeros(len(rows), int))
    return claims


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(POSTS, min_size=1, max_size=12), st.randoms())
def test_order_batches_and_repeats_change_nothing(posts, random):
    again = random.sample(posts * 2, 2 * len(posts))
    cut = random.randrange(len(again))
    assert merged(again[:cut], again[cut:]).values.tolist() == merged(posts).values.tolist()


def test_the_newest_profile_stands_and_a_post_without_one_leaves_it():
    old, new = (
        {"profile_location": "Austin, TX"},
        {"profile_location": "Leeds", "time_ms": NOON_MS + 1},
    )
    later = {"time_ms": NOON_MS + 2}
    assert profile_towns(merged([new], [old], [later])).tolist() == [find_town("Leeds")]
    assert profile_towns(merged([new], [later | {"profile_location": "Mars"}])).tolist() == [0]


def test_chatter_stays_small_and_cannot_push_out_a_stated_home():
    chatter = [{"text": "Go Chicago", "time_ms": NOON_MS + day * DAY_MS} for day in range(1, 100)]
    kinds = claim.kinds(merged([{"text": "I live in Oslo"}], chatter).values).tolist()
    assert (kinds.count(Kind.STATED), kinds.count(Kind.NAMED)) == (1, KEPT[Kind.NAMED])


def test_a_scrub_drops_the_geotags_before_it_and_nothing_else():
    model = starter_model()
    tagged = {"latitude": 51.5, "longitude": -0.12, "profile_location": "Leeds"}
    rows = tokenise(posts_of(tagged, tagged | {"time_ms": NOON_MS + DAY_MS}), world())
    posts = replace(Changes.of(rows.user_id, Change.POST, np.array([1, 3])), claims=rows.claims)
    posts = replace(posts, time_ms=rows.time_ms)
    updater = Updater(model, {}.__getitem__)

    def kinds_after(*batches):
        blobs = [None]
        for batch in batches:
            records = updater.apply(Changes.concat(batch), blobs).records
            blobs = pack(records, updater.layout)
        kinds = claim.kinds(records.claims.values).tolist()
        return kinds.count(Kind.GEOTAG), kinds.count(Kind.PROFILE)

    between, after = (Changes.of(rows.user_id.slice(0, 1), Change.SCRUB, at) for at in (2, 4))
    assert kinds_after([posts]) == (2, 1)
    assert kinds_after([posts, between]) == (1, 1)
    assert kinds_after([posts], [after]) == (0, 1)
