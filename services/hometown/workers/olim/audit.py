"""Live quality: how the answers fare for the labelled users whom `fit` set aside."""

from collections import defaultdict

import numpy as np

from hometown.arrays import Array
from hometown.estimators.protocol import Answers
from hometown.geo.distance import NEAR_KM, arc_km
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.model import Model
from hometown.runtime import metrics


class Audit:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._shards: defaultdict[int, dict[int, tuple[bool, bool, float]]] = defaultdict(dict)

    def note(self, user: Array, inferred: Answers, shards: int) -> None:
        audited = np.flatnonzero(self._model.is_audited(user))
        if not len(audited):
            return
        gazetteer, town = self._model.gazetteer, inferred.town[audited]
        home, guess = (
            gazetteer.points[gazetteer.positions(towns)]
            for towns in (self._model.home_towns(user[audited]), town)
        )
        is_answered = town != NO_TOWN
        is_right = is_answered & (arc_km(home, guess) <= NEAR_KM)
        outcomes = zip(
            is_answered, is_right, inferred.confidence[audited] * is_answered, strict=True
        )
        for key, outcome in zip(user[audited].tolist(), outcomes, strict=True):
            self._shards[key % shards][key] = outcome

    def drop(self, shard: int) -> None:
        self._shards.pop(shard, None)

    def show(self) -> None:
        outcomes = [outcome for users in self._shards.values() for outcome in users.values()]
        answered, right, confidence = np.reshape(outcomes, (-1, 3)).sum(axis=0)
        for state, count in (("all", len(outcomes)), ("answered", answered), ("right", right)):
            metrics.AUDITED_USERS.labels(state).set(count)
        metrics.AUDITED_CONFIDENCE.set(confidence)
