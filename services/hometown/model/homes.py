"""The users whose homes `fit` was given, or found in the archive."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of
from hometown.core.timing import DAY_MS
from hometown.places import claim
from hometown.places.claim import DAY_SHIFT, Cue, Kind, Mark, plain_claims
from hometown.places.reading import side_by_side

FEWEST_GEOTAG_DAYS = 3


class HomeSource(IntEnum):
    """Only a home from a label file is certain. The others are evidence."""

    FILE = 0
    GEOTAGS = 1
    PROFILE = 2


@dataclass(frozen=True)
class Homes:
    keys: Array
    towns: Array
    """int32 GeoNames ids. Nobody's own coordinates are kept."""
    is_audited: Array
    sources: Array
    """int8 `HomeSource`."""

    @classmethod
    def none(cls) -> "Homes":
        return cls(*(np.empty(0, kind) for kind in (np.uint64, np.int32, np.bool_, np.int8)))

    def look_up(self, user_keys: Array, column: Array) -> Array:
        """Each user's value in a column, and zero for those who have no label."""
        found = self._index.find(user_keys)
        values: Array = (
            column[found] * (found >= 0) if len(column) else found.astype(column.dtype) * 0
        )
        return values

    def labels(self, user_keys: Array) -> Array:
        """Each user's town from a label file, or `NO_TOWN`."""
        is_listed = self.look_up(user_keys, self.sources) == HomeSource.FILE
        towns: Array = self.look_up(user_keys, self.towns) * is_listed
        return towns

    def recall(self, user_keys: Array, claims: Ragged, seen_ms: int) -> Ragged:
        """The claims, with those that gave a home in the archive if the stream has no newer."""
        source = self.look_up(user_keys, self.sources)
        if not source.any():
            return claims
        towns, kinds = self.look_up(user_keys, self.towns), claim.kinds(claims.values)
        profile, geotags = (
            (source == wanted) & (claims.keep(kinds == newer).lengths == 0)
            for wanted, newer in (
                (HomeSource.PROFILE, Kind.PROFILE_TIME),
                (HomeSource.GEOTAGS, Kind.GEOTAG),
            )
        )
        stated = plain_claims(Kind.PROFILE, towns[profile], Cue.NONE) | Mark.ALONE | Mark.QUALIFIED
        days = seen_ms // DAY_MS - 1 - np.arange(FEWEST_GEOTAG_DAYS)
        tagged = plain_claims(Kind.GEOTAG, towns[geotags])[:, None] | days.clip(0) << DAY_SHIFT
        return side_by_side(
            [
                claims,
                Ragged(stated, bounds_of(profile)),
                Ragged(tagged.ravel(), bounds_of(geotags * FEWEST_GEOTAG_DAYS)),
            ]
        )

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)
