"""From records to the answers that users read."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.channels import ALL_METHODS
from hometown.core.answer import ANSWER_FIELDS, CONFIDENCE_FIELDS, TIME_FORMAT
from hometown.estimators.protocol import Answers, Features
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.claims.choice import NEAR
from hometown.model.model import Model
from hometown.places.lookup import is_automated
from hometown.records.records import Records

LABEL_RADIUS_KM = 15
"""A known home is published as its nearest town, which stands about this far off at most."""

_TOWN_COLUMNS = ["latitude", "longitude", "place", "state", "country", "geonames_id"]
_TOWN_COLUMNS += ["county", "county_code", "state_code"]
_SCHEMA = pl.Schema(ANSWER_FIELDS)


class Beliefs(NamedTuple):
    """`weights @ spread` is each user's chance of living in each row of the gazetteer."""

    weights: Any
    """A CSR matrix of users by candidates."""
    spread: Any
    """A CSR matrix of candidates by towns. It is the same for all users of a model."""
    prior: Array
    """The share of users in each town that the weights assume."""
    is_bot: Array
    has_evidence: Array
    """Without it a user's weights are the prior's, and they get no answer."""


@dataclass(frozen=True)
class Answerer:
    model: Model
    methods: frozenset[str] = ALL_METHODS
    min_confidence: float = 0.0

    def infer(self, user: Array, records: Records) -> Answers:
        """What the evidence says of each user who has no label, or whose label is audited."""
        model = self.model
        asked = np.flatnonzero((model.homes.labels(user) == NO_TOWN) | model.is_audited(user))
        answers = model.answer(self.features(user, records, asked))

        def spread(values: Array) -> Array:
            column = np.zeros((len(user), *values.shape[1:]), values.dtype)
            column[asked] = values
            return column

        return Answers(*map(spread, vars(answers).values()))

    def beliefs(self, user: Array, records: Records) -> Beliefs:
        """The distributions that the answers are drawn from. A label is certain."""
        from scipy import sparse

        model, everyone = self.model, np.arange(len(user))
        features, labels = self.features(user, records, everyone), model.homes.labels(user)
        is_known, decider = labels != NO_TOWN, model.decider
        weights = sparse.diags_array(1.0 * ~is_known) @ model.distributions(features)
        towns = len(decider.zones.prior) + model.gazetteer.positions(labels[is_known])
        weights += sparse.csr_array(
            (np.ones(len(towns)), (everyone[is_known], towns)), weights.shape
        )
        has_evidence = is_known | (model.estimator.sources(features) > 0)
        is_bot = is_automated(features.claims)
        return Beliefs(weights, decider.spread, decider.prior, is_bot, has_evidence)

    def explain(self, user: Array, records: Records, position: int) -> dict[str, Any]:
        """The likeliest towns of the user at a position, and the reasons. Fit for JSON."""
        return self.model.explain(self.features(user, records, np.array([position])))

    def features(self, user: Array, records: Records, asked: Array) -> Features:
        """All that is known of the users at the `asked` positions."""
        evidence, claims = self.evidence(user, records, asked), records.claims.take(asked)
        return self.model.features(
            user[asked], evidence, records.newest_ms[asked], claims, self.methods
        )

    def evidence(self, user: Array, records: Records, asked: Array) -> Array:
        """B as the model is to weigh it, for the users at the `asked` positions."""
        model = self.model
        evidence = records.faded(model.parameters.timing, asked)
        rolled = np.flatnonzero(~np.isin(records.ties_id[asked], (0, model.ties_id)))
        if len(rolled) and len(model.known_ties) and "lmm" in self.methods:
            # A refit on the streamed posts has put their mentions into the graph. Only the share
            # of the posts that its archive did not reach is news. The record itself keeps all.
            rolled = rolled[model.ties.of(user[asked[rolled]]).are_own]
            author, time_ms = records.counted_posts(model.parameters.timing)
            newer = np.bincount(author, time_ms >= model.ties.as_of_ms, len(user))
            share = newer / np.maximum(np.bincount(author, minlength=len(user)), 1)
            for position, channel in enumerate(model.channels):
                if channel.is_in_graph:
                    evidence[rolled, position] *= share[asked[rolled], None]
        return evidence

    def publish(
        self, user_id: Ragged, user: Array, newest_ms: Array, inferred: Answers
    ) -> tuple[Array, pl.DataFrame]:
        """Which users have an answer, and those answers. A label overrides the evidence."""
        home = self.model.homes.labels(user)
        is_known = home != NO_TOWN
        chances = np.where(is_known[:, None], 1.0, inferred.chances.round(3))
        town = np.where(is_known, home, inferred.town)
        answered = np.flatnonzero((town != NO_TOWN) & (chances[:, NEAR] >= self.min_confidence))

        radius_km = np.where(is_known, LABEL_RADIUS_KM, np.ceil(inferred.radius_km))[answered]
        towns = self.model.gazetteer.towns[_TOWN_COLUMNS]
        sources = _spelled_sources(self.model.source_names)
        frame = pl.DataFrame(
            [
                user_id.take(answered).to_strings().alias("user_id"),
                *towns[self.model.gazetteer.positions(town[answered])],
                *map(pl.Series, CONFIDENCE_FIELDS, chances[answered].T),
                pl.Series("radius_km", radius_km),
                sources[np.where(is_known, len(sources) - 1, inferred.sources)[answered]],
                _iso_times(newest_ms[answered]).alias("updated_at"),
            ]
        )
        frame = frame.with_columns(model=pl.lit(self.model.version))
        return answered, frame.select(*ANSWER_FIELDS).cast(_SCHEMA)


@cache
def _spelled_sources(names: tuple[str, ...]) -> pl.Series:
    """For each value of `Answers.sources`, and last for a known home."""
    spelled = [
        "+".join(name for bit, name in enumerate(names) if sources >> bit & 1)
        for sources in range(1 << len(names))
    ]
    return pl.Series("source", [*spelled, "label"])


def _iso_times(time_ms: Array) -> pl.Series:
    # Formatting is slow, and the users of one batch share few distinct seconds.
    seconds, which = np.unique(time_ms // 1000, return_inverse=True)
    times = pl.Series(seconds * 1000).cast(pl.Datetime("ms")).dt.strftime(TIME_FORMAT)
    return times.scatter(np.flatnonzero(seconds == 0), None)[which]
