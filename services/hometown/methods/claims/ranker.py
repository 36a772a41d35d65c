"""The linear scorer that gives each meaning of a claim its odds of being home."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from hometown.arrays import Array, KeyIndex
from hometown.methods.claims.meanings import Meanings, Witness
from hometown.places.names import Level, names

Row = tuple[float, ...]
REACH_ROWS = ("profile", "bio", "posts", "geotags", "county", "state", "country")
"""A town reaches as its witness does, and an area as its level does."""


class Weights(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    features: dict[str, Row]
    """What each feature adds to the log odds, by `Witness`."""
    reaches: dict[str, Row]
    """For each of `REACH_ROWS`, what each `Reach` adds."""
    belief_powers: Row
    """How far B and the ties count, by `Standing`: beside no claim, passing ones, or a home."""


@dataclass(frozen=True)
class ClaimRanker:
    weights: Weights
    name_keys: Array
    name_scores: Array
    """How much better or worse than its features each name proved among labelled users."""
    languages: Array
    """From `count_languages`."""

    def odds(self, meanings: Meanings) -> Array:
        """Shape (meanings, reaches). The sums run along rows, so that no user affects another."""
        scores = meanings.log_shares + self._scores_or_zero[self._index.find(meanings.name_keys)]
        for name, row in self.weights.features.items():
            scores += np.array(row)[meanings.witnesses] * meanings.features[name]
        reaches = np.array([self.weights.reaches[name] for name in REACH_ROWS])
        odds: Array = np.exp(scores[:, None] + reaches[reach_rows(meanings)]).astype(np.float32)
        return odds

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.name_keys)

    @cached_property
    def _scores_or_zero(self) -> Array:
        return np.append(self.name_scores, 0.0)


def reach_rows(meanings: Meanings) -> Array:
    levels = names().levels[meanings.places]
    return np.where(levels == Level.TOWN, meanings.witnesses, len(Witness) - 1 + levels)
