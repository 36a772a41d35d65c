"""TL-words: the words that are local during one period."""

from itertools import pairwise, starmap
from typing import Any

import numpy as np
from scipy import sparse

from hometown.arrays import Array, KeyIndex, begins_run, tally
from hometown.core.evidence import UNITS_PER_NAT, VectorTable
from hometown.core.rows import Rows
from hometown.core.token_sets import are_first_uses
from hometown.methods.area import Area
from hometown.methods.olim.words import log_ratios
from hometown.text.hashing import pair_keys

# Set by hand on the data sets of docs/accuracy.md.
_LOCAL_ODDS, _LEAST_CHANCE = 1e-4, 0.9
"""Few of a period's words are local just then, so it takes several users to show one."""
_WORDS_A_PERSON = 100

_PEOPLE_AT_ONCE = 10_000
"""Counting all of a large period at once would take gigabytes."""


def count_occurrences(rows: Rows, region: Array, regions: int) -> tuple[Array, Any]:
    """The words in use, and a sparse matrix of how many people used each in each region.

    An account is one person: it is in one region, and has no more words than a person writes.
    """
    order = _posts_from_main_region(rows, region)
    firsts = np.flatnonzero(begins_run(rows.user[order]))

    def count_cells(start: int, stop: int) -> tuple[Array, Array, Array]:
        own = firsts[(start <= firsts) & (firsts < stop)]
        used = rows.words.take(order[start:stop]).join(own - start)
        used = used.keep(are_first_uses(used)).heads(_WORDS_A_PERSON)
        homes = np.repeat(region[order[own]].astype(np.uint64), used.lengths)
        cells, people = tally(used.values.astype(np.uint64) << 32 | homes)
        return (cells >> 32).astype(np.uint32), cells.astype(np.int32), people.astype(np.int32)

    spans = pairwise([0, *firsts[_PEOPLE_AT_ONCE::_PEOPLE_AT_ONCE].tolist(), len(order)])
    word, column, people = map(np.concatenate, zip(*starmap(count_cells, spans), strict=True))
    words, _ = tally(word)
    entries = people, (KeyIndex(words).find(word), column)
    return words, sparse.csr_array(entries, (len(words), regions))


def _posts_from_main_region(rows: Rows, region: Array) -> Array:
    """Each user's posts from the region where they made most, in an order that hashes fix."""
    order = np.lexsort((rows.post, region, rows.user))
    order = order[region[order] >= 0]
    begins_visit = begins_run(pair_keys(rows.user[order], region[order]))
    user, visit = rows.user[order[begins_visit]], np.cumsum(begins_visit) - 1
    by_posts = np.lexsort((-np.bincount(visit[begins_visit | begins_run(rows.post[order])]), user))
    return order.compress(np.isin(visit, by_posts[begins_run(user[by_posts])]))


def newly_local_words(
    words: Array, occurrences: Any, area: Area, static: VectorTable, min_users: int
) -> VectorTable:
    """A word is left out if its SL vector already points to the same place."""
    local, ratios = log_ratios(occurrences, area, min_users, _LOCAL_ODDS, _LEAST_CHANCE)
    words, vectors = words[local], ratios.mean(0) * UNITS_PER_NAT
    rows = np.append(static.rows, -1)[static.index.find(words)]
    known = static.vectors[rows[rows >= 0]]
    at_peak = known[np.arange(len(known)), vectors[rows >= 0].argmax(1)]
    is_new = rows < 0
    is_new[rows >= 0] = at_peak < known.max(1) / 2
    return VectorTable.of(words[is_new], np.rint(vectors[is_new]).astype(np.int32))
