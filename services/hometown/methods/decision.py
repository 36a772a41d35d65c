"""From beliefs over regions and claims to distributions, and from those to calibrated answers."""

from copy import copy
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from hometown.arrays import Array, Ragged
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import world
from hometown.methods.area import OUTSIDE, Area
from hometown.methods.claims import posterior
from hometown.methods.claims.choice import NEAR, SAME_COUNTRY, SAME_STATE, SAME_TOWN, choose
from hometown.methods.claims.meanings import Meanings, meanings_of
from hometown.methods.claims.posterior import Terms, make_room
from hometown.methods.claims.prior import (
    countries,
    language_likelihoods,
    languages_of,
    population_prior,
    town_prior,
)
from hometown.methods.claims.ranker import ClaimRanker
from hometown.methods.claims.zones import Zones, draw_zones
from hometown.methods.lmm.ties import Ties
from hometown.places import claim
from hometown.places.claim import Kind
from hometown.places.names import names

SITUATIONS = 4
"""B's gains are learned apart in each of `Features.situations`."""
CLAIMS_ONLY, STATED, CALIBRATED_SITUATIONS = range(SITUATIONS, SITUATIONS + 3)
"""Answers are calibrated in two more: with no B or ties, and with a stated home."""

_SUREST = 0.99
_LEAST_CHANCE = 1e-4
_LEAST_LIFTS = np.array([1e-6, 1e-3, 1e-2], np.float32)
"""By `Standing`: B and the ties can be wrong, and may not rule out what a claim says."""
_LEAST_FOREIGN_NATS = np.array([-6.0, -3.0, -0.5])
"""The same: known words say little against a home abroad, where people write the same language."""
_ANY_LANGUAGE = np.float32(0.04)
"""Platforms often mistake a short post's language, which must not outweigh a stated home."""
_NOT_ENGLISH = np.float32(0.3)
"""Other scripts are told apart, so a post in no known language is most likely in English."""
_MOST_LOG_LIFT = 3.0
_WORDS_A_DISTANT_PLACE = 30.0
"""B counts the name in "praying for Houston" as any word, so it is trusted less for each such."""
_LEAST_IN_A_DISTRIBUTION = 1e-5

BySituation = tuple[tuple[float, ...], ...]


class Standing(IntEnum):
    """How much a user has claimed."""

    NOTHING = 0
    IN_PASSING = 1
    STATED = 2


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Corrections that make a distribution's own figures hold for held-out users."""

    slopes: BySituation
    shifts: BySituation
    """Of the log odds: for each situation, and each of an answer's four chances."""
    radius_scales: tuple[float, ...]

    def __call__(self, chances: Array, radius_km: Array, situations: Array) -> tuple[Array, Array]:
        """The confidences, and the corrected radius."""
        slopes, shifts = np.array(self.slopes)[situations], np.array(self.shifts)[situations]
        sure = np.minimum(1 / (1 + np.exp(-slopes * log_odds(chances) - shifts)), _SUREST)
        for narrow, wide in ((SAME_TOWN, NEAR), (SAME_STATE, SAME_COUNTRY)):
            sure[:, narrow] = np.minimum(sure[:, narrow], sure[:, wide])
        return sure, radius_km * np.take(self.radius_scales, situations)


UNCALIBRATED = Calibration(
    slopes=((1.0,) * 4,) * CALIBRATED_SITUATIONS,
    shifts=((0.0,) * 4,) * CALIBRATED_SITUATIONS,
    radius_scales=(1.0,) * CALIBRATED_SITUATIONS,
)


def log_odds(chance: Array) -> Array:
    odds: Array = np.log((chance + _LEAST_CHANCE) / (1 - np.minimum(chance, 1) + _LEAST_CHANCE))
    return odds


class Grounds(NamedTuple):
    """What is known of a batch of users, before the ranker has scored it."""

    lifts: Array
    """Shape (users, regions + 1): what B and the ties say, with a floor."""
    country_lifts: Array
    anchors: Array
    anchor_shares: Array
    meanings: Meanings
    standing: Array


