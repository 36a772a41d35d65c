"""The terms that a window's authors use far more than the baseline predicts."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of, tally
from hometown.methods.elim.counting import count_people, volume
from hometown.methods.elim.window import Window

_MOST_TERMS = 1000
"""Bounds the work on a window. The terms that are most concentrated in space are kept."""
_POSTS_AT_ONCE = 20_000
"""Their words fit the cache, where a whole window's take hundreds of megabytes."""
_CHANCE = 1e-5
"""Thousands of words are tested in every window, so a burst must be this unlikely."""


@dataclass(frozen=True)
class Bursts:
    """Bursting terms, from the most concentrated in space to the least."""

    terms: Array
    people: Array
    """How many of the window's authors used each."""
    posts: Ragged
    """The positions of the rows that hold each."""


def find_bursts(window: Window) -> Bursts:
    """Among the window's reports. A keyword needs no burst."""
    from scipy.special import pdtrc

    rows, posts, settings = window.rows, window.reports, window.settings
    counted = ~rows.is_repost | settings.reposts
    size = volume(rows.user[counted], rows.post[counted])

    def are_bursting(terms: Array, uses: Array) -> Array:
        expected = np.where(np.isin(terms, window.keywords), 0, window.baseline.of(terms) * size)
        bursting: Array = uses >= np.maximum(settings.burst_ratio * expected, settings.min_size)
        bursting[bursting] = pdtrc(uses[bursting] - 1, expected[bursting]) <= _CHANCE
        return bursting

    # A person counts once for a term. Counting posts is cheaper, and rules out nearly every word.
    terms, uses = tally(rows.words.take(posts).values)
    terms = terms[are_bursting(terms, uses)]
    if not len(terms):
        return Bursts(terms, uses[:0], Ragged.empty(0, np.int64))
    term, holder = _find_uses(rows.words, posts, KeyIndex(terms))
    person = rows.user[holder]
    people = count_people(term, person)[1]

    score = _concentration(window, term, person, window.region[holder], len(terms))
    ranked = np.lexsort((-people, -score))
    ranked = ranked[are_bursting(terms, people)[ranked]][:_MOST_TERMS]
    by_term = np.sort(term.astype(np.int64) * len(rows) + holder) % len(rows)
    holders = Ragged(by_term, bounds_of(np.bincount(term)))
    return Bursts(terms[ranked], people[ranked], holders.take(ranked))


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
    return np.bincount(term, gain, terms)
