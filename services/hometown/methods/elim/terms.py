"""The words under which an event is published."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.methods.elim.library import stop_words
from hometown.methods.elim.window import Window
from hometown.text.tokens import spell

MORE_THAN_A_HANDFUL = 6
"""A word of fewer people could be a neighbour's name or street."""
MOST_TERMS = 6
_TERMS_KEPT = 12
"""More than are published, since events are linked by them."""
_LEAST_WEIGHT = 0.03
_TEXTS_READ = 200
_TAGS_A_PLAIN_USE = 9
_UNREADABLE = r"[\d_]|^[a-z]{1,2}$"
_HANDLE = r"@(?: (?=[^ -~]))?(\w+)"  # Segmenting puts a space before a Japanese name.


def terms_of(window: Window, posts: Array, bursting: Array) -> dict[str, int]:
    """The words that mark the posts out, the most telling first, and how many people used each.

    None but a keyword is a number, a handle or one of a language's commonest words. Without a
    baseline to tell rare words from common ones, only the `bursting` ones are considered.
    """
    words, people = window.count_words(posts)
    common = np.setdiff1d(stop_words(words, people), window.keywords)
    usable = (people >= MORE_THAN_A_HANDFUL) & ~np.isin(words, common)
    words, people = words[usable], people[usable]
    lift = people / len(window.authors(posts)) / np.maximum(window.baseline.of(words), 1e-6)
    is_telling = window.baseline.is_known & (lift >= window.settings.burst_ratio)
    weight = people * np.log1p(lift) * (is_telling | np.isin(words, bursting))
    best = np.argsort(-weight, kind="stable")
    best = best[weight[best] > _LEAST_WEIGHT * weight.max(initial=0)]

    texts = _some_texts(window, posts)
    spelling = spell(texts, words[best])
    mentions = [set(re.findall(_HANDLE, each.decode())) for each in texts.to_bytes()]
    terms = [
        (word, int(people[i]))
        for i in best
        if (word := spelling.get(int(words[i])))
        and (words[i] in window.keywords or not re.search(_UNREADABLE, word))
        and sum(word in each for each in mentions) < 2
    ]
    return dict(terms[:_TERMS_KEPT])


def are_only_hashtags(window: Window, posts: Array, terms: Iterable[str]) -> bool:
    """A joke or a campaign spreads under a tag, where a happening is also told in plain words."""
    texts = _some_texts(window, posts).to_bytes()
    written = Counter(re.findall(r"#?[\w']+", b" ".join(texts).decode()))
    return all(written[f"#{term}"] > _TAGS_A_PLAIN_USE * written[term] for term in terms)


def _some_texts(window: Window, posts: Array) -> Ragged:
    """One for each of some authors. Only posts with a site travel with their text."""
    text = window.rows.text
    has_text = text.bounds[posts + 1] > text.bounds[posts]
    return text.take(window.authors(posts[has_text])[:_TEXTS_READ])
