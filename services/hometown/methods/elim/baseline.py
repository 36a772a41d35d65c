"""How much each word is used when nothing is happening."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hometown.arrays import Array, KeyIndex, group_by, tally
from hometown.core.rows import Rows
from hometown.core.timing import Timing
from hometown.methods.elim.counting import count_people, ordinary, volume
from hometown.methods.elim.library import RAREST_SHARE, frequencies
from hometown.text.hashing import pair_keys

_STRETCHES = 16
_QUIET_RANK = 3
"""Stretches are compared with the fourth quietest, so an event may fill the other twelve."""
_UNSEEN_USES = 0.25
"""Added to each stretch's count: a word that most stretches lack may still be used this much."""
_LEAST_POSTS = 100 * _STRETCHES
_POSTS_PER_STRETCH = 200_000
_LIBRARY_WORDS_A_POST = 30
"""About twice the truth, since every stream has habits that a library cannot know."""


@dataclass(frozen=True)
class Baseline:
    """How many of a window's authors use a word, for each post of the window's `volume`."""

    words: Array
    """Distinct uint32 hashes."""
    rates: Array
    """float32: one for each word, and last the rate of any other, which is 0 if none is known."""

    @classmethod
    def learn(cls, rows: Rows | None, timing: Timing, least_posts: int = _LEAST_POSTS) -> Self:
        """From an archive, which may hold the very events that are to be found."""
        if rows is None or len(posts := _ordinary_posts(rows, timing)) < least_posts:
            return cls(np.empty(0, np.uint32), np.zeros(1, np.float32))
        stretches = [_count(rows, part, timing) for part in np.array_split(posts, _STRETCHES)]

        words, stretches_used = tally(np.concatenate([words for words, _, _ in stretches]))
        words = words[stretches_used > _QUIET_RANK]
        index = KeyIndex(words)
        uses = np.zeros((_STRETCHES, len(words) + 1), np.float32)
        for own, (used, people, _) in zip(uses, stretches, strict=True):
            found = index.find(used)
            own[found[found >= 0]] = people[found >= 0]
        sizes = np.array([[max(size, 1)] for _, _, size in stretches], np.float32)

        quiet = np.sort((uses + 1) / sizes, axis=0)[_QUIET_RANK] * sizes
        is_calm = uses <= 2 * quiet + 3 * np.sqrt(quiet)
        rates = ((uses + _UNSEEN_USES) * is_calm).sum(axis=0) / (sizes * is_calm).sum(axis=0)
        return cls(words, rates.astype(np.float32))

    @classmethod
    def from_library(cls) -> Self:
        """From word frequencies in 42 languages, for a model that has seen no archive."""
        words, shares = frequencies()
        rates = -np.expm1(-np.append(shares, RAREST_SHARE) * _LIBRARY_WORDS_A_POST)
        return cls(words, rates.astype(np.float32))

    @property
    def is_known(self) -> bool:
        return bool(self.rates[-1] > 0)

    def of(self, words: Array) -> Array:
        rates: Array = self.rates[self._index.find(words)]
        return rates

    def seen(self, words: Array) -> Array:
        """The rates of those of the words that have one of their own."""
        found = self._index.find(words)
        return self.rates.take(found[found >= 0])

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.words)


def _authors(rows: Rows, posts: Array, timing: Timing) -> Array:
    """A person is a new author in each window."""
    return pair_keys(timing.window_of(rows.time_ms[posts]).astype(np.uint64), rows.user[posts])


def _ordinary_posts(rows: Rows, timing: Timing) -> Array:
    """In time order, without reposts, and no more by any author than ordinary people write."""
    posts = np.lexsort((rows.post, rows.time_ms))
    posts = posts[~rows.is_repost[posts]]
    own = group_by(_authors(rows, posts, timing))[1]
    is_early = np.arange(len(posts)) - own.bounds[own.owners] < ordinary(own.lengths)
    return posts.take(np.sort(own.values[is_early]))


def _count(rows: Rows, stretch: Array, timing: Timing) -> tuple[Array, Array, int]:
    """Words, how many authors used each, and the volume."""
    author = _authors(rows, stretch, timing)
    sampled = (author >> np.uint64(32)) % np.uint64(-(-len(stretch) // _POSTS_PER_STRETCH)) == 0
    stretch, author = stretch[sampled], author[sampled]
    words = rows.words.take(stretch)
    used, people = count_people(words.values, np.repeat(author, words.lengths))
    return used, people, volume(author, rows.post[stretch])
