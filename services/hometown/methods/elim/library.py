"""What the wordfreq library knows of everyday language."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of
from hometown.text.tokens import scan, word_hashes

_STOP_WORDS = 250


def _languages() -> Iterator[list[list[str]]]:
    """For each language, its words in bands: those of band `i` have a frequency of 10^(-i/100)."""
    import wordfreq

    for _, path in sorted(wordfreq.available_languages("small").items()):
        yield wordfreq.read_cBpack(path)


def frequencies(least: float) -> tuple[Array, Array]:
    """Word hashes, and each one's share of running text in the language that uses it most."""
    listed = [
        (word, 10 ** (-band / 100))
        for bands in _languages()
        for band, words in enumerate(bands[: round(-100 * np.log10(least))])
        for word in words
    ]
    table = pl.DataFrame(listed, schema=["word", "share"], orient="row")
    table = table.sort("share", descending=True)
    # The library has already cut its text into words, so only their form is normalised.
    words = scan(Ragged.from_strings(table["word"].str.normalize("NFKC")))[0]
    hashes, first = np.unique(words.values, return_index=True)
    return hashes, table["share"].to_numpy()[words.owners[first]]


def stop_words(words: Array, uses: Array) -> Array:
    """The commonest words of the language that these distinct words are most likely written in."""
    lists = _stop_lists()
    uses_of_listed = np.append(uses, 0)[KeyIndex(words).find(lists.values)]
    return lists[int(np.bincount(lists.owners, uses_of_listed).argmax())]


@cache
def _stop_lists() -> Ragged:
    lists = [word_hashes(list(islice(chain(*bands), _STOP_WORDS))) for bands in _languages()]
    return Ragged(np.concatenate(lists), bounds_of(np.array(list(map(len, lists)))))