@dataclass(frozen=True)
class Decider:
    """Knows where users live in general, and so turns evidence into distributions and towns."""

    area: Area
    homes: Array
    """The labelled users' rows of the gazetteer."""
    ranker: ClaimRanker

    def with_ranker(self, ranker: ClaimRanker) -> "Decider":
        """The same with other weights, keeping the tables that it has made."""
        other = copy(self)
        vars(other)["ranker"] = ranker
        return other

    def meanings(self, claims: Ragged, words: Array) -> Meanings:
        return meanings_of(claims, words, self._log_lifts)

    def grounds(
        self, belief: Array, foreign_nats: Array, ties: Ties, claims: Ragged, words: Array
    ) -> Grounds:
        """`belief` is over the regions, and `foreign_nats` the evidence for being outside all."""
        meanings = self.meanings(claims, words)
        standing = np.where(meanings.has_home, Standing.STATED, np.diff(meanings.bounds) > 0)

        odds = self._region_prior[-1] / self._region_prior[:-1].sum()
        local = 1 / (1 + odds * np.exp(np.maximum(foreign_nats, _LEAST_FOREIGN_NATS[standing])))
        masses = np.zeros((len(belief), len(self._region_prior)), np.float32)
        masses[:, :-1], masses[:, -1] = belief * local[:, None], 1 - local
        for empty, heir in self._heirs:
            masses[:, heir] += masses[:, empty]
        lifts = masses / self._region_prior + _LEAST_LIFTS[standing, None]
        doubted = _WORDS_A_DISTANT_PLACE * meanings.distancing * ~ties.vectors.any(1)
        some = np.flatnonzero(doubted)
        trust = (words[some] / (words[some] + doubted[some])).astype(np.float32)
        lifts[some] = np.exp(np.log(lifts[some]) * trust[:, None])
        anchors = world().city_rows[ties.anchors]
        shares = ties.shares / np.float32(255)
        country_lifts = self._country_lifts(claims) + meanings.has_home[:, None] * _ANY_LANGUAGE
        return Grounds(lifts, country_lifts, anchors, shares, meanings, standing)

    def terms(self, grounds: Grounds, ranker: ClaimRanker) -> Terms:
        powers = np.array(ranker.weights.belief_powers, np.float32)[grounds.standing, None]
        lifts, users = np.exp(np.log(grounds.lifts) * powers), np.arange(len(grounds.lifts))
        regions = self._town_regions[grounds.anchors]
        whole = np.take_along_axis(lifts, regions, 1)
        for region, lift, share in zip(regions.T, whole.T, grounds.anchor_shares.T, strict=True):
            lifts[users, region] -= lift * share
        anchored = whole * grounds.anchor_shares * self._region_prior[regions]
        meanings = grounds.meanings
        return Terms(
            np.maximum(lifts, _LEAST_LIFTS[0]),
            grounds.country_lifts,
            grounds.anchors.astype(np.int64),
            anchored.astype(np.float32),
            meanings.bounds,
            meanings.witnesses,
            meanings.places.astype(np.int64),
            ranker.odds(meanings),
        )

    def choose(self, terms: Terms, towns: Array | None = None) -> tuple[Array, Array, Array]:
        """Each user's GeoNames id, four chances and radius in km, of given rows or the best."""
        rows = np.full(len(terms.anchors), -1) if towns is None else world().city_rows[towns]
        chances, squared = choose(self.zones, terms, make_room(self.zones), rows)
        radius_km = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.sqrt(squared) / 2, 1))
        return world().ids[rows], chances, radius_km

    def distributions(self, terms: Terms, least: float = _LEAST_IN_A_DISTRIBUTION) -> Any:
        """A CSR matrix of users by candidates: the zones, and then the gazetteer's rows."""
        from scipy import sparse

        room, shape = make_room(self.zones), (len(terms.anchors), self.spread.shape[0])
        chances, columns, bounds = posterior.distributions(self.zones, terms, room, least)
        users = Ragged(columns, bounds).owners
        return sparse.csr_array(
            (chances / np.bincount(users, chances)[users], columns, bounds), shape
        )

    @cached_property
    def spread(self) -> Any:
        """A CSR matrix of how each candidate's chance is spread over the gazetteer's rows."""
        from scipy import sparse

        zones, towns = self.zones, np.arange(len(self.prior))
        shares = self.prior / np.bincount(zones.town_zones, self.prior)[zones.town_zones]
        by_zone = sparse.csr_array((shares, (zones.town_zones, towns)))
        by_zone.eliminate_zeros()
        return sparse.vstack([by_zone, sparse.eye_array(len(towns))], format="csr")

    @cached_property
    def prior(self) -> Array:
        return town_prior(self.homes)

    @cached_property
    def zones(self) -> Zones:
        return draw_zones(self.prior, self._town_regions, countries())

    def _country_lifts(self, claims: Ragged) -> Array:
        """The mean likelihood of a user's languages: their posts are not independent."""
        used = languages_of(claims)
        lifts = np.zeros((len(claims), self._likelihoods.shape[1]), np.float32)
        has_written = claims.keep(claim.kinds(claims.values) == Kind.POST).lengths > 0
        unknown = np.flatnonzero(used.lengths == 0)
        english = self._likelihoods[names().languages.searchsorted(claim.ENGLISH)]
        lifts[unknown] = np.where(has_written[unknown, None], english + _NOT_ENGLISH, 1)
        for turn in range(used.lengths.max(initial=0)):
            writers = np.flatnonzero(used.lengths > turn)
            lifts[writers] += self._likelihoods[used.values[used.bounds[writers] + turn]]
        return lifts

    @cached_property
    def _likelihoods(self) -> Array:
        return language_likelihoods(self.ranker.languages)

    @cached_property
    def _town_regions(self) -> Array:
        regions = self.area.town_regions.astype(np.int64)
        return np.where(regions == OUTSIDE, len(self.area), regions)

    @cached_property
    def _region_prior(self) -> Array:
        prior = np.bincount(self._town_regions, self.prior, len(self.area) + 1)
        return np.maximum(prior, 1e-12).astype(np.float32)

    @cached_property
    def _heirs(self) -> list[tuple[int, int]]:
        """A region of districts alone hands its belief to the region of their city."""
        heirs = self._town_regions[world().positions(self.area.towns)]
        is_empty = np.bincount(self._town_regions, self.prior, len(self.area))[: len(heirs)] == 0
        return [(int(region), int(heirs[region])) for region in np.flatnonzero(is_empty)]

    @cached_property
    def _log_lifts(self) -> Array:
        """For each place, by the zone of its main town."""
        zones = self.zones.town_zones
        lifts = np.bincount(zones, self.prior) / np.bincount(zones, population_prior())
        log_lifts: Array = np.log(lifts).clip(-_MOST_LOG_LIFT, _MOST_LOG_LIFT)
        return log_lifts[zones[names().main_towns]]
