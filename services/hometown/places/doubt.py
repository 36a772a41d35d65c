"""How far a name is also an ordinary word, by word frequencies from the `wordfreq` package."""

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex
from hometown.places.spelling import spell_keys

_LANGUAGES = "en es pt fr de it nl tr id fil ru ar hi ja ko zh"
_ZIPF_BELOW_USERS = 1.9
"""A name that means only its places has about this Zipf frequency, under the log of their users:
London, with 9 million, has 5.3."""
_OTHER_LANGUAGE_ALLOWANCE = 0.5
"""Most writers do not know what a name means in another language."""
_UNLISTED_ZIPF = 1.5
_LEAST_ZIPF_BY_LETTERS = np.array([0, 0, 3.3, 3.3, 2.6, 2.0, _UNLISTED_ZIPF])
"""Any short string is somebody's word, name or initials."""
_COLLOCATION = 1.0
"""Two words stand together so many powers of ten more often than chance would have it."""
_ZIPF_OF_ALL_WORDS = 9.0


def doubts(meanings: pl.DataFrame, spoken: pl.DataFrame, letters: Array) -> pl.DataFrame:
    """`key, doubt`, from meanings with `key, name, country, users` and from `read_languages`.

    `spoken` also has the `users` who write each language in each country.
    """
    words = _read_words(letters)
    named = meanings.group_by("key").agg(pl.col("name").min(), pl.col("users").sum())

    # A language speaks of its own towns as often as English does of English ones.
    writers = pl.col("users").sum().over("language")
    english = spoken.filter(language="en")["users"].sum()
    local = spoken.select("country", "language", boost=pl.col("share") * english / writers)
    expected = (pl.col("users") * pl.col("boost").fill_null(0).clip(1)).sum().log10()
    as_words = (
        words.join(meanings, "key")
        .join(local, ["country", "language"], "left")
        .group_by("key", "language")
        .agg(doubt=pl.col("zipf").first() - expected)
        .select("key", pl.col("doubt") - (pl.col("language") != "en") * _OTHER_LANGUAGE_ALLOWANCE)
    )
    zipf = _zipf_of_phrases(named["name"], words, letters)
    as_phrases = named.select("key", doubt=pl.Series(zipf) - pl.col("users").log10())
    doubt = (pl.col("doubt").max() + _ZIPF_BELOW_USERS).clip(0)
    return pl.concat([as_words, as_phrases]).group_by("key").agg(doubt)


def _read_words(letters: Array) -> pl.DataFrame:
    import wordfreq

    parts = []
    for language in _LANGUAGES.split():
        bands = wordfreq.get_frequency_list(language, "large" if language == "en" else "small")
        listed = pl.DataFrame({"word": bands}, {"word": pl.List(pl.String)}).with_row_index("band")
        listed = listed.explode("word").drop_nulls()
        keys = spell_keys(listed["word"], letters)[0]
        listed = listed.with_columns(key=keys.values[keys.bounds[1:] - 1]).filter(keys.lengths > 0)
        # A band holds the words whose frequency is so many hundredths of a power of ten under 1.
        zipf = _ZIPF_OF_ALL_WORDS - pl.col("band").min() / 100
        parts.append(listed.group_by("key").agg(zipf=zipf).with_columns(language=pl.lit(language)))
    return pl.concat(parts)


def _zipf_of_phrases(names: pl.Series, words: pl.DataFrame, letters: Array) -> Array:
    """A guess at each name's frequency from that of its words, and from its length."""
    commonest = words.group_by("key").agg(pl.col("zipf").max())
    keys, tokens, sizes = spell_keys(names, letters)
    zipf = np.append(commonest["zipf"], _UNLISTED_ZIPF)
    rarity = (
        _ZIPF_OF_ALL_WORDS - _COLLOCATION - zipf[KeyIndex(commonest["key"].to_numpy()).find(tokens)]
    )
    together = _ZIPF_OF_ALL_WORDS - _COLLOCATION - np.add.reduceat(rarity, keys.bounds[:-1])
    size = sizes[keys.bounds[1:] - 1]
    is_spaced = (keys.lengths > 1) & (keys.lengths < size)
    floor = _LEAST_ZIPF_BY_LETTERS.take(size, mode="clip")
    guess: Array = np.maximum(together * is_spaced, floor)
    return guess
