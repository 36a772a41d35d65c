import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.geo import gazetteer
from hometown.geo.distance import unit_vectors
from hometown.synthetic.events import TOPICS, PlantedEvent
from hometown.synthetic.language import VOCABULARY, _everyday_words
from hometown.synthetic.world import START_MS, World
from hometown.text.hashing import account_keys


@pytest.fixture(scope="module")
def town_life():
    return World(2000)


@pytest.fixture(scope="module")
def stream(town_life):
    return pl.concat(town_life.posts(30_000))


def towns_of(world, user_ids):
    return np.array([world.town_of(user_id) for user_id in user_ids])


def test_a_seed_decides_everything(town_life, stream):
    twin = World(2000)
    assert twin.homes.equals(town_life.homes)
    assert pl.concat(twin.edges()).equals(pl.concat(town_life.edges()))
    assert pl.concat(twin.posts(30_000)).equals(stream)
    assert not pl.concat(twin.posts(30_000, seed=1)).equals(stream)
    assert not World(2000, seed=1).homes.equals(town_life.homes)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 300), st.integers(0, 9000), st.sampled_from([0.01, 1, 6000]))
def test_any_size_gives_that_many_posts_in_time_order(users, count, rate):
    batches = World(users).posts(count, posts_per_second=rate)
    posts = pl.concat([POST_SCHEMA.to_frame(), *batches])
    assert len(posts) == count
    assert posts["time_ms"].is_sorted()
    assert posts["time_ms"].is_between(START_MS, START_MS + count * 1000 / rate).all()


def test_a_long_stream_comes_in_bounded_batches_that_keep_time_order(town_life):
    batches = list(town_life.posts(250_000, posts_per_second=6000))
    assert max(map(len, batches)) < 110_000
    assert sum(map(len, batches)) == 250_000
    assert pl.concat(batches)["time_ms"].is_sorted()


def test_homes_lie_in_their_towns_and_a_share_is_labelled(town_life):
    homes = town_life.homes
    nearest = gazetteer.world().nearest(unit_vectors(homes["latitude"], homes["longitude"]))
    assert np.mean(nearest == towns_of(town_life, homes["user_id"])) > 0.9
    assert len(town_life.labels.join(homes, on=homes.columns)) == 600


def test_most_ties_are_local_and_a_few_accounts_are_hubs(town_life):
    edges = pl.concat(town_life.edges())
    local = towns_of(town_life, edges["follower"]) == towns_of(town_life, edges["followee"])
    assert 0.5 < local.mean() < 0.7
    followers = edges.unique()["followee"].value_counts()["count"]
    assert followers.max() > 30 * followers.median()


def test_posts_look_like_a_real_stream(town_life, stream):
    assert 95 < stream["text"].str.len_chars().mean() < 105
    activity = stream["user_id"].value_counts()["count"].sort(descending=True)
    assert activity[:200].sum() > 0.4 * len(stream)
    rows = tokenise(stream, gazetteer.world())
    assert 0.3 < rows.mentions.lengths.mean() < 0.4
    assert np.isin(rows.mentions.values, account_keys(town_life.homes["user_id"])).all()
    assert 0.005 < np.mean(rows.town != gazetteer.NO_TOWN) < 0.02


def test_everyday_words_are_distinct_and_are_no_event_terms():
    words = _everyday_words()
    assert words.n_unique() == VOCABULARY
    assert not words.is_in([term for topic in TOPICS for term in topic]).any()


def test_the_listed_events_are_the_planted_ones(town_life, stream):
    events = town_life.events(30_000)
    assert len(events) == 6
    for event in events:
        about = stream.filter(pl.col("text").str.starts_with(event.terms[0]))
        assert len(about) == event.posts
        assert set(towns_of(town_life, about["user_id"])) == {event.geonames_id}
        assert about["time_ms"].is_between(event.start_ms, event.start_ms + event.duration_ms).all()


def test_events_can_be_chosen_or_left_out(town_life):
    both = [PlantedEvent(town, ("eclipse",), START_MS) for town in town_life.towns[:2, 0]]
    assert pl.concat(town_life.posts(500, events=both))["text"].str.contains("eclipse").sum() == 120
    assert not pl.concat(town_life.posts(9000, events=[]))["text"].str.contains("earthquake").any()
    with pytest.raises(ValueError, match="120 posts"):
        list(town_life.posts(100, events=both))


def test_a_user_can_post_as_a_resident_of_another_town(town_life):
    denver = town_life.towns.filter(place="Denver")["geonames_id"].item()
    assert town_life.town_of("user0") != denver
    posts = town_life.posts_by(
        "user0", living_in=denver, count=400, start_ms=START_MS, end_ms=START_MS + 1000
    )
    assert posts["user_id"].unique().to_list() == ["user0"]
    assert posts["text"].str.contains("denver").sum() > 40
    mentioned = posts["text"].str.extract(r"@(\w+)").drop_nulls()
    assert np.mean(towns_of(town_life, mentioned) == denver) > 0.25
