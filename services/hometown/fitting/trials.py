"""Trying the estimator on users whose homes were hidden: its gains, calibration and accuracy."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.channels import Channel
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import FOUND, OFFERED, TALLIES, VectorTable, add_vectors
from hometown.estimators.learned import Gains, LearnedEstimator, default_gains
from hometown.estimators.protocol import Answers, Estimator, Features
from hometown.estimators.thesis import ThesisEstimator
from hometown.geo.distance import NEAR_KM, arc_km
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.decision import RADIUS_SHARE, SITUATIONS, Calibration, Decider, log_odds
from hometown.methods.lmm.ties import Ties
from hometown.methods.softmax import fit_weights
from hometown.methods.training import TrainingSet
from hometown.model.model import Expected

# Set by hand on the data sets of docs/accuracy.md.
_GAIN_PRECISION, _CALIBRATION_PRECISION = 10.0, 5.0
_FEWEST_FOR_A_QUANTILE, _LEAST_RADIUS_SCALE = 50, 0.25
_MOST_KNOWN_SHARE = 0.9

_USERS_FOR_GAINS = 4000


@dataclass(frozen=True)
class Trials:
    """The held-out users in several situations, seen by tables that did not know their homes."""

    archived: Features
    """Their posts were in the archive, and are streamed again."""
    new: Features
    """They first post on the stream."""
    others: tuple[Features, ...] = ()
    contrived: tuple[Features, ...] = ()
    """These teach a gain, but are too unlike real users to calibrate by."""

    def all(self) -> list[Features]:
        """Each once: `new` may be the very same as `archived`."""
        return [self.archived, *[self.new] * (self.new is not self.archived), *self.others]


class Fitted(NamedTuple):
    """What fitting either estimator yields."""

    estimator: LearnedEstimator | ThesisEstimator
    tables: dict[Channel, VectorTable]
    ties: Ties
    tie_rows: Array
    """Each node's row of `ties`, or -1."""
    trials: Trials


def blank_trial(training: TrainingSet, channels: tuple[Channel, ...]) -> Features:
    users, regions = len(training.held_out), len(training.area)
    evidence = np.zeros((users, len(channels), regions + TALLIES), np.float32)
    return Features(channels, evidence, Ties.none(users, regions), np.zeros(users))


def add_tokens(
    trial: Features, channel: Channel, fold: Array, tokens: Ragged, table: VectorTable
) -> None:
    sums = np.zeros((len(fold), 1, trial.evidence.shape[2]), np.int64)
    add_vectors(table.rows_of(tokens.take(fold)), table.vectors, np.arange(len(fold)), sums, 0)
    trial.evidence[fold, trial.channels.index(channel)] = sums[:, 0]


def fit_gains(training: TrainingSet, trials: Trials) -> LearnedEstimator:
    """Scores are linear in the gains, so a gain's signal is the score when it alone is 1."""
    defaults = default_gains(trials.new.channels)

    def named(weights: Array) -> Gains:
        values = iter(weights.tolist())
        return {name: tuple(islice(values, len(each))) for name, each in defaults.items()}

    users, start = training.held_out[:_USERS_FOR_GAINS], np.concatenate(list(defaults.values()))
    seen = [
        Features(t.channels, t.evidence[users], t.ties.take(users), t.ties_age_ms[users])
        for t in (*trials.all(), *trials.contrived)
    ]
    alone = [LearnedEstimator(named(weights)) for weights in np.eye(len(start))]
    signals = np.array([np.concatenate([e.scores(t, training.area) for t in seen]) for e in alone])
    truth = np.tile(training.regions[users], len(seen))
    gains = named(fit_weights(signals, truth, 0, start, _GAIN_PRECISION))
    # No evidence may count against what it says, alone or beside other evidence.
    for name, values in gains.items():
        channel, is_beside, _ = name.partition(" beside ")
        least = -min(gains[channel]) if is_beside else 0.0
        gains[name] = tuple(max(value, least) for value in values)

    found, offered = (float(trials.new.tally(SL_WORDS, each).sum()) for each in (FOUND, OFFERED))
    return LearnedEstimator(gains, min(found / (offered + 10), _MOST_KNOWN_SHARE))


def calibrate(
    training: TrainingSet, trials: Trials, estimator: Estimator
) -> tuple[Calibration, Expected]:
    decider = Decider(training.area, training.gazetteer)
    answers = [estimator.answer(trial, decider, Calibration()) for trial in trials.all()]
    errors = [_errors_km(training, each.town) for each in answers]
    largest = training.area.towns[training.area.prior.argmax()].repeat(len(training.held_out))
    median_km = float(np.median(errors[0]))
    expected = Expected(
        users=len(training.held_out),
        coverage=float(np.isfinite(errors[0]).mean()),
        accuracy=float(np.mean(errors[0] <= NEAR_KM)),
        median_km=median_km if np.isfinite(median_km) else None,
        new_user_accuracy=float(np.mean(errors[trials.new is not trials.archived] <= NEAR_KM)),
        largest_region_accuracy=float(np.mean(_errors_km(training, largest) <= NEAR_KM)),
    )
    situations = np.concatenate([trial.situations() for trial in trials.all()])
    return _calibration(Answers.concat(answers), np.concatenate(errors), situations), expected


def _calibration(answers: Answers, errors_km: Array, situations: Array) -> Calibration:
    answered = np.isfinite(errors_km)
    errors_km, is_in = errors_km[answered], situations[answered] == np.arange(SITUATIONS)[:, None]
    # Logistic regression is a softmax over two outcomes, wrong and right.
    signals = np.zeros((1 + SITUATIONS, len(errors_km), 2), np.float32)
    signals[0, :, 1], signals[1:, :, 1] = log_odds(answers.confidence[answered]), is_in
    is_right, unchanged = (errors_km <= NEAR_KM).astype(np.int64), (1, *[0] * SITUATIONS)
    slope, *shifts = fit_weights(signals, is_right, 0, unchanged, _CALIBRATION_PRECISION).tolist()
    overshoots = errors_km / answers.radius_km[answered]
    scales = [
        max(float(np.quantile(overshoots[its], RADIUS_SHARE)), _LEAST_RADIUS_SCALE)
        if its.sum() >= _FEWEST_FOR_A_QUANTILE
        else 1.0
        for its in is_in
    ]
    return Calibration(max(slope, 0.0), tuple(shifts), tuple(scales))


def _errors_km(training: TrainingSet, towns: Array) -> Array:
    points = training.gazetteer.points[training.gazetteer.positions(towns)]
    return np.where(towns == NO_TOWN, np.inf, arc_km(points, training.points[training.held_out]))
