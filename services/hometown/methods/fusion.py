"""From B and a user's ties to one belief over the regions.

Every step works on each user's own row, so that no answer depends on the rest of its batch.
"""

from dataclasses import dataclass
from enum import IntEnum

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.core.evidence import FOUND, OFFERED, TALLIES, UNITS_PER_NAT, Channel
from hometown.core.timing import DAY_MS
from hometown.methods.area import Area
from hometown.methods.softmax import softmax


class Source(IntEnum):
    """The bits of an answer's `sources`."""

    WORDS = 0
    EVENTS = 1
    TIES = 2
    GEOTAGS = 3
    PRIOR = 4


SOURCE_NAMES = tuple(source.name.lower() for source in Source)
CHANNEL_SOURCES = {
    Channel.SL_WORDS: Source.WORDS,
    Channel.TL_WORDS: Source.WORDS,
    Channel.MENTIONS: Source.TIES,
    Channel.EVENTS: Source.EVENTS,
    Channel.GEOTAGS: Source.GEOTAGS,
}
METHOD_CHANNELS = {
    "olim": (Channel.SL_WORDS, Channel.TL_WORDS, Channel.GEOTAGS),
    "elim": (Channel.EVENTS,),
    "lmm": (Channel.MENTIONS,),
}
ALL_METHODS = frozenset(METHOD_CHANNELS)

_REPEATS_FROM = {
    Channel.SL_WORDS: (50.0, 1500.0),
    Channel.TL_WORDS: (2.0, 50.0),
    Channel.MENTIONS: (2.0, 20.0),
    Channel.EVENTS: (3.0, 20.0),
    Channel.GEOTAGS: (3.0, 3.0),
}
"""A user's tokens are not independent. Past the first count their sum grows as the square root of
their number, and past the second it stops growing."""
_CEILING_NATS = {Channel.SL_WORDS: 5.0, Channel.MENTIONS: 5.0}
SITUATIONS, _MANY_WORDS = 4, 100
WORD_KNOTS = (3.0, 50.0, 800.0)
MENTION_KNOTS = (1.0, 4.0, 16.0)
_MEAN_STAY_MS, _OVERLAP_MS = 1000 * DAY_MS, 90 * DAY_MS
_FOREIGN_ODDS, _FOREIGN_SHARE = 0.01, 0.55
"""How many users are from elsewhere, and how many of their words are known beside a local's."""
_TELLING_WORDS, _MOST_FOREIGN_NATS = 60.0, 8.5


def damping(channel: Channel, tokens: Array) -> Array:
    """What a channel's sum of so many tokens is multiplied by."""
    slower, level = _REPEATS_FROM[channel]
    repeats = np.maximum(tokens - 1, 0)
    factor: Array = 1 / np.sqrt((1 + repeats / slower) * (1 + repeats / level))
    return factor


def restraint(channel: Channel, sums: Array, tokens: Array) -> Array:
    """`damping`, and a soft ceiling, since one habit repeated in every post is no certainty."""
    factor = damping(channel, tokens)
    if channel in _CEILING_NATS:
        peak_nats = np.abs(sums).max(1) * factor / UNITS_PER_NAT
        factor = factor / np.sqrt(1 + (peak_nats / _CEILING_NATS[channel]) ** 2)
    return factor


@dataclass(frozen=True)
class Clues:
    """All that is known of a batch of users."""

    evidence: Array
    """B: float32 (users, channels, regions + TALLIES)."""
    ties: Array
    """`Ties.vectors`."""
    has_own_ties: Array
    ties_age_ms: Array
    methods: frozenset[str] = ALL_METHODS

    def channels(self) -> list[Channel]:
        """Those of the chosen methods, in a fixed order."""
        return sorted(channel for method in self.methods for channel in METHOD_CHANNELS[method])

    def vectors(self, channel: Channel) -> Array:
        return self.evidence[:, channel, :-TALLIES]

    def found(self, channel: Channel) -> Array:
        tally: Array = self.evidence[:, channel, FOUND] * (channel in self.channels())
        return tally

    def situations(self) -> Array:
        """For each user, what their place in the graph rests on, and how much they wrote.

        0 and 1: on the model's ties if on anything, without and with words.
        2 and 3: on live mentions, since the model has none of their own, with few and many words.
        """
        words = self.found(Channel.SL_WORDS)
        is_new = (self.found(Channel.MENTIONS) > 0) & ~self.has_own_ties
        return np.where(is_new, 2 + (words >= _MANY_WORDS), words > 0)


