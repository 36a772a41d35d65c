"""How much each word is used when nothing is happening."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hometown.arrays import Array, KeyIndex
from hometown.core.rows import Rows
from hometown.core.timing import Timing
from hometown.methods.events.counting import count_people, tally
from hometown.text.hashing import pair_keys

_STRETCHES = 16
_QUIET_RANK = 3
"""The usual rate is that of the fourth quietest stretch, so events may fill the other twelve."""
_LEAST_POSTS = 100 * _STRETCHES
_POSTS_PER_STRETCH = 200_000


@dataclass(frozen=True)
class UsualRates:
    """The share of a window's authors who use a word."""

    words: Array
    """Distinct uint32 hashes."""
    rates: Array
    """float32: one for each word, and last the rate of any other. All 0 if nothing is known."""

    @classmethod
    def learn(cls, rows: Rows | None, timing: Timing) -> Self:
        """From an archive, which may hold the very events that are to be found."""
        if rows is None or np.count_nonzero(~rows.is_repost) < _LEAST_POSTS:
            return cls(np.empty(0, np.uint32), np.zeros(1, np.float32))
        original = np.flatnonzero(~rows.is_repost)
        in_order = original[np.lexsort((rows.post[original], rows.time_ms[original]))]
        stretches = [_count(rows, part, timing) for part in np.array_split(in_order, _STRETCHES)]

        words, stretches_used = tally(np.concatenate([words for words, _, _ in stretches]))
        words = words[stretches_used >= _STRETCHES - _QUIET_RANK]
        index = KeyIndex(words)
        rates = np.zeros((_STRETCHES, len(words) + 1))
        for rate, (used, people, authors) in zip(rates, stretches, strict=True):
            found = index.find(used)
            rate[found[found >= 0]] = people[found >= 0]
            # One more use makes up for taking a low count, and leaves no word impossible.
            rate[:] = (rate + 1) / (authors + 1)
        return cls(words, np.sort(rates, axis=0)[_QUIET_RANK].astype(np.float32))

    @property
    def are_known(self) -> bool:
        return bool(self.rates[-1] > 0)

    def of(self, words: Array) -> Array:
        rates: Array = self.rates[self._index.find(words)]
        return rates

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.words)


def _count(rows: Rows, stretch: Array, timing: Timing) -> tuple[Array, Array, int]:
    """Words, their authors and all authors, where a person counts once in each window."""
    author = pair_keys(rows.user[stretch], timing.window_of(rows.time_ms[stretch]))
    sampled = (author >> np.uint64(32)) % np.uint64(-(-len(stretch) // _POSTS_PER_STRETCH)) == 0
    authors, author = np.unique(author[sampled], return_inverse=True)
    words = rows.words.take(stretch[sampled])
    return *count_people(words.values, np.repeat(author, words.lengths)), len(authors)
