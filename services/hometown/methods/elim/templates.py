"""Posts written from one template: a weather service's feeds, a petition, a pasted headline."""

import numpy as np

from hometown.arrays import Array
from hometown.methods.elim.bursts import Bursts
from hometown.methods.elim.window import Window

# Set by hand, and checked on the weather feeds of the disasters set.
_AUTHORS_READ = 64
_LEAST_FIXED_WORDS = 6
_LEAST_SHARE = 0.6
"""Of a term's authors, for a word to be fixed; and of a post's words, for it to be a copy."""


def find_copies(window: Window, bursts: Bursts) -> Array:
    """Marks the rows that are mostly made of words which most authors of some term share.

    People who see one thing share a word or two. A template's own words burst with it, so it is
    found under those even where people outnumber it under the others.
    """
    is_copy = np.zeros(len(window.rows), bool)
    for used in bursts.posts.lists():
        authors = window.authors(window.distinct_posts(used))[:_AUTHORS_READ]
        words, people = window.count_words(authors)
        fixed = words[people >= _LEAST_SHARE * len(authors)]
        if len(fixed) >= _LEAST_FIXED_WORDS:
            own = window.rows.words.take(used)
            shared = own.keep(np.isin(own.values, fixed)).lengths
            is_copy[used] |= shared >= np.maximum(_LEAST_FIXED_WORDS, _LEAST_SHARE * own.lengths)
    return is_copy
