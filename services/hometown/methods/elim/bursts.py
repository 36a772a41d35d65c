"""The terms that a window's authors use far more than the baseline predicts."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of, tally
from hometown.methods.elim.counting import count_people
from hometown.methods.elim.settings import EventSettings
from hometown.methods.elim.window import Window

_MOST_TERMS = 1000
"""Bounds the work on a window."""
_POSTS_AT_ONCE = 20_000
"""Their words fit the cache, where a whole window's take hundreds of megabytes."""
_CHANCE = 1e-5
"""Thousands of words are tested in every window, so a burst must be this unlikely."""


@dataclass(frozen=True)
class Bursts:
    terms: Array
    expected: Array
    """How many people the baseline would have use each."""
    posts: Ragged
    """The positions of the rows that hold each."""

    def people(self, window: Window) -> Array:
        terms, people = count_people(self.posts.owners, window.rows.user[self.posts.values])
        return np.bincount(terms, people, len(self.terms))

    def take(self, indices: Array) -> "Bursts":
        return Bursts(self.terms[indices], self.expected[indices], self.posts.take(indices))


def is_burst(people: Array, expected: Array, settings: EventSettings) -> Array:
    from scipy.special import pdtrc

    bursting: Array = people >= np.maximum(settings.burst_ratio * expected, settings.min_size)
    bursting[bursting] = pdtrc(people[bursting] - 1, expected[bursting]) <= _CHANCE
    return bursting


def find_bursts(window: Window) -> Bursts:
    """Among the window's reports. A keyword needs no burst."""
    rows, posts = window.rows, window.reports
    if len(posts) < window.settings.min_size:
        return Bursts(np.empty(0, np.uint32), np.empty(0), Ragged.empty(0, np.int64))
    # A person counts once for a term. Counting posts is cheaper, and rules out nearly every word.
    terms, uses = tally(rows.words.take(posts).values)
    expected = window.baseline.of(terms) * window.volume * ~np.isin(terms, window.keywords)
    likely = is_burst(uses, expected, window.settings)
    terms, expected = terms[likely], expected[likely]
    if not len(terms):
        return Bursts(terms, expected, Ragged.empty(0, np.int64))
    term, holder = _find_uses(rows.words, posts, KeyIndex(terms))
    by_term = np.sort(term.astype(np.int64) * len(rows) + holder) % len(rows)
    return still_bursting(
        window, Bursts(terms, expected, Ragged(by_term, bounds_of(np.bincount(term))))
    )


def still_bursting(window: Window, bursts: Bursts) -> Bursts:
    """The terms whose posts are by enough people."""
    return bursts.take(
        np.flatnonzero(is_burst(bursts.people(window), bursts.expected, window.settings))
    )


def most_concentrated(window: Window, bursts: Bursts) -> Bursts:
    """The terms that are most concentrated in space, in that order."""
    score = _concentration(window, bursts)
    return bursts.take(np.lexsort((-bursts.people(window), -score))[:_MOST_TERMS])


def _find_uses(words: Ragged, posts: Array, terms: KeyIndex) -> tuple[Array, Array]:
    """Each use of a term: which term it is, and in which post."""
    used, holders = [], []
    for block in np.array_split(posts, len(posts) // _POSTS_AT_ONCE + 1):
        lists = words.take(block)
        found = terms.find(lists.values)
        tokens = np.flatnonzero(found >= 0)
        used.append(found[tokens])
        holders.append(block[np.searchsorted(lists.bounds, tokens, "right") - 1])
    return np.concatenate(used), np.concatenate(holders)


def _concentration(window: Window, bursts: Bursts) -> Array:
    """The log-likelihood ratio of each term's authors having regions of their own."""
    term, terms = bursts.posts.owners, len(bursts.terms)
    person, region = window.rows.user[bursts.posts.values], window.region[bursts.posts.values]
    regions = max(len(window.prior), window.region.max() + 1)
    placed = region >= 0
    cells, people = count_people(term[placed] * np.int64(regions) + region[placed], person[placed])
    term, region = np.divmod(cells, regions)
    everyone = np.bincount(window.region[window.population], minlength=regions) + 1.0
    expected = np.bincount(term, people, terms)[term] * (everyone / everyone.sum())[region]
    # Leaving each author out of their own count stops scattered authors from scoring.
    gain = people * np.log((people - 1 + expected) / (2 * expected))
    return np.bincount(term, gain, terms)
