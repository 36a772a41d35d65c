"""What `fit` learns, and every question that the roles ask of it."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.channels import ALL_METHODS, Channel, declared_channels
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import VectorTable
from hometown.core.rows import Rows
from hometown.core.usernames import Usernames
from hometown.estimators.explanation import explain
from hometown.estimators.learned import LearnedEstimator
from hometown.estimators.protocol import Answers, Features, source_names
from hometown.estimators.thesis import ThesisEstimator
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.area import OUTSIDE, Area
from hometown.methods.claims.ranker import ClaimRanker
from hometown.methods.decision import Calibration, Decider
from hometown.methods.elim import Baseline, Sites, Window, WindowEvents, detect_events
from hometown.methods.lmm.ties import Ties, TieTable
from hometown.methods.olim.tl_words import count_occurrences
from hometown.model.homes import Homes
from hometown.model.parameters import Parameters
from hometown.text.hashing import pair_keys

_USERS_AT_ONCE = 1024
"""Few enough that every step finds the last one's result in the processor's cache."""


class Expected(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How labelled users fared while their homes were hidden. No answer counts as wrong."""

    users: int
    coverage: float
    accuracy: float
    """The share placed within 161 km."""
    median_km: float | None
    """None if most had no answer."""
    new_user_accuracy: float
    """The same share, had none of their posts been in the archive."""
    largest_region_accuracy: float
    """The same share, if all are placed in the largest region."""


@dataclass(frozen=True)
class Model:
    version: str
    """A hash of all the rest but `fitted_at_ms`."""
    fitted_at_ms: int
    parameters: Parameters
    expected: Expected
    gazetteer: Gazetteer
    area: Area
    homes: Homes
    named_user_ids: pl.Series
    """The users of the labels and the edges. An account that was only mentioned is not here."""
    baseline: Baseline
    tables: dict[str, VectorTable]
    """By channel, in the order of B's channel axis."""
    ties: TieTable
    known_ties: Array
    """Sorted `pair_keys` of each user and account that the archive showed them to mention."""
    estimator: LearnedEstimator | ThesisEstimator
    ranker: ClaimRanker
    calibration: Calibration
    usernames: Usernames = field(default_factory=Usernames)

    @property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(self.tables)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(map(declared_channels().__getitem__, self.tables))

    @property
    def source_names(self) -> tuple[str, ...]:
        return source_names(self.channels)

    @property
    def region_points(self) -> Array:
        return self.area.points

    @property
    def region_towns(self) -> Array:
        return self.area.towns

    @property
    def prior(self) -> Array:
        return self.area.prior

    def home_towns(self, user_keys: Array) -> Array:
        """Each user's known home, from any source, or `NO_TOWN`. Audited users have theirs too."""
        return self.homes.look_up(user_keys, self.homes.towns)

    def is_audited(self, user_keys: Array) -> Array:
        return self.homes.look_up(user_keys, self.homes.is_audited)

    def regions_of(self, towns: Array) -> Array:
        """The region of each GeoNames id, or -1 for no town or one far from every region."""
        positions = self.gazetteer.positions(towns)
        return np.where(positions >= 0, self.area.town_regions[positions], OUTSIDE).astype(np.int32)

    def place(self, rows: Rows) -> tuple[Array, Array]:
        """The region and town of each post: its geotag, else its author's known home."""
        town = np.where(rows.town != NO_TOWN, rows.town, self.home_towns(rows.user))
        town[self.is_audited(rows.user)] = NO_TOWN
        region = self.regions_of(town)
        town[region == OUTSIDE] = NO_TOWN
        return region, town

    def knows_tie(self, user_keys: Array, account_keys: Array) -> Array:
        """Whether `fit` already saw each user mention each account."""
        pairs = pair_keys(user_keys, account_keys)
        if not len(self.known_ties):
            return np.zeros(len(pairs), bool)
        known: Array = (
            self.known_ties.take(self.known_ties.searchsorted(pairs), mode="clip") == pairs
        )
        return known

    @cached_property
    def ties_id(self) -> int:
        """Equal for models that know the same mentions, and never 0."""
        return zlib.crc32(np.ascontiguousarray(self.known_ties).data) or 1

    def tokens(self, rows: Rows) -> dict[str, Ragged]:
        """What each post offers to each channel's table."""
        rows, tokens = self.usernames.link(rows), {}
        for channel in self.channels:
            if channel.tokens:
                own = channel.tokens(rows)
                if channel.is_in_graph:
                    own = own.keep(~self.knows_tie(rows.user[own.owners], own.values))
                tokens[channel.name] = own
        return tokens

    def temporal_words(self, rows: Rows) -> VectorTable:
        """The TL-words of one period's rows, in any order and however often they repeat."""
        words, occurrences = count_occurrences(rows, self.place(rows)[0], len(self.area))
        rule, static = self.parameters.words, self.tables[SL_WORDS.name]
        allowed = rule.allows(words)
        words, occurrences = words[allowed], occurrences[allowed]
        return self.estimator.tl_words(words, occurrences, self.area, static, rule)

    def window(self, rows: Rows) -> Window:
        """The rows of one window, placed by where their authors live."""
        area, parameters = self.area, self.parameters
        return Window(
            rows,
            *self.place(rows),
            area.points,
            area.prior,
            self.gazetteer,
            self.baseline,
            parameters.events,
            parameters.timing.window_s * 1000,
        )

    def sites(self, rows: Rows) -> Sites:
        return Sites.of(rows, self.home_towns(rows.user), self.gazetteer)

    def detect_events(self, rows: Rows) -> WindowEvents:
        return detect_events(self.window(rows), self.sites(rows))

    def features(
        self,
        user_keys: Array,
        evidence: Array,
        newest_ms: Array,
        claims: Ragged | None = None,
        methods: frozenset[str] = ALL_METHODS,
    ) -> Features:
        """All that is known of some users, with what the model itself remembers of them.

        `evidence` is B after fading: float32 (users, channels, regions + TALLIES). `newest_ms` is
        0 for a user without posts.
        """
        count, seen_ms = len(user_keys), self.ties.as_of_ms
        ties = self.ties.of(user_keys) if "lmm" in methods else Ties.none(count, len(self.area))
        claims = self.homes.recall(user_keys, claims or Ragged.empty(count, np.int64), seen_ms)
        return Features(self.channels, evidence, ties, newest_ms - seen_ms, claims, methods)

    def answer(self, features: Features) -> Answers:
        """Where the users live, label or none. No answer depends on who else is asked about."""
        users = np.arange(len(features.claims))
        parts = np.array_split(users, len(users) // _USERS_AT_ONCE + 1)
        answer = self.estimator.answer
        return Answers.concat(
            [answer(features.take(p), self.decider, self.calibration) for p in parts]
        )

    def belief(self, features: Features) -> Array:
        """The probability of each region by B and the ties alone, shape (users, regions)."""
        return self.estimator.belief(features, self.area)

    def distributions(self, features: Features) -> Any:
        """A CSR matrix of users by candidates, which `decider.spread` turns into towns."""
        return self.decider.distributions(self.estimator.terms(features, self.decider))

    def explain(self, features: Features) -> dict[str, Any]:
        """One user's likeliest towns and the reasons for them. Fit for JSON."""
        return explain(self.estimator, features, self.decider)

    @cached_property
    def decider(self) -> Decider:
        learned_from = self.homes.towns[~self.homes.is_audited]
        return Decider(self.area, self.gazetteer.positions(learned_from), self.ranker)
