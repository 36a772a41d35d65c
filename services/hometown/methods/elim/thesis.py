"""The thesis's detector (Algorithm 1): DBSCAN over posts, then a bound on their dispersion."""

from functools import cached_property

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.methods.elim.bursts import find_bursts
from hometown.methods.elim.event import Event, describe
from hometown.methods.elim.settings import EventSettings
from hometown.methods.elim.sites import Sites
from hometown.methods.elim.window import Candidate, Window

_ROUNDING = 1e-9
"""Distances between term vectors often equal Eps exactly, and must not fall outside by rounding."""


class ThesisDetector:
    def __init__(self, window: Window, sites: Sites) -> None:
        self._window = window

    @cached_property
    def candidates(self) -> list[Candidate]:
        window, settings = self._window, self._window.settings
        posts = window.distinct_posts(window.reports)
        posts = posts[window.rows.words.lengths[posts] > 0]
        if len(posts) < settings.min_size:
            return []
        cluster = dbscan(window.rows.words.take(posts), settings)
        topics = (posts[cluster == number] for number in range(cluster.max() + 1))
        return [
            Candidate(topic, placed, placed, placed[:0])
            for topic in topics
            if len(window.authors(placed := window.placed(topic))) >= settings.min_placed
            and window.medoid(placed)[1] < settings.max_km
        ]

    @property
    def events(self) -> list[Event]:
        window = self._window
        bursting = find_bursts(window).terms
        return [event for each in self.candidates if (event := describe(window, each, bursting))]


def dbscan(words: Ragged, settings: EventSettings) -> Array:
    """The cluster of each post, or -1, by its vector of 1/|T| for each of its terms T."""
    from scipy.sparse import csr_array
    from sklearn.cluster import DBSCAN

    columns = np.unique(words.values, return_inverse=True)[1].astype(np.int32)
    weights = np.repeat(1 / words.lengths, words.lengths)
    vectors = csr_array((weights, columns, words.bounds.astype(np.int32)))
    clustering = DBSCAN(settings.eps + _ROUNDING, min_samples=settings.min_size)
    cluster: Array = clustering.fit_predict(vectors)
    return cluster
