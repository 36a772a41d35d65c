"""Trying the estimator on users whose homes were hidden: its gains, calibration and accuracy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from hometown.arrays import Array, Ragged
from hometown.core.evidence import (
    FOUND,
    OFFERED,
    TALLIES,
    UNITS_PER_NAT,
    Channel,
    VectorTable,
    add_vectors,
)
from hometown.fitting.study import Study
from hometown.geo.distance import NEAR_KM, arc_km
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.decision import RADIUS_SHARE, Calibration, Decider, log_odds
from hometown.methods.estimator import Answers, Estimator
from hometown.methods.fusion import MENTION_KNOTS, SITUATIONS, WORD_KNOTS, Clues, Fusion
from hometown.methods.lmm.ties import Ties
from hometown.methods.softmax import fit_weights
from hometown.model.model import Expected

_GAIN_FIRMNESS, _USERS_FOR_GAINS = 10.0, 4000
_USUAL_OVERLAP = -0.6
"""New mentions partly repeat a user's earlier ties. Only a graph of follows shows how far."""
_CALIBRATION_FIRMNESS = 5.0
_FEWEST_FOR_A_QUANTILE, _LEAST_RADIUS_SCALE = 50, 0.25
_NO_OFFSET = np.zeros(1, np.float32)


@dataclass(frozen=True)
class Trial:
    """The held-out users in one situation, each seen by tables that did not know their home."""

    evidence: Array
    ties: Ties

    @classmethod
    def blank(cls, study: Study, ties: Ties | None = None) -> Self:
        users, regions = len(study.held_out), len(study.area)
        evidence = np.zeros((users, len(Channel), regions + TALLIES), np.float32)
        return cls(evidence, ties or Ties.none(users, regions))

    def add_words(self, users: Array, words: Ragged, table: VectorTable) -> None:
        sums = np.zeros((len(users), *self.evidence.shape[1:]), np.int64)
        rows = table.rows_of(words.take(users))
        add_vectors(rows, table.vectors, np.arange(len(users)), sums, Channel.SL_WORDS)
        self.evidence[users] += sums

    def with_mentions(self, nats: Array, found: Array) -> "Trial":
        evidence = self.evidence.copy()
        evidence[:, Channel.MENTIONS, :-TALLIES] = nats * UNITS_PER_NAT
        evidence[:, Channel.MENTIONS, FOUND] = found
        return Trial(evidence, self.ties)

    def clues(self, most_users: int | None = None) -> Clues:
        evidence, ties = self.evidence[:most_users], self.ties
        own = ties.are_own[:most_users]
        return Clues(evidence, ties.vectors[:most_users], own, np.zeros(len(own)))


@dataclass(frozen=True)
class Trials:
    archived: Trial
    """Their posts were in the archive, and are streamed again."""
    new: Trial
    """They first post on the stream."""
    others: tuple[Trial, ...] = ()
    contrived: tuple[Trial, ...] = ()
    """These teach a gain, but are too unlike real users to calibrate by."""

    def all(self) -> list[Trial]:
        """Each once: `new` may be the very same as `archived`."""
        return [self.archived, *[self.new] * (self.new is not self.archived), *self.others]


def fit_fusion(study: Study, trials: Trials) -> Fusion:
    """Scores are linear in the gains, so a gain's signal is the score when it alone is 1."""

    sizes = [SITUATIONS, len(WORD_KNOTS), len(MENTION_KNOTS), SITUATIONS, 2]

    def fusion(gains: Array) -> Fusion:
        prior, words, mentions, ties, words_beside, (mentions_beside,) = (
            tuple(part.tolist()) for part in np.split(gains, np.cumsum(sizes))
        )
        return Fusion(prior, words, mentions, ties, words_beside, mentions_beside)

    usual = np.array([1.0] * sum(sizes[:-1]) + [0.0, 0.0, _USUAL_OVERLAP])
    clues = [trial.clues(_USERS_FOR_GAINS) for trial in (*trials.all(), *trials.contrived)]
    signals = np.array(
        [
            np.concatenate([fusion(alone).scores(each, study.area) for each in clues])
            for alone in np.eye(len(usual))
        ]
    )
    truth = np.tile(study.regions[study.held_out[:_USERS_FOR_GAINS]], len(clues))
    gains = fit_weights(signals, truth, _NO_OFFSET, usual, _GAIN_FIRMNESS)
    # No evidence may count against what it says.
    gains[:-3] = np.maximum(gains[:-3], 0)
    weakest = [min(fusion(gains).words)] * 2 + [min(fusion(gains).mentions)]
    gains[-3:] = np.maximum(gains[-3:], np.negative(weakest))

    words = trials.new.evidence[:, Channel.SL_WORDS]
    known_share = words[:, FOUND].sum() / (words[:, OFFERED].sum() + 10)
    return replace(fusion(gains), known_share=min(float(known_share), 0.9))


def calibrate(study: Study, trials: Trials, fusion: Fusion) -> tuple[Calibration, Expected]:
    decider = Decider(study.area, study.gazetteer)
    estimator = Estimator(decider, study.parameters.prior_count, fusion, Calibration())
    answers = [estimator.answer(trial.clues(), trial.ties) for trial in trials.all()]
    errors = [_errors_km(study, each.town) for each in answers]
    largest = study.area.towns[study.area.prior.argmax()].repeat(len(study.held_out))
    median_km = float(np.median(errors[0]))
    expected = Expected(
        users=len(study.held_out),
        coverage=float(np.isfinite(errors[0]).mean()),
        accuracy=float(np.mean(errors[0] <= NEAR_KM)),
        median_km=median_km if np.isfinite(median_km) else None,
        new_user_accuracy=float(np.mean(errors[trials.new is not trials.archived] <= NEAR_KM)),
        largest_region_accuracy=float(np.mean(_errors_km(study, largest) <= NEAR_KM)),
    )
    situations = np.concatenate([trial.clues().situations() for trial in trials.all()])
    return _calibration(Answers.concat(answers), np.concatenate(errors), situations), expected


def _calibration(answers: Answers, errors_km: Array, situations: Array) -> Calibration:
    answered = np.isfinite(errors_km)
    errors_km, is_in = errors_km[answered], situations[answered] == np.arange(SITUATIONS)[:, None]
    # Logistic regression is a softmax over two outcomes, wrong and right.
    signals = np.zeros((1 + SITUATIONS, len(errors_km), 2), np.float32)
    signals[0, :, 1], signals[1:, :, 1] = log_odds(answers.confidence[answered]), is_in
    is_right, usual = (errors_km <= NEAR_KM).astype(np.int64), (1, *[0] * SITUATIONS)
    slope, *shifts = fit_weights(
        signals, is_right, _NO_OFFSET, usual, _CALIBRATION_FIRMNESS
    ).tolist()
    overshoots = errors_km / answers.radius_km[answered]
    scales = [
        max(float(np.quantile(overshoots[its], RADIUS_SHARE)), _LEAST_RADIUS_SCALE)
        if its.sum() >= _FEWEST_FOR_A_QUANTILE
        else 1.0
        for its in is_in
    ]
    return Calibration(max(slope, 0.0), tuple(shifts), tuple(scales))


def _errors_km(study: Study, towns: Array) -> Array:
    points = study.gazetteer.points[study.gazetteer.positions(towns)]
    return np.where(towns == NO_TOWN, np.inf, arc_km(points, study.points[study.held_out]))
