"""The default estimator: a softmax of the log prior and of log-likelihood ratios times gains."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.channels import Channel
from hometown.channels.geotags import GEOTAGS
from hometown.channels.mentions import MENTIONS
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import OFFERED, UNITS_PER_NAT, VectorTable
from hometown.core.timing import DAY_MS
from hometown.estimators.protocol import Answers, Features
from hometown.methods.area import Area
from hometown.methods.claims.posterior import Terms
from hometown.methods.decision import (
    CLAIMS_ONLY,
    SITUATIONS,
    STATED,
    Calibration,
    Decider,
    Grounds,
    Standing,
)
from hometown.methods.olim.tl_words import newly_local_words
from hometown.methods.olim.words import WordSettings
from hometown.methods.softmax import softmax
from hometown.places.claim import Kind

# Assumed, not tuned: no data set here spans a move.
_MEAN_STAY_MS, _OVERLAP_MS = 1000 * DAY_MS, 90 * DAY_MS

# Set by hand on the data sets of docs/accuracy.md.
_FOREIGN_SHARE = 0.55
"""How many words of a user from elsewhere are known, beside a local's."""
_TELLING_WORDS, _MOST_FOREIGN_NATS = 80.0, 10.0
_MENTIONS_BESIDE_TIES = -0.6
"""New mentions partly repeat a user's earlier ties. Only a graph of follows shows how far."""

Gains = dict[str, tuple[float, ...]]


def default_gains(channels: Iterable[Channel]) -> Gains:
    """The prior and the ties have a gain in each situation, and a channel at each of its knots.

    `A beside B` is added to the gain of A where B, which says much the same, is known too.
    """
    return {
        "prior": (1.0,) * SITUATIONS,
        "ties": (1.0,) * SITUATIONS,
        **{channel.name: (1.0,) * len(channel.knots) for channel in channels if channel.knots},
        "sl_words beside ties": (0.0,),
        "sl_words beside mentions": (0.0,),
        "mentions beside ties": (_MENTIONS_BESIDE_TIES,),
    }


class LearnedEstimator(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="learned"):
    gains: Gains
    known_share: float = 0.0
    """The share of a local user's words that the model knows."""

    def belief(self, features: Features, area: Area) -> Array:
        return softmax(self.scores(features, area))

    def grounds(self, features: Features, decider: Decider) -> Grounds:
        belief, claims = self.belief(features, decider.area), features.heard_claims()
        # Evidence for any one region is evidence for the area.
        nats = self._foreign_nats(features) - np.log((belief / decider.area.prior).max(1))
        return decider.grounds(belief, nats, features.ties, claims, features.words())

    def terms(self, features: Features, decider: Decider) -> Terms:
        return decider.terms(self.grounds(features, decider), decider.ranker)

    def answer(self, features: Features, decider: Decider, calibration: Calibration) -> Answers:
        grounds = self.grounds(features, decider)
        summed = self._summed_sources(features)
        situation = np.where(summed > 0, features.situations(), CLAIMS_ONLY)
        return Answers.of(
            decider.choose(decider.terms(grounds, decider.ranker)),
            summed | features.claimed_sources(),
            np.where(grounds.standing == Standing.STATED, STATED, situation),
            calibration,
            features.are_impersonal(),
        )

    def sources(self, features: Features) -> Array:
        sources: Array = self._summed_sources(features) | features.claimed_sources()
        return sources

    @staticmethod
    def _summed_sources(features: Features) -> Array:
        """Even words that are known but not local say that a user belongs to the area."""
        return features.sources(lambda channel: features.tally(channel) > 0)

    def tl_words(
        self, words: Array, occurrences: Any, area: Area, static: VectorTable, rule: WordSettings
    ) -> VectorTable:
        return newly_local_words(words, occurrences, area, static, rule.min_users)

    def scores(self, features: Features, area: Area) -> Array:
        """The log of each user's belief, up to a constant: float32 (users, regions)."""
        gains, ties, situations = self.gains, features.ties, features.situations()
        # What is posted long after the ties were seen no longer repeats them.
        overlap = ties.are_own * np.exp(-np.maximum(features.ties_age_ms, 0) / _OVERLAP_MS)
        beside = {
            SL_WORDS: overlap * gains["sl_words beside ties"][0]
            + features.are_newcomers() * gains["sl_words beside mentions"][0],
            MENTIONS: overlap * gains["mentions beside ties"][0],
        }
        scores: Array = np.array(gains["prior"], np.float32)[situations, None] * area.log_prior
        for channel in features.chosen_channels():
            found, vectors = features.tally(channel), features.vectors(channel)
            gain = (self._gain(channel, found) + beside.get(channel, 0.0)) * (found > 0)
            if channel is GEOTAGS and "claims" in features.methods:
                gain = gain * ~features.has(Kind.GEOTAG)  # The claims say the same, more exactly.
            if gain.any():
                scores += _in_nats(vectors, gain * channel.damping(vectors, found))
        has_ties = ties.vectors.any(1)
        gain = np.take(gains["ties"], situations) * has_ties
        if gain.any():
            age_ms = features.ties_age_ms * has_ties
            scores += _unless_moved(_in_nats(ties.vectors, gain), age_ms, area)
        return scores

    def _gain(self, channel: Channel, tokens: Array) -> Array | float:
        if channel.name not in self.gains:
            return 1.0
        log_tokens = np.log(np.maximum(tokens, 1))
        return np.interp(log_tokens, np.log(channel.knots), self.gains[channel.name])

    def _foreign_nats(self, features: Features) -> Array:
        """The evidence that a user is from outside the area, by how few words are known here."""
        offered = features.tally(SL_WORDS, OFFERED).astype(np.float64)
        if not self.known_share or SL_WORDS.method not in features.methods:
            return np.zeros(len(offered))
        share = features.tally(SL_WORDS) / np.maximum(offered, 1e-9)
        local, foreign = self.known_share, self.known_share * _FOREIGN_SHARE
        nats_a_word = share * np.log(foreign / local)
        nats_a_word += (1 - share) * np.log((1 - foreign) / (1 - local))
        nats = np.minimum(
            nats_a_word * offered / (1 + offered / _TELLING_WORDS), _MOST_FOREIGN_NATS
        )
        # Ties inside the area speak for a user in any language.
        nats -= features.ties.vectors.max(1) / UNITS_PER_NAT
        seen = sum(features.tally(each) for each in features.channels if each.shows_presence)
        return np.where(seen > 0, -np.inf, nats)


def _in_nats(vectors: Array, gain: Array) -> Array:
    nats: Array = vectors * (gain / UNITS_PER_NAT).astype(np.float32)[:, None]
    return nats


def _unless_moved(ties: Array, age_ms: Array, area: Area) -> Array:
    """Ties say nothing of a user who has since moved, which bounds what they can outvote."""
    aged = np.flatnonzero(age_ms > 0)
    moved = -np.expm1(-age_ms[aged, None] / _MEAN_STAY_MS).astype(np.float32)
    ratios = softmax(ties[aged] + area.log_prior) / np.exp(area.log_prior)
    ties[aged] = np.log((1 - moved) * ratios + moved)
    return ties
