"""The words under which an event is published."""

import re

import numpy as np

from hometown.arrays import Array, KeyIndex
from hometown.methods.elim.bursts import Bursts
from hometown.methods.elim.window import Window
from hometown.text.tokens import spell

_LEAST_AUTHORS = 6
"""A word of a handful of people could be a neighbour's name or street."""
_MOST_TERMS = 6
_LEAST_WEIGHT = 0.05
_TEXTS_READ = 200
_HANDLE = r"@(?: (?=[^ -~]))?(\w+)"  # Segmenting puts a space before a Japanese name.


def terms_of(window: Window, posts: Array, bursts: Bursts) -> list[str]:
    """The bursting terms that mark the posts out, the most telling first. No number or handle."""
    terms, people = window.count_words(posts)
    found = KeyIndex(bursts.terms).find(terms)
    usable = (found >= 0) & (people >= _LEAST_AUTHORS)
    weight = people[usable] ** 2 / bursts.people[found[usable]]
    best = np.argsort(-weight, kind="stable")
    terms = terms[usable][best[weight[best] >= _LEAST_WEIGHT * weight.max(initial=0)]]

    # Only placed posts travel with their text.
    texts = window.rows.text.take(window.authors(window.placed(posts))[:_TEXTS_READ])
    spelling = spell(texts, terms)
    mentions = [set(re.findall(_HANDLE, text.decode())) for text in texts.to_bytes()]
    return [
        word
        for word in map(spelling.get, terms.tolist())
        if word and not re.search(r"[\d_]", word) and sum(word in each for each in mentions) < 2
    ][:_MOST_TERMS]
