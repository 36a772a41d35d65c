"""The claims that posts make: by profile, bio, text, geotag and language."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged, bounds_of
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import NO_TOWN, world
from hometown.places import claim
from hometown.places.claim import CUE_SHIFT, KIND_SHIFT, Cue, Kind, Mark, plain_claims
from hometown.places.scanning import Field, scan

_COORDINATES = r"(?:^|[^\d.])(-?\d{1,2}\.\d{2,})\s*,\s*(-?\d{1,3}\.\d{2,})"
_WARD_AFTER_CITY = r"(\p{Han}{2}[市 ]) ?\p{Han}{1,3}区.*"
"""Few wards are in the gazetteer, and many have the name of a town elsewhere."""
_BOT_NAME = r"(?i:(?:^|[-_.\d])bot|news(?:feed)?|rss)(?:$|[-_.@\d])|[a-z]Bot\b"
_SIGNS_OF_LANGUAGES = {
    "ja": r"[\p{Hiragana}\p{Katakana}]{2}",
    "ko": r"\p{Hangul}{2}",
    "th": r"\p{Thai}{3}",
    "ar": r"ة|\bال\p{Arabic}",
    "ru": r"\p{Cyrillic}[ыэ]",
    "pt": r"(?i)\b(?:não|você|também)\b",
    "es": r"[¿¡]|ción\b",
}
_ENGLISH_WORDS = [" the ", " and ", " you ", " my ", " for ", " with ", " this ", " of ", " is "]
"""These give a language away where the platform names none."""


def read_claims(posts: pl.DataFrame, geotags: Array, is_repost: Array) -> Ragged:
    """The undated claims of each post of a `POST_SCHEMA` table, whose geotags are GeoNames ids."""
    named = scan(posts["text"], Field.POST)
    is_stated = claim.cues(named.values) == Cue.HOME
    kind = np.where(is_stated, Kind.STATED, Kind.NAMED)
    kind[is_repost[named.owners]] = Kind.REPOSTED
    wrote = _languages(posts) | np.where(is_repost, Kind.REPOST, Kind.POST) << KIND_SHIFT
    is_bot = posts["is_bot"].fill_null(False) | posts["username"].str.contains(_BOT_NAME)
    return side_by_side(
        [
            *_of_field(posts["profile_location"], Kind.PROFILE_TIME, read_profiles),
            *_of_field(posts["profile_bio"], Kind.BIO_TIME, _read_bios),
            Ragged(named.values | kind << KIND_SHIFT, named.bounds),
            _where(plain_claims(Kind.GEOTAG, geotags), (geotags != NO_TOWN) & ~is_repost),
            _where(wrote, (posts["text"].str.len_bytes() > 0).to_numpy() | is_repost),
            _where(np.full(len(posts), Kind.BOT << KIND_SHIFT), is_bot.fill_null(False).to_numpy()),
        ]
    )


def read_profiles(locations: pl.Series) -> Ragged:
    """The `PROFILE` claims of each location. Phones used to write their coordinates there."""
    named = scan(locations.str.replace(_WARD_AFTER_CITY, "$1"), Field.PROFILE)
    pairs = locations.str.extract_groups(_COORDINATES).struct.unnest()
    latitude, longitude = pairs.cast(pl.Float64, strict=False).to_numpy().T
    is_point = (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & (latitude != 0)
    towns = np.zeros(len(locations), np.int64)
    if is_point.any():
        towns[is_point] = world().nearest(unit_vectors(latitude[is_point], longitude[is_point]))
    points = plain_claims(Kind.PROFILE, towns, Cue.COORDINATES) | Mark.ALONE.value
    named = Ragged(named.values | Kind.PROFILE << KIND_SHIFT, named.bounds)
    return side_by_side([_where(points, is_point), named.keep(~is_point[named.owners])])


def side_by_side(parts: Sequence[Ragged]) -> Ragged:
    """Each row's lists from all the parts, as one."""
    parts = [part for part in parts if len(part.values)] or parts[:1]
    bounds = np.sum([part.bounds for part in parts], axis=0)
    values, filled = np.empty(bounds[-1], np.int64), bounds[:-1].copy()
    for part in parts:
        shifts = np.repeat(filled - part.bounds[:-1], part.lengths)
        values[shifts + np.arange(len(shifts))] = part.values
        filled += part.lengths
    return Ragged(values, bounds)


def _read_bios(bios: pl.Series) -> Ragged:
    named = scan(bios, Field.BIO)
    return Ragged(named.values | Kind.BIO << KIND_SHIFT, named.bounds)


def _of_field(texts: pl.Series, seen: Kind, read: Callable[[pl.Series], Ragged]) -> list[Ragged]:
    """That the field was seen, and its claims. Each distinct text is read once."""
    if texts.null_count() == len(texts):
        return []
    distinct = texts.unique(maintain_order=True)
    numbered = distinct.to_frame().with_row_index()
    which = texts.to_frame().join(numbered, texts.name, nulls_equal=True, maintain_order="left")
    return [
        _where(np.full(len(texts), seen << KIND_SHIFT), texts.is_not_null().to_numpy()),
        read(distinct).take(which["index"].to_numpy()),
    ]


def _where(claims: Array, wanted: Array) -> Ragged:
    return Ragged(claims[wanted], bounds_of(wanted))


def _languages(posts: pl.DataFrame) -> Array:
    """One English word has a distant cue: it tilts an answer, but is no ground for one."""
    codes = posts["lang"].clone()
    unnamed = (codes.is_null() | (codes == "und")).arg_true()
    text = posts["text"][unnamed]
    if posts["profile_bio"].count():
        text += " " + posts["profile_bio"][unnamed].fill_null("")
    english_words = text.str.find_many(_ENGLISH_WORDS, overlapping=True).list.len()
    codes.scatter(unnamed.filter(english_words > 0), "en")
    if (is_foreign := text.str.len_bytes() != text.str.len_chars()).any():
        signs = _SIGNS_OF_LANGUAGES.items()
        guess = pl.coalesce(pl.when(pl.first().str.contains(p)).then(pl.lit(c)) for c, p in signs)
        guessed = text.filter(is_foreign).to_frame().select(guess).to_series()
        codes.scatter(
            unnamed.filter(is_foreign).filter(guessed.is_not_null()), guessed.drop_nulls()
        )
    distinct = codes.drop_nulls().unique()
    subjects = pl.Series(claim.language_subjects(distinct))
    named = codes.replace_strict(distinct, subjects, default=0, return_dtype=pl.Int64).to_numpy()
    is_faint = np.zeros(len(named), bool)
    is_faint[unnamed.filter(english_words == 1).to_numpy()] = True
    cues = np.where(is_faint & (named == claim.ENGLISH), Cue.ABOUT, Cue.NONE)
    claims: Array = named | cues << CUE_SHIFT
    return claims
