"""ELIM under the thesis's settings, against a plain transcription of Algorithms 1 and 2."""

import math
from collections import Counter, defaultdict
from fractions import Fraction

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.core.timing import Timing
from hometown.methods.elim import THESIS_EVENTS, Baseline, WindowTooLargeError
from tests.support.windows import NAMES, TOWNS, Post, authors_of, detect, rows_of

NO_RATES = Baseline.learn(None, Timing())


def distance_km(first, second):
    (north, east), (north2, east2) = (map(math.radians, TOWNS[town]) for town in (first, second))
    haversine = (
        math.sin((north - north2) / 2) ** 2
        + math.cos(north) * math.cos(north2) * math.sin((east - east2) / 2) ** 2
    )
    return 2 * 6371.0088 * math.asin(math.sqrt(haversine))


def dbscan(posts, eps, min_points):
    vectors = [
        defaultdict(Fraction, dict.fromkeys(terms, Fraction(1, len(terms))))
        for terms in (set(post.text.split()) for post in posts)
    ]
    vocabulary = {term for vector in vectors for term in vector}
    neighbours = [
        [
            j
            for j, other in enumerate(vectors)
            if sum((vector[t] - other[t]) ** 2 for t in vocabulary) <= Fraction(str(eps)) ** 2
        ]
        for vector in vectors
    ]
    clusters, seen = [], set()
    for start in range(len(posts)):
        if start in seen or len(neighbours[start]) < min_points:
            continue
        members = [start]
        seen.add(start)
        for member in members:
            if len(neighbours[member]) >= min_points:
                members += [j for j in neighbours[member] if j not in seen]
                seen.update(neighbours[member])
        clusters.append([posts[i] for i in members])
    return clusters


def algorithm_1(posts, chosen):
    posts = [post for post in posts if post.text]
    if chosen.keywords:
        posts = [post for post in posts if set(post.text.split()) & set(chosen.keywords)]
    # A border point joins the first cluster to reach it, so the order is fixed by identity.
    posts = [posts[i] for i in np.argsort(rows_of(posts).post)]
    events = []
    for cluster in dbscan(posts, chosen.eps, chosen.min_size):
        placed = [post for post in cluster if post.town]
        if len({post.user for post in placed}) < 3:
            continue
        total_km = min(sum(distance_km(p.town, m.town) for p in placed) for m in placed)
        if total_km / len(placed) < chosen.max_km:
            events.append((cluster, total_km / len(placed)))
    return events


def algorithm_2(user, events):
    theta = Counter()
    for event, _ in events:
        if any(post.user == user for post in event):
            theta.update(post.town for post in event if post.user != user and post.town)
    return [theta[name] for name in NAMES]


def random_posts(rng):
    homes = {f"u{i}": rng.choice([*NAMES[:5], *NAMES[:3], None, None, None]) for i in range(20)}
    posts = []
    for i in range(50):
        user, topic = rng.choice(list(homes)), rng.integers(3)
        words = [f"t{topic}w{word}" for word in range(4) if rng.random() < 0.55]
        posts.append(Post(str(i), str(user), " ".join(words), homes[user]))
    return posts


def check(posts, chosen):
    expected, found = algorithm_1(posts, chosen), detect(posts, NO_RATES, chosen)
    authors = authors_of(found, posts)
    assert authors == [sorted({post.user for post in event}) for event, _ in expected]
    published = [(e, km) for e, km in expected if len({post.user for post in e}) >= 10]
    assert [event.posts for event in found.events] == [len(event) for event, _ in published]
    assert [e.dispersion_km for e in found.events] == pytest.approx([km for _, km in published])
    for user in {post.user for post in posts if not post.town}:
        own = [user in each for each in authors]
        assert found.vectors[own].sum(axis=0).tolist() == algorithm_2(user, expected)
    return len(expected)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    eps=st.sampled_from([0.2, 0.42, 0.5, 0.6]),
    min_points=st.integers(2, 8),
    max_km=st.sampled_from([30.0, 150.0, 800.0]),
    keywords=st.sampled_from([(), ("t0w0", "t1w2")]),
)
def test_events_and_evidence_are_those_of_the_algorithms(seed, eps, min_points, max_km, keywords):
    chosen = msgspec.structs.replace(
        THESIS_EVENTS, eps=eps, min_size=min_points, max_km=max_km, keywords=keywords
    )
    check(random_posts(np.random.default_rng(seed)), chosen)


def test_the_random_windows_hold_events():
    chosen = msgspec.structs.replace(THESIS_EVENTS, min_size=4, max_km=800.0)
    assert sum(check(random_posts(np.random.default_rng(seed)), chosen) for seed in range(3)) >= 3


@pytest.mark.parametrize(("count", "events"), [(14, 0), (15, 1)])
def test_the_preset_needs_fifteen_posts(count, events):
    posts = [Post(str(i), f"u{i}", "earthquake", "Oakland") for i in range(count)]
    assert check(posts, THESIS_EVENTS) == events


def test_a_window_that_dbscan_cannot_hold_is_refused_unless_keywords_shrink_it():
    posts = [Post(str(i), f"u{i}", "lunch") for i in range(THESIS_EVENTS.max_posts + 1)]
    with pytest.raises(WindowTooLargeError, match="give keywords"):
        detect(posts, NO_RATES, THESIS_EVENTS)
    narrowed = msgspec.structs.replace(THESIS_EVENTS, keywords=("earthquake",))
    assert detect(posts, NO_RATES, narrowed).events == []
