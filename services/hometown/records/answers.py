"""From records to the answers that users read."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.channels import ALL_METHODS
from hometown.core.answer import ANSWER_FIELDS, TIME_FORMAT
from hometown.estimators.protocol import Answers
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.model import Model
from hometown.records.records import Records

LABEL_RADIUS_KM = 15
"""A known home is published as its nearest town, which stands about this far off at most."""

_TOWN_COLUMNS = ["latitude", "longitude", "place", "state", "country", "geonames_id"]
_SCHEMA = pl.Schema(ANSWER_FIELDS)


@dataclass(frozen=True)
class Answerer:
    model: Model
    methods: frozenset[str] = ALL_METHODS
    min_confidence: float = 0.0

    def infer(self, user: Array, records: Records) -> Answers:
        """What the evidence says of each user whose home is unknown, or known but audited."""
        model = self.model
        asked = np.flatnonzero((model.home_towns(user) == NO_TOWN) | model.is_audited(user))
        evidence = self.evidence(user, records, asked)
        answers = model.answer(user[asked], evidence, records.newest_ms[asked], self.methods)

        def spread(values: Array) -> Array:
            column = np.zeros(len(user), values.dtype)
            column[asked] = values
            return column

        return Answers(*map(spread, vars(answers).values()))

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
        """Which users have an answer, and those answers. A known home overrides the evidence."""
        home = self.model.home_towns(user)
        is_known = home != NO_TOWN
        confidence = np.where(is_known, 1.0, inferred.confidence.astype(np.float64).round(3))
        town = np.where(is_known, home, inferred.town)
        answered = np.flatnonzero((town != NO_TOWN) & (confidence >= self.min_confidence))

        radius_km = np.where(is_known, LABEL_RADIUS_KM, np.ceil(inferred.radius_km))[answered]
        towns = self.model.gazetteer.towns[_TOWN_COLUMNS]
        sources = _spelled_sources(self.model.source_names)
        frame = pl.DataFrame(
            [
                user_id.take(answered).to_strings().alias("user_id"),
                *towns[self.model.gazetteer.positions(town[answered])],
                pl.Series("confidence", confidence[answered]),
                pl.Series("radius_km", radius_km),
                sources[np.where(is_known, len(sources) - 1, inferred.sources)[answered]],
                _iso_times(newest_ms[answered]).alias("updated_at"),
            ]
        )
        return answered, frame.with_columns(model=pl.lit(self.model.version)).cast(_SCHEMA)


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
