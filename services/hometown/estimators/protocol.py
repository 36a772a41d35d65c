"""What an estimator is given, and what it must answer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hometown.arrays import Array
from hometown.channels import ALL_METHODS, Channel
from hometown.channels.mentions import MENTIONS
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import FOUND, TALLIES, VectorTable
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.area import Area
from hometown.methods.decision import Calibration, Decider
from hometown.methods.lmm.ties import Ties
from hometown.methods.olim.words import WordSettings

SOURCE_NAMES = ("words", "events", "ties", "geotags", "prior")
ANYWHERE_KM = np.pi * EARTH_RADIUS_KM
_MANY_WORDS = 100


def source_names(channels: Iterable[Channel]) -> tuple[str, ...]:
    """What each bit of `Answers.sources` stands for."""
    return tuple(dict.fromkeys([*SOURCE_NAMES, *(channel.source for channel in channels)]))


@dataclass(frozen=True)
class Features:
    """All that is known of a batch of users."""

    channels: tuple[Channel, ...]
    evidence: Array
    """B: float32 (users, channels, regions + TALLIES)."""
    ties: Ties
    ties_age_ms: Array
    methods: frozenset[str] = ALL_METHODS

    def chosen_channels(self) -> list[Channel]:
        return [channel for channel in self.channels if channel.method in self.methods]

    def vectors(self, channel: Channel) -> Array:
        return self.evidence[:, self.channels.index(channel), :-TALLIES]

    def tally(self, channel: Channel, which: int = FOUND) -> Array:
        """Zero for a channel whose method was not chosen."""
        tally: Array = self.evidence[:, self.channels.index(channel), which]
        return tally * (channel.method in self.methods)

    def situations(self) -> Array:
        """For each user, what their place in the graph rests on, and how much they wrote.

        0 and 1: on the model's ties if on anything, without and with words.
        2 and 3: on live mentions, since the model has none of their own, with few and many words.
        """
        words = self.tally(SL_WORDS)
        return np.where(self.are_newcomers(), 2 + (words >= _MANY_WORDS), words > 0)

    def are_newcomers(self) -> Array:
        """Whether each user mentions known accounts, and has no ties of their own in the model."""
        are_new: Array = (self.tally(MENTIONS) > 0) & ~self.ties.are_own
        return are_new

    def sources(self, speaks: Callable[[Channel], Any]) -> Array:
        """`Answers.sources`, given the users of whom each channel says anything."""
        names = source_names(self.channels)
        sources: Array = np.asarray(self.ties.vectors.any(1), np.uint16) << names.index("ties")
        for channel in self.chosen_channels():
            sources |= speaks(channel).astype(np.uint16) << names.index(channel.source)
        return sources


@dataclass(frozen=True)
class Answers:
    """One row a user. Where `town` is `NO_TOWN` there is no answer, and the rest is zero."""

    town: Array
    """int32 GeoNames id."""
    confidence: Array
    radius_km: Array
    sources: Array
    """uint16: bit `i` stands for the model's `source_names[i]`."""

    @classmethod
    def of(cls, town: Array, confidence: Array, radius_km: Array, sources: Array) -> "Answers":
        """Only users with a source get an answer."""
        has_source = sources > 0
        town = np.where(has_source, town, NO_TOWN).astype(np.int32)
        radius_km = np.minimum(radius_km, ANYWHERE_KM)
        return cls(town, has_source * confidence, has_source * radius_km, sources)

    @classmethod
    def concat(cls, parts: list["Answers"]) -> "Answers":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


class Estimator(Protocol):
    """Gives B's integers their meaning. No user's result may depend on the rest of the batch."""

    def belief(self, features: Features, area: Area) -> Array:
        """The probability of each region, shape (users, regions)."""

    def answer(self, features: Features, decider: Decider, calibration: Calibration) -> Answers: ...

    def tl_words(
        self, words: Array, occurrences: Any, area: Area, static: VectorTable, rule: WordSettings
    ) -> VectorTable:
        """The local ones among a period's words, from `count_occurrences` and the SL-words."""
