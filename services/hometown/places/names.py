"""Every name of a town, county, state or country, with what it may mean."""

import io
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.cache import cached
from hometown.geo import geonames
from hometown.kernels import inner_kernel, kernel
from hometown.places.claim import IS_NAME

BUCKET_SHIFT, SUBJECT_SHIFT, FILTER_SHIFT = 44, 34, 45
"""A key's top bits give its bucket, the subject of its claims, and its bit in `in_hashtags`."""


class Level(IntEnum):
    TOWN = 0
    COUNTY = 1
    STATE = 2
    COUNTRY = 3


class Role(IntEnum):
    """What a phrase does, apart from naming a place."""

    NONE = 0
    BEFORE = 1
    AFTER = 2
    FILLER = 3
    NOT_A_NAME = 4
    AND = 5


PHRASE = np.dtype(
    [
        ("key", "<u8"),
        ("first_meaning", "<i4"),
        ("doubt", "<f4"),
        ("meanings", "<i2"),
        ("most_tokens", "u1"),
        ("goes_on", "?"),
        ("in_hashtags", "?"),
        ("role", "u1"),
        ("cue", "u1"),
    ],
    align=True,
)
"""`doubt` is how many powers of ten commoner a word is than its places' size would make it.
`goes_on` marks the start of a longer phrase."""


class Names(NamedTuple):
    """A place is a row of `world()`, or a later number for an area. Kernels take this whole."""

    letters: Array
    phrases: Array
    """`PHRASE` records in the order of their keys: names, cues, fillers and their beginnings."""
    buckets: Array
    in_hashtags: Array
    """A bit filter of the names that are plain enough to look for inside longer hashtags."""
    meanings: Array
    """The places that each name may mean, likeliest first."""
    users: Array
    """For each meaning: the people behind it, at their country's `uptake`."""
    ids: Array
    """For each place: its GeoNames id."""
    levels: Array
    within: Array
    """Shape (places, levels): the place that holds it at each `Level`, or -1."""
    main_towns: Array
    """For each place: its largest town."""
    place_users: Array
    points: Array
    sorted_ids: Array
    """The GeoNames ids that claims may hold, with districts and hamlets, and their places."""
    id_places: Array
    languages: Array
    """Sorted subjects."""
    language_shares: Array
    """Shape (languages, countries). The countries are the last places."""

    def places_of(self, geonames_ids: Array) -> Array:
        """The place that answers for each id, or -1."""
        at = np.minimum(self.sorted_ids.searchsorted(geonames_ids), len(self.sorted_ids) - 1)
        return np.where(self.sorted_ids[at] == geonames_ids, self.id_places[at], -1)

    def look_up(self, subjects: Array, most: Array) -> tuple[Ragged, Array, Array]:
        """Up to `most` places that each claim's subject may mean, their users, and its doubt.

        A subject that this gazetteer does not know means nothing.
        """
        rows = _phrases_of(self, subjects)
        phrases, place = self.phrases[rows], self.places_of(subjects)
        counts = np.where(rows >= 0, np.minimum(phrases["meanings"], most), place >= 0)
        bounds = bounds_of(counts)
        owners = np.repeat(np.arange(len(counts)), counts)
        is_name = (rows >= 0)[owners]
        at = ((phrases["first_meaning"] - bounds[:-1])[owners] + np.arange(len(owners))) * is_name
        places = np.where(is_name, self.meanings[at], place[owners])
        users = np.where(is_name, self.users[at], self.place_users[places])
        return Ragged(places, bounds), users, phrases["doubt"] * (rows >= 0)


@cache
def names() -> Names:
    """The table, which is built on first use and then read from the cache."""

    def build() -> bytes:
        from hometown.places.building import build_names

        file = io.BytesIO()
        for array in build_names():
            np.save(file, array)
        return file.getvalue()

    code = ["geo/geonames.py", "geo/cities.py", "geo/audience.py"]
    code += [f"places/{name}.py" for name in _BUILT_FROM]
    packages = *geonames.PACKAGES, "babel", "wordfreq"
    file = io.BytesIO(cached("names", build, code=code, packages=packages))
    return Names(*(np.load(file) for _ in Names._fields))


_BUILT_FROM = ("building", "aliases", "doubt", "cue_words", "nicknames", "spelling", "names")


@inner_kernel
def find_phrase(buckets: Array, phrases: Array, key: np.uint64) -> int:
    """It takes only the arrays that it needs, since it is called for every word of every post."""
    bucket = key >> np.uint64(BUCKET_SHIFT)
    for row in range(buckets[bucket], buckets[bucket + np.uint64(1)]):
        if phrases[row].key == key:
            return row
    return -1


@inner_kernel
def subject_of(key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(SUBJECT_SHIFT)) | IS_NAME)


@kernel
def _phrases_of(table: Names, subjects: Array) -> Array:
    rows = np.full(len(subjects), -1)
    for i, subject in enumerate(subjects):
        bucket = (subject & ~IS_NAME) >> (BUCKET_SHIFT - SUBJECT_SHIFT)
        for row in range(table.buckets[bucket], table.buckets[bucket + 1]):
            if table.phrases[row].meanings and subject_of(table.phrases[row].key) == subject:
                rows[i] = row
    return rows
