"""Content clustering: which posts of a window are about the same thing (thesis, 4.3.1)."""

import numpy as np

from hometown.arrays import Array, Ragged, group_by, tally
from hometown.methods.elim.bursts import Bursts
from hometown.methods.elim.settings import EventSettings, WindowTooLargeError
from hometown.methods.elim.window import Window

_ROUNDING = 1e-9
"""Distances between term vectors often equal Eps exactly, and must not fall outside by rounding."""


def reports(window: Window, keywords: Array, settings: EventSettings) -> Array:
    """The positions of the posts that may report an event."""
    rows = window.rows
    wanted = ~rows.is_repost | settings.reposts
    if settings.keywords:
        wanted &= rows.words.keep(np.isin(rows.words.values, keywords)).lengths > 0
    posts = np.flatnonzero(wanted)
    if len(posts) > settings.max_posts and len(tally(rows.post[posts])[0]) > settings.max_posts:
        raise WindowTooLargeError(
            f"a window has more than the {settings.max_posts:,} posts that its clustering can hold;"
            " give keywords, or use a shorter window"
        )
    return posts


def find_topics(window: Window, posts: Array, bursts: Bursts, settings: EventSettings) -> Ragged:
    """The posts of each topic, the most promising first. Topics may overlap.

    By default a topic is the posts that share a bursting term, so no two posts are ever compared.
    """
    if settings.clustering == "bursts":
        return bursts.posts
    posts = window.distinct_posts(posts)
    posts = posts[window.rows.words.lengths[posts] > 0]
    if len(posts) < settings.min_size:
        return Ragged.empty(0, np.int64)
    cluster = dbscan(window.rows.words.take(posts), settings)
    _, members = group_by(cluster[cluster >= 0])
    return Ragged(posts[cluster >= 0][members.values], members.bounds)


def dbscan(words: Ragged, settings: EventSettings) -> Array:
    """The cluster of each post, or -1, by its vector of 1/|T| for each of its terms T."""
    from scipy.sparse import csr_array
    from sklearn.cluster import DBSCAN

    vocabulary, columns = np.unique(words.values, return_inverse=True)
    weights = np.repeat(1 / words.lengths, words.lengths)
    vectors = csr_array(
        (weights, columns.astype(np.int32), words.bounds.astype(np.int32)),
        shape=(len(words), len(vocabulary)),
    )
    clustering = DBSCAN(settings.eps + _ROUNDING, min_samples=settings.min_size)
    cluster: Array = clustering.fit_predict(vectors)
    return cluster