class Fusion(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A softmax of the log prior and each source's log-likelihood ratios, times a gain."""

    prior: tuple[float, ...] = (1.0,) * SITUATIONS
    """In each of `Clues.situations`, as is `ties`."""
    words: tuple[float, ...] = (1.0, 1.0, 1.0)
    """At each of `WORD_KNOTS` words; in between, interpolated."""
    mentions: tuple[float, ...] = (1.0, 1.0, 1.0)
    ties: tuple[float, ...] = (1.0,) * SITUATIONS
    words_beside: tuple[float, ...] = (0.0, 0.0)
    """Added to the words' gain beside own ties and beside live mentions, which say as much."""
    mentions_beside_ties: float = 0.0
    known_share: float = 0.0
    """The share of a local user's words that the model knows."""

    def scores(self, clues: Clues, area: Area) -> Array:
        """The log of each user's belief, up to a constant: float32 (users, regions)."""
        words, mentions = clues.found(Channel.SL_WORDS), clues.found(Channel.MENTIONS)
        has_ties, situations = clues.ties.any(1), clues.situations()
        # What is posted long after the ties were seen no longer repeats them.
        overlap = clues.has_own_ties * np.exp(-np.maximum(clues.ties_age_ms, 0) / _OVERLAP_MS)
        beside = np.where(situations >= 2, self.words_beside[1], self.words_beside[0] * overlap)
        learned = {
            Channel.SL_WORDS: _between(words, WORD_KNOTS, self.words) + beside,
            Channel.MENTIONS: _between(mentions, MENTION_KNOTS, self.mentions)
            + self.mentions_beside_ties * overlap,
        }
        scores: Array = np.array(self.prior, np.float32)[situations, None] * area.log_prior
        for channel in clues.channels():
            found = clues.found(channel)
            gain = learned.get(channel, 1.0) * (found > 0)
            if gain.any():
                vectors = clues.vectors(channel)
                scores += _in_nats(vectors, gain * restraint(channel, vectors, found))
        gain = np.take(self.ties, situations) * has_ties
        if gain.any():
            scores += _unless_moved(_in_nats(clues.ties, gain), clues.ties_age_ms * has_ties, area)
        return scores

    def chance_local(self, clues: Clues) -> Array:
        """The chance that a user belongs to the area at all, by how many words are known here."""
        offered = clues.evidence[:, Channel.SL_WORDS, OFFERED].astype(np.float64)
        if not self.known_share or "olim" not in clues.methods:
            return np.ones(len(offered))
        share = clues.found(Channel.SL_WORDS) / np.maximum(offered, 1e-9)
        local, foreign = self.known_share, self.known_share * _FOREIGN_SHARE
        nats_a_word = share * np.log(foreign / local)
        nats_a_word += (1 - share) * np.log((1 - foreign) / (1 - local))
        nats = np.minimum(
            nats_a_word * offered / (1 + offered / _TELLING_WORDS), _MOST_FOREIGN_NATS
        )
        # Ties, events and geotags inside the area speak for a user in any language.
        nats -= clues.ties.max(1) / UNITS_PER_NAT
        is_present = clues.found(Channel.EVENTS) + clues.found(Channel.GEOTAGS) > 0
        return np.where(is_present, 1, 1 / (1 + _FOREIGN_ODDS * np.exp(nats)))


def _in_nats(vectors: Array, gain: Array) -> Array:
    nats: Array = vectors * (gain / UNITS_PER_NAT).astype(np.float32)[:, None]
    return nats


def _between(tokens: Array, knots: tuple[float, ...], gains: tuple[float, ...]) -> Array:
    gain: Array = np.interp(np.log(np.maximum(tokens, 1)), np.log(knots), gains)
    return gain


def _unless_moved(ties: Array, age_ms: Array, area: Area) -> Array:
    """Ties say nothing of a user who has since moved, which bounds what they can outvote."""
    aged = np.flatnonzero(age_ms > 0)
    moved = -np.expm1(-age_ms[aged, None] / _MEAN_STAY_MS).astype(np.float32)
    ratios = softmax(ties[aged] + area.log_prior) / np.exp(area.log_prior)
    ties[aged] = np.log((1 - moved) * ratios + moved)
    return ties


def counted_belief(clues: Clues, area: Area, gamma: float) -> Array:
    """Equation 5.28, normalised. LMM's answer counts for as much as the prior."""
    counts = gamma * clues.ties.astype(np.float64)
    for channel in clues.channels():
        counts += clues.vectors(channel)
    # Algorithm 2 and LMM have no prior; a trace of it only breaks their ties.
    counts += (gamma if "olim" in clues.methods else 0) * area.prior + 1e-6 * area.prior
    belief: Array = counts / counts.sum(1, keepdims=True)
    return belief


def sources_of(clues: Clues, *, known_words_count: bool) -> Array:
    """For each user, a bit for every `Source` that says anything.

    Words that are known but not local do say that a user belongs to the area.
    """
    sources: Array = np.asarray(clues.ties.any(1), np.uint8) << Source.TIES.value
    for channel in clues.channels():
        speaks = clues.found(channel) > 0 if known_words_count else clues.vectors(channel).any(1)
        sources |= np.asarray(speaks, np.uint8) << CHANNEL_SOURCES[channel].value
    return sources
