"""Labels found in an archive."""

import random

import pytest

from hometown.core.timing import DAY_MS
from hometown.inputs import homes
from hometown.inputs.homes import HomeFinder
from tests.inputs.samples import frame, row

AUSTIN, PARIS, TOKYO = (30.27, -97.74), (48.85, 2.35), (35.69, 139.69)


def visits(point, days, **more):
    return [
        row(time_ms=day * DAY_MS, latitude=point[0], longitude=point[1], **more) for day in days
    ]


def labels_of(*batches):
    finder = HomeFinder()
    for batch in batches:
        finder.observe(frame(*batch))
    return finder.labels()


def home_of(posts):
    found = labels_of(posts).rows()
    return (pytest.approx(found[0][1:3], abs=0.02), found[0][3]) if found else None


def test_geotags_that_agree_over_several_days_give_a_home():
    assert home_of(visits(AUSTIN, range(3))) == (AUSTIN, "geotags")


@pytest.mark.parametrize(
    "posts",
    [
        visits(AUSTIN, [0]),
        visits(AUSTIN, [0, 1] * 50),
        visits(AUSTIN, range(5)) + visits(PARIS, range(5, 10)),
        visits(AUSTIN, range(3)) + visits(PARIS, range(3, 6)) + visits(TOKYO, range(6, 9)),
        visits(AUSTIN, range(5), is_repost=True),
    ],
    ids=["one geotag", "two days", "two places", "a tour", "reposts"],
)
def test_geotags_that_do_not_agree_give_none(posts):
    assert home_of(posts) is None


def test_a_busy_holiday_does_not_outweigh_quiet_days_at_home():
    sights = [(PARIS[0] + step / 100, PARIS[1]) for step in range(30)]
    holiday = [post for sight in sights for post in visits(sight, range(7))]
    assert home_of(holiday + visits(AUSTIN, range(10, 20))) == (AUSTIN, "geotags")


def test_a_home_may_lie_across_the_180th_meridian():
    posts = visits((-16.8, 179.95), range(2)) + visits((-16.8, -179.97), range(2, 4))
    assert home_of(posts) == ((-16.8, 179.99), "geotags")


def test_the_newest_profile_counts_where_geotags_do_not():
    profiles = [row(profile_location="東京", time_ms=2), row(profile_location="Paris", time_ms=1)]
    assert home_of(profiles + visits(AUSTIN, [0])) == (TOKYO, "profile")
    assert home_of(profiles + visits(AUSTIN, range(3))) == (AUSTIN, "geotags")
    assert home_of([*profiles, row(profile_location="the moon", time_ms=3)]) is None


def test_order_batches_and_repeats_make_no_difference():
    dice = random.Random(0)
    posts = [
        post
        for _ in range(300)
        for post in visits(
            (dice.choice([AUSTIN, AUSTIN, PARIS])[0] + dice.random() / 5, 10),
            [dice.randrange(8)],
            user_id=str(dice.randrange(40)),
            profile_location=dice.choice([None, "Paris", "NYC", "nowhere"]),
        )
    ]
    expected = labels_of(posts)
    assert set(expected["source"]) == {"geotags", "profile"}
    again = dice.sample(posts * 2, 600)
    assert labels_of(*(again[start : start + 50] for start in range(0, 600, 50))).equals(expected)


def test_an_archive_with_neither_never_loads_the_gazetteer(monkeypatch):
    monkeypatch.delattr(homes, "read_profiles")
    labels = labels_of([row()])
    assert labels.is_empty()
    assert labels.columns == ["user_id", "latitude", "longitude", "source"]
