"""The default event detector."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.core.evidence import UNITS_PER_NAT
from hometown.core.timing import Timing
from hometown.methods.elim import THESIS_EVENTS, Baseline, EventSettings
from hometown.text.tokens import word_hashes
from tests.support.windows import EVEN_PRIOR, NAMES, Post, authors_of, detect, rows_of

DEFAULT = EventSettings()
NO_RATES = Baseline.learn(None, Timing())


def chatter(count, seed=0, window=0):
    """Everyday posts from everywhere, a third of them placed."""
    rng = np.random.default_rng([seed, window])
    return [
        Post(
            f"c{window}-{i}",
            f"c{i}",
            " ".join(["the", *(f"w{word}" for word in rng.integers(300, size=5))]),
            NAMES[rng.integers(len(NAMES))] if i % 3 == 0 else None,
            window * 600_000,
        )
        for i in range(count)
    ]


def crowd(name, text, town, count):
    """People who all write one thing. Every other one is placed."""
    return [
        Post(f"{name}{i}", f"{name}{i}", text, None if i % 2 else town, 1000 + i)
        for i in range(count)
    ]


def belief(vector):
    odds = EVEN_PRIOR * np.exp(vector / UNITS_PER_NAT)
    return dict(zip(NAMES, odds, strict=True))


def towns_of(found):
    return [NAMES[event.town - 1] for event in found.events]


@pytest.fixture(scope="module")
def baseline():
    archive = [post for window in range(16) for post in chatter(600, window=window)]
    return Baseline.learn(rows_of(archive), Timing())


@pytest.mark.parametrize("has_rates", [True, False])
def test_an_event_has_a_place_a_time_terms_and_a_size(baseline, has_rates):
    quake = crowd("q", "the earthquake", "Oakland", 30)
    posts = chatter(600, 1) + quake
    found = detect(posts, baseline if has_rates else NO_RATES, DEFAULT)

    (event,) = found.events
    assert towns_of(found) == ["Oakland"]
    assert list(event.terms) == ["earthquake"]
    assert (event.posts, event.users, event.first_ms, event.last_ms) == (30, 30, 1000, 1029)
    assert authors_of(found, posts) == [sorted(post.user for post in quake)]
    assert belief(found.vectors[0])["Oakland"] > 0.9
    assert sum(belief(found.vectors[0]).values()) == pytest.approx(1, abs=0.05)


def test_everyday_talk_holds_no_event(baseline):
    assert not any(detect(chatter(600, seed), baseline, DEFAULT).events for seed in range(1, 8))


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("chosen", [DEFAULT, THESIS_EVENTS])
def test_a_window_may_be_all_but_empty(baseline, count, chosen):
    found = detect(chatter(count), baseline, chosen)
    assert (found.events, len(found.authors), found.vectors.shape) == ([], 0, (0, len(NAMES)))


def test_a_burst_from_everywhere_is_no_event(baseline):
    everywhere = [post for town in NAMES for post in crowd(town, "oscars", town, 10)]
    assert detect(chatter(600, 1) + everywhere, baseline, DEFAULT).events == []


def test_a_burst_from_where_nearly_everyone_lives_is_no_event(baseline):
    posts = [replace(p, town=p.town and "New York") for p in chatter(600, 1)]
    assert detect(posts + crowd("o", "oscars", "New York", 30), baseline, DEFAULT).events == []


def test_one_topic_in_two_places_is_two_events(baseline):
    posts = chatter(600, 1) + crowd("a", "fire", "Miami", 30) + crowd("b", "fire", "Denver", 20)
    found = detect(posts, baseline, DEFAULT)

    assert towns_of(found) == ["Miami", "Denver"]
    assert [list(event.terms) for event in found.events] == [["fire"], ["fire"]]
    assert [event.users for event in found.events] == [30, 20]
    # Nothing tells the unplaced authors apart, and their evidence says so.
    assert "b1" in authors_of(found, posts)[0]
    assert belief(found.vectors[0])["Miami"] == pytest.approx(0.6, abs=0.05)
    assert belief(found.vectors[0])["Denver"] == pytest.approx(0.4, abs=0.05)


def test_other_words_tell_the_two_places_authors_apart(baseline):
    miami, denver = crowd("a", "fire", "Miami", 60), crowd("b", "fire foothills", "Denver", 12)
    posts = chatter(600, 1) + miami + denver
    found = detect(posts, baseline, DEFAULT)

    assert towns_of(found) == ["Miami", "Denver"]
    assert authors_of(found, posts) == [sorted(p.user for p in each) for each in (miami, denver)]
    assert belief(found.vectors[0])["Miami"] > 0.9
    assert belief(found.vectors[1])["Denver"] > 0.8


def test_one_happening_in_other_words_is_one_event_and_another_beside_it_is_not(baseline):
    posts = chatter(600, 1) + crowd("a", "earthquake", "Oakland", 40)
    posts += crowd("b", "earthquake shaking", "Oakland", 4) + crowd("c", "shaking", "Berkeley", 16)
    posts += crowd("d", "concert", "Oakland", 12)
    found = detect([replace(p, user=p.id) for p in posts], baseline, DEFAULT)
    assert [(list(event.terms), event.users) for event in found.events] == [
        (["earthquake", "shaking"], 60),
        (["concert"], 12),
    ]


@pytest.mark.parametrize("chosen", [DEFAULT, THESIS_EVENTS])
@pytest.mark.parametrize("said", ["4155550123 12b 00pm an", "ann_lee @田中 @bob bob"])
def test_no_word_of_a_handful_no_number_and_no_handle_is_a_term(baseline, chosen, said):
    quake = crowd("q", f"earthquake {said}", "Oakland", 16)
    quake[:5] = [replace(p, text=f"{p.text} elmstreet", town="Oakland") for p in quake[:5]]
    (event,) = detect(quake, baseline, chosen).events
    assert list(event.terms) == ["earthquake"]


@pytest.mark.parametrize(("people", "events"), [(7, 0), (9, 0), (10, 1)])
def test_fewer_than_ten_people_give_evidence_and_are_not_published(baseline, people, events):
    street = crowd("n", "jane doe", "Oakland", people)
    street += [replace(post, id=f"again{post.id}") for post in street]
    found = detect(chatter(600, 1) + street, baseline, DEFAULT)
    assert len(found.events) == events
    assert belief(found.vectors[0])["Oakland"] > 0.5


def test_a_busy_account_weighs_as_one_person_in_the_baseline():
    archive = [post for window in range(16) for post in chatter(150, window=window)]
    flood = [Post(str(i), "bot", "earthquake w1", None, i) for i in range(20_000)]
    once, often = (Baseline.learn(rows_of(archive + f), Timing()) for f in (flood[:1], flood))
    assert np.array_equal(once.words, often.words)
    assert np.array_equal(once.rates, often.rates)


def test_one_account_makes_no_event(baseline):
    spam = [Post(str(i), "bot", "earthquake", "Oakland", i) for i in range(10_000)]
    assert detect(chatter(600, 1) + spam, baseline, DEFAULT).events == []


def test_reposts_make_no_event(baseline):
    reposts = crowd("r", "RT @news: earthquake", "Oakland", 200)
    assert detect(chatter(600, 1) + reposts, baseline, DEFAULT).events == []


def test_a_flood_of_identical_posts_is_one_event(baseline):
    flood = crowd("f", "big earthquake right now", "Oakland", 100_000)
    assert [e.users for e in detect(chatter(600, 1) + flood, baseline, DEFAULT).events] == [100_000]


def test_keywords_narrow_the_search_and_need_no_burst(baseline):
    posts = [post for post in chatter(600, 1) if "w7" not in post.text.split()]
    posts += crowd("a", "w7", "Miami", 10) + crowd("b", "fire", "Denver", 20)
    assert towns_of(detect(posts, baseline, DEFAULT)) == ["Denver"]
    assert towns_of(detect(posts, baseline, EventSettings(keywords=("W7",)))) == ["Miami"]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(seed=st.integers(0, 2**32), by_thesis=st.booleans())
def test_order_and_duplicates_change_nothing(baseline, seed, by_thesis):
    rng = np.random.default_rng(seed)
    posts = chatter(200, 1) + crowd("a", "fire", "Miami", 30) + crowd("b", "fire", "Denver", 20)
    posts += crowd("q", "earthquake", "Oakland", 20) + crowd("q", "earthquake now", "Berkeley", 6)
    again = [posts[i] for i in rng.permutation(np.r_[: len(posts), rng.choice(len(posts), 300)])]
    chosen = THESIS_EVENTS if by_thesis else DEFAULT

    first, second = detect(posts, baseline, chosen), detect(again, baseline, chosen)

    assert first.events
    assert first.events == second.events
    assert authors_of(first, posts) == authors_of(second, again)
    assert np.array_equal(first.vectors, second.vectors)


def test_the_baseline_ignores_an_event_that_fills_half_of_the_archive():
    archive = [post for window in range(16) for post in chatter(300, window=window)]
    for window in range(8):
        snow = crowd(f"s{window}-", "snow", "Buffalo", 100)
        archive += [replace(post, time_ms=window * 600_000) for post in snow]
    baseline = Baseline.learn(rows_of(archive), Timing())

    assert baseline.of(word_hashes(["snow"])) < 0.005
    assert baseline.of(word_hashes(["the"])) > 0.7
