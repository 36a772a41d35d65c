"""What the wordfreq library knows of everyday language."""

import io
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of
from hometown.cache import cached
from hometown.text.tokens import scan, word_hashes

RAREST_SHARE = 3e-6
_STOP_WORDS = 250


def frequencies() -> tuple[Array, Array]:
    """Word hashes, and each one's share of running text in the language that uses it most."""
    return _tables()["words"], _tables()["shares"]


def stop_words(words: Array, uses: Array) -> Array:
    """The commonest words of the language that these distinct words are most likely written in."""
    lists = Ragged(_tables()["stop_words"], _tables()["stop_bounds"])
    uses_of_listed = np.append(uses, 0)[KeyIndex(words).find(lists.values)]
    return lists[int(np.bincount(lists.owners, uses_of_listed).argmax())]


@cache
def _tables() -> dict[str, Any]:
    code = ["methods/elim/library.py", "text/*.py"]
    return dict(np.load(io.BytesIO(cached("words", _build, code=code, packages=["wordfreq"]))))


def _build() -> bytes:
    import wordfreq

    tables, stop_lists = [], []
    for _, path in sorted(wordfreq.available_languages("small").items()):
        # The words of band `i` have a frequency of 10^(-i/100).
        bands = wordfreq.read_cBpack(path)[: round(-100 * np.log10(RAREST_SHARE))]
        shares = np.repeat(10 ** (-np.arange(len(bands)) / 100), list(map(len, bands)))
        tables.append(pl.DataFrame({"word": list(chain(*bands)), "share": shares}))
        stop_lists.append(word_hashes(list(islice(chain(*bands), _STOP_WORDS))))
    table = pl.concat(tables).sort("share", descending=True)
    # The library has already cut its text into words, so only their form is normalised.
    words = scan(Ragged.from_strings(table["word"].str.normalize("NFKC")))[0]
    hashes, first = np.unique(words.values, return_index=True)
    np.savez(
        file := io.BytesIO(),
        words=hashes,
        shares=table["share"].to_numpy()[words.owners[first]].astype(np.float32),
        stop_words=np.concatenate(stop_lists),
        stop_bounds=bounds_of(np.array(list(map(len, stop_lists)))),
    )
    return file.getvalue()
