"""Content clustering: which posts of a window are about the same thing (thesis, 4.3.1)."""

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, group_by
from hometown.methods.events.counting import count_people, run_starts, tally
from hometown.methods.events.settings import EventSettings, WindowTooLargeError
from hometown.methods.events.usual import UsualRates
from hometown.methods.events.window import Window
from hometown.text.tokens import word_hashes

_MOST_TOPICS = 1000
"""Bounds the work on a window. The topics that are most concentrated in space are kept."""
_BURST_DEVIATIONS = 3.0
_ROUNDING = 1e-9
"""Distances between term vectors often equal Eps exactly, and must not fall outside by rounding."""


def find_topics(window: Window, usual: UsualRates, settings: EventSettings) -> list[Array]:
    """The distinct posts of each cluster. No post is in two."""
    rows = window.rows
    keywords = word_hashes(list(settings.keywords)) if settings.keywords else np.empty(0, np.uint32)
    wanted = ~rows.is_repost | settings.reposts
    if settings.keywords:
        wanted &= rows.words.keep(np.isin(rows.words.values, keywords)).lengths > 0
    posts = np.flatnonzero(wanted & (rows.words.lengths > 0))
    if len(posts) > settings.max_posts and len(tally(rows.post[posts])[0]) > settings.max_posts:
        raise WindowTooLargeError(
            f"a window has more than the {settings.max_posts:,} posts that its clustering can hold;"
            " give keywords, or use a shorter window"
        )
    if len(posts) < settings.min_size:
        return []

    if settings.clustering == "dbscan":
        posts = window.distinct_posts(posts)
        topic = _dbscan(rows.words.take(posts), settings)
    else:
        topic = _leading_terms(window, posts, keywords, usual, settings)
    posts = posts[topic >= 0]
    _, members = group_by(topic[topic >= 0])
    large = np.flatnonzero(members.lengths >= settings.min_placed)
    return [window.distinct_posts(posts[members[i]]) for i in large]


def _dbscan(words: Ragged, settings: EventSettings) -> Array:
    from scipy.sparse import csr_array
    from sklearn.cluster import DBSCAN

    vocabulary, columns = np.unique(words.values, return_inverse=True)
    weights = np.repeat(1 / words.lengths, words.lengths)
    vectors = csr_array(
        (weights, columns.astype(np.int32), words.bounds.astype(np.int32)),
        shape=(len(words), len(vocabulary)),
    )
    clustering = DBSCAN(settings.eps + _ROUNDING, min_samples=settings.min_size)
    topic: Array = clustering.fit_predict(vectors)
    return topic


def _leading_terms(
    window: Window, posts: Array, keywords: Array, usual: UsualRates, settings: EventSettings
) -> Array:
    """Reduce each post to the one of its bursting terms that says most about place, or to -1.

    Posts with the same term are a cluster, so no two posts are ever compared.
    """
    rows = window.rows
    words = rows.words.take(posts)
    # A person counts once for a term. Counting posts is cheaper, and rules out nearly every word.
    authors = len(tally(rows.user[~rows.is_repost | settings.reposts])[0])

    def bursts(terms: Array, uses: Array) -> Array:
        expected = np.where(np.isin(terms, keywords), 0, usual.of(terms) * authors)
        chance = expected + _BURST_DEVIATIONS * np.sqrt(expected)
        bursting: Array = uses >= np.maximum(settings.burst_ratio * expected, chance)
        return bursting & (uses >= settings.min_size)

    terms, uses = tally(words.values)
    terms = terms[bursts(terms, uses)]
    topic = np.full(len(posts), -1)
    if not len(terms):
        return topic
    found = KeyIndex(terms).find(words.values)
    tokens = np.flatnonzero(found >= 0)
    term, holder = found[tokens], np.searchsorted(words.bounds, tokens, "right") - 1
    person = np.unique(rows.user[posts[holder]], return_inverse=True)[1]
    people = count_people(term, person)[1]

    score = _concentration(window, term, person, window.region[posts[holder]], len(terms))
    score[~bursts(terms, people)] = -np.inf
    ranked = np.argsort(-score, kind="stable")[:_MOST_TOPICS]
    ranked = ranked[np.isfinite(score[ranked])]
    rank = np.full(len(terms), _MOST_TOPICS)
    rank[ranked] = np.arange(len(ranked))
    starts = run_starts(holder)
    best = np.minimum.reduceat(rank[term], starts)
    topic[holder[starts]] = np.where(best < _MOST_TOPICS, best, -1)
    return topic


def _concentration(window: Window, term: Array, person: Array, region: Array, terms: int) -> Array:
    """The log-likelihood ratio of each term's authors having regions of their own."""
    regions = len(window.prior)
    placed = region >= 0
    cells, people = count_people(term[placed] * np.int64(regions) + region[placed], person[placed])
    term, region = np.divmod(cells, regions)
    everyone = np.bincount(window.region[window.population], minlength=regions) + 1.0
    expected = np.bincount(term, people, terms)[term] * (everyone / everyone.sum())[region]
    # Leaving each author out of their own count stops scattered authors from scoring.
    gain = people * np.log((people - 1 + expected) / (2 * expected))
    return np.bincount(term, gain, terms).astype(np.float64)
