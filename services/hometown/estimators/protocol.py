"""What an estimator is given, and what it must answer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.channels import ALL_METHODS, Channel
from hometown.channels.mentions import MENTIONS
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import FOUND, OFFERED, TALLIES, VectorTable
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.area import Area
from hometown.methods.claims.choice import NEAR
from hometown.methods.claims.posterior import Terms
from hometown.methods.claims.prior import languages_of
from hometown.methods.decision import Calibration, Decider
from hometown.methods.lmm.ties import Ties
from hometown.methods.olim.words import WordSettings
from hometown.places import claim
from hometown.places.claim import Cue, Kind
from hometown.places.lookup import is_automated

SOURCE_NAMES = ("profile", "words", "events", "ties", "geotags", "prior")
ANYWHERE_KM = np.pi * EARTH_RADIUS_KM
_MANY_WORDS = 100
_CLAIM_SOURCES = np.full(16, "", object)
_CLAIM_SOURCES[[Kind.PROFILE, Kind.BIO]], _CLAIM_SOURCES[Kind.GEOTAG] = "profile", "geotags"
_CLAIM_SOURCES[[Kind.STATED, Kind.NAMED, Kind.REPOSTED, Kind.POST, Kind.REPOST]] = "words"
_CLAIM_BITS = np.array([(name and 1 << SOURCE_NAMES.index(name)) or 0 for name in _CLAIM_SOURCES])
_IMPERSONAL_SHARE = 0.4
"""Bots, feeds and accounts that only repost keep this part of their confidence."""


def claim_sources(claims: Array) -> Array:
    """The name of the source that each claim counts as."""
    sources: Array = _CLAIM_SOURCES[claim.kinds(claims)]
    return sources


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
    claims: Ragged
    methods: frozenset[str] = ALL_METHODS

    def take(self, users: Array) -> "Features":
        columns = self.evidence[users], self.ties.take(users), self.ties_age_ms[users]
        return Features(self.channels, *columns, self.claims.take(users), self.methods)

    def heard_claims(self) -> Ragged:
        """None unless their method was chosen."""
        return self.claims if "claims" in self.methods else Ragged.empty(len(self.claims), np.int64)

    def words(self) -> Array:
        """How many each user has written, known or not."""
        return self.evidence[:, self.channels.index(SL_WORDS), OFFERED]

    def has(self, *kinds: Kind) -> Array:
        """Whether each user has a claim of any of these kinds."""
        is_wanted = np.zeros(16, bool)
        is_wanted[list(kinds)] = True
        found: Array = self.claims.keep(is_wanted[claim.kinds(self.claims.values)]).lengths > 0
        return found

    def has_place_claims(self) -> Array:
        return self.has(Kind.PROFILE, Kind.BIO, Kind.STATED, Kind.NAMED, Kind.REPOSTED, Kind.GEOTAG)

    def are_impersonal(self) -> Array:
        """Whether each account is automated, or has shown nothing of its own beside reposts."""
        only_reposts = self.has(Kind.REPOST) & ~self.has(Kind.POST, Kind.PROFILE, Kind.GEOTAG)
        impersonal: Array = is_automated(self.claims) | only_reposts
        return impersonal

    def claimed_sources(self) -> Array:
        """`Answers.sources` for places and languages. A trip or a prayer is no ground for one."""
        claims = self.heard_claims()
        claims = claims.keep(claim.cues(claims.values) < Cue.AWAY)
        bits = np.where(languages_of(claims).lengths, _CLAIM_BITS[Kind.POST], 0)
        places = claims.keep(claim.kinds(claims.values) < Kind.POST)
        np.bitwise_or.at(bits, places.owners, _CLAIM_BITS[claim.kinds(places.values)])
        return bits.astype(np.uint16)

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
    chances: Array
    """The confidences, in the columns that `methods.claims.choice` names."""
    radius_km: Array
    sources: Array
    """uint16: bit `i` stands for the model's `source_names[i]`."""
    situation: Array
    """That in which it is calibrated; -1 for an impersonal account."""

    @property
    def confidence(self) -> Array:
        return self.chances[:, NEAR]

    @classmethod
    def of(
        cls,
        choice: tuple[Array, Array, Array],
        sources: Array,
        situation: Array,
        calibration: Calibration,
        is_impersonal: Array | bool = False,
    ) -> "Answers":
        """From `Decider.choose`. Only users with a source get an answer."""
        town, has_source = choice[0], sources > 0
        chances, radius_km = calibration(*choice[1:], situation)
        chances *= np.where(is_impersonal, _IMPERSONAL_SHARE, np.ones(len(town)))[:, None]
        radius_km = np.where(is_impersonal, ANYWHERE_KM, np.minimum(radius_km, ANYWHERE_KM))
        return cls(
            np.where(has_source, town, NO_TOWN).astype(np.int32),
            chances * has_source[:, None],
            radius_km * has_source,
            sources,
            np.where(is_impersonal, -1, situation),
        )

    @classmethod
    def concat(cls, parts: list["Answers"]) -> "Answers":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


class Estimator(Protocol):
    """Gives B's integers their meaning. No user's result may depend on the rest of the batch."""

    def belief(self, features: Features, area: Area) -> Array:
        """The probability of each region, shape (users, regions)."""

    def sources(self, features: Features) -> Array:
        """As in `Answers`."""

    def terms(self, features: Features, decider: Decider) -> Terms:
        """What the distribution over towns is made from."""

    def answer(self, features: Features, decider: Decider, calibration: Calibration) -> Answers: ...

    def tl_words(
        self, words: Array, occurrences: Any, area: Area, static: VectorTable, rule: WordSettings
    ) -> VectorTable:
        """The local ones among a period's words, from `count_occurrences` and the SL-words."""
