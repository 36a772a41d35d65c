"""A claim: one thing that a user has said or shown of a place, in an int64 that holds no text.

From the top, the bits are 4 of `Kind`, 16 of the day since 1970, 12 of how it was written (a
`Cue`, a `Case` and each `Mark`), and 31 of its subject. The subject is a GeoNames id, the hash of
a name in the gazetteer with `IS_NAME` set, or a language. None of these depends on a model or on
a gazetteer's rows. Records and topics store claims, so these numbers never change.
"""

from enum import IntEnum

import numpy as np
import polars as pl

from hometown.arrays import Array

KIND_SHIFT, DAY_SHIFT, CASE_SHIFT, CUE_SHIFT = 59, 43, 35, 31
IS_NAME = 1 << 30
SUBJECT_MASK, LAST_DAY = (1 << CUE_SHIFT) - 1, (1 << 16) - 1
ENGLISH = int("en", 36)
_OLD_LANGUAGE_CODES = {"in": "id", "iw": "he", "tl": "fil", "no": "nb"}


class Kind(IntEnum):
    PROFILE_TIME = 0
    """When the profile location was seen. In a record, all other bits hold the time in ms."""
    PROFILE = 1
    BIO_TIME = 2
    BIO = 3
    STATED = 4
    """A place that a post calls its author's home."""
    NAMED = 5
    """Any other place in a post."""
    REPOSTED = 6
    """A place in a repost."""
    GEOTAG = 7
    POST = 8
    """The user wrote a post. The subject is its language, or 0."""
    REPOST = 9
    BOT = 10
    """The platform or the user's name says that the account is automated."""


class Cue(IntEnum):
    """What the words around a name say of the place. The stronger for a home come first."""

    COORDINATES = 0
    HOME = 1
    """"I live in"."""
    BASED = 2
    """"Based in", "living in": a home, but perhaps not the writer's."""
    HERE = 3
    """"Here in", "I'm in"."""
    IN = 4
    FROM = 5
    NONE = 6
    HASHTAG = 7
    IN_HASHTAG = 8
    """The name begins or ends a longer hashtag or handle."""
    FORMER = 9
    """"Born in", "used to live in"."""
    AWAY = 10
    """"Flying to", "visiting"."""
    ABOUT = 11
    """"Praying for", "not in"."""
    AUTOMATED = 12
    """Not a place: a bio says that the account is a bot or a news feed."""


class Case(IntEnum):
    LOWER = 0
    TITLE = 1
    UPPER = 2
    NONE = 3
    """The script has no capitals, or the word begins a sentence."""


class Mark(IntEnum):
    QUALIFIED = 1 << 37
    """A name beside it agrees: "Portland, Oregon"."""
    CONTRADICTED = 1 << 38
    """The area after it holds no such place: "Austin, France"."""
    ALONE = 1 << 39
    """The text holds nothing but names, cues and fillers."""
    LATER = 1 << 40
    """Another place comes before it."""
    IN_PROPER_NAME = 1 << 41
    """It stands beside another word in capitals: "Michael Jordan"."""


def kinds(claims: Array) -> Array:
    return claims >> KIND_SHIFT


def days(claims: Array) -> Array:
    return claims >> DAY_SHIFT & LAST_DAY


def cues(claims: Array) -> Array:
    return claims >> CUE_SHIFT & 15


def cases(claims: Array) -> Array:
    return claims >> CASE_SHIFT & 3


def subjects(claims: Array) -> Array:
    return claims & SUBJECT_MASK


def has(claims: Array, mark: Mark) -> Array:
    marked: Array = claims & mark.value != 0
    return marked


def plain_claims(kind: Kind, subject: Array, cue: Cue = Cue.NONE) -> Array:
    """Undated claims that were not read from words."""
    return subject.astype(np.int64) | (kind << KIND_SHIFT | cue << CUE_SHIFT)


def language_subjects(codes: pl.Series) -> Array:
    """ISO 639 codes, read as numbers in base 36. Anything else is 0."""
    codes = codes.replace(_OLD_LANGUAGE_CODES).str.extract(r"^([a-z]{2,3})$")
    return codes.str.to_integer(base=36).fill_null(0).to_numpy()


def language_code(subject: int) -> str:
    return np.base_repr(subject, 36).lower()
