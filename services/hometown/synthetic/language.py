"""What generated users write: everyday words by Zipf's law, and words of their own town."""

from functools import cache

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.synthetic.population import zipf_ranks

VOCABULARY = 500_000
_FEWEST_WORDS, _MOST_WORDS = 11, 21
_LOCAL_SHARE, _DISTANT_TOWN_SHARE = 0.2, 0.03
_LOCAL_ENDINGS = ["", "life", "eats", "traffic", "fans", "weather", "nights", "music"]
_CONSONANTS = np.frombuffer(b"bdfghjklmnprstvz", np.uint8)
_VOWELS = np.frombuffer(b"aeiou", np.uint8)


def everyday_text(count: int, random: np.random.Generator) -> pl.Series:
    """Sentences that say nothing of place."""
    ranks = zipf_ranks(random.random((count, _MOST_WORDS), np.float32), VOCABULARY)
    lengths = pl.Series(random.integers(_FEWEST_WORDS, _MOST_WORDS + 1, count))
    words = _everyday_words().gather(ranks.ravel().view(np.uint32)).reshape((count, _MOST_WORDS))
    return pl.select(
        pl.lit(words).arr.to_list().list.head(pl.lit(lengths)).list.join(" ")
    ).to_series()


def local_words(places: pl.Series, town: Array, random: np.random.Generator) -> pl.Series:
    """For some posts a word such as `denvereats`, mostly of the author's town; else null."""
    count = len(town)
    draw = random.random(count)
    named = np.where(draw < _DISTANT_TOWN_SHARE, random.integers(len(places), size=count), town)
    names = places.str.to_lowercase().str.replace_all(r"\W", "")
    words = pl.concat([names + ending for ending in _LOCAL_ENDINGS])
    chosen = named + len(places) * zipf_ranks(random.random(count), len(_LOCAL_ENDINGS))
    return words.gather(pl.Series(chosen).set(pl.Series(draw >= _LOCAL_SHARE), None))


@cache
def _everyday_words() -> pl.Series:
    """Distinct words of one to three syllables. The commoner a word, the shorter it is."""
    syllables = len(_CONSONANTS) * len(_VOWELS)
    rank = np.arange(VOCABULARY)
    letters = np.zeros((VOCABULARY, 7), np.uint8)
    letters[:, 0] = _CONSONANTS[(rank * 7 // len(_VOWELS) + 4) % len(_CONSONANTS)]
    for place in range(3):
        reached = rank >= (syllables**place if place else 0)
        consonant, vowel = np.divmod(rank // syllables**place % syllables, len(_VOWELS))
        letters[:, 2 * place + 1] = _VOWELS[vowel] * reached
        letters[:, 2 * place + 2] = _CONSONANTS[consonant] * reached
    return pl.Series(letters.view("S7").ravel().tolist()).cast(pl.String)
