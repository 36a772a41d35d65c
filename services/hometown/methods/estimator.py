"""Fusion, then decision: the one way from clues to answers, for fitting and for serving."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.decision import RADIUS_SHARE, Calibration, Decider
from hometown.methods.fusion import Clues, Fusion, Source, counted_belief, sources_of
from hometown.methods.lmm.ties import Ties
from hometown.methods.softmax import softmax

_ANYWHERE_KM = np.pi * EARTH_RADIUS_KM


@dataclass(frozen=True)
class Answers:
    """One row a user. Where `town` is `NO_TOWN` there is no answer, and the rest is zero."""

    town: Array
    """int32 GeoNames id."""
    confidence: Array
    radius_km: Array
    sources: Array
    """uint8: bit `i` stands for `SOURCE_NAMES[i]`."""

    @classmethod
    def concat(cls, parts: list["Answers"]) -> "Answers":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Estimator:
    decider: Decider
    gamma: float | None
    """With it, B holds counts and the thesis's rule answers; `fusion` is then unused."""
    fusion: Fusion
    calibration: Calibration

    def belief(self, clues: Clues) -> Array:
        if self.gamma is None:
            return softmax(self.fusion.scores(clues, self.decider.area))
        return counted_belief(clues, self.decider.area, self.gamma)

    def answer(self, clues: Clues, ties: Ties) -> Answers:
        is_counted = self.gamma is not None
        town, chance, radius_km = self.decider.decide(self.belief(clues), ties, argmax=is_counted)
        sources = sources_of(clues, known_words_count=not is_counted)
        if is_counted and "olim" in clues.methods:
            sources[sources == 0] = 1 << Source.PRIOR
        local, situations = self.fusion.chance_local(clues), clues.situations()
        radius_km *= np.take(self.calibration.radius_scales, situations)
        is_answered = sources > 0
        return Answers(
            np.where(is_answered, town, NO_TOWN).astype(np.int32),
            is_answered * local * self.calibration.confidence(chance, situations),
            is_answered
            * np.where(local < RADIUS_SHARE, _ANYWHERE_KM, np.minimum(radius_km, _ANYWHERE_KM)),
            sources,
        )
