"""The last steps of a fit, on held-out users: the claims' ranker, and then the confidences."""

from dataclasses import replace

import numpy as np

from hometown.arrays import Array
from hometown.estimators.learned import LearnedEstimator
from hometown.estimators.protocol import Answers, Estimator, Features
from hometown.fitting.ranker import HeldOut, fit_ranker
from hometown.fitting.trials import Trials
from hometown.geo.distance import NEAR_KM, SAME_TOWN_KM, arc_km
from hometown.geo.gazetteer import NO_TOWN, world
from hometown.methods.claims.choice import RADIUS_SHARE
from hometown.methods.claims.prior import count_languages
from hometown.methods.claims.ranker import ClaimRanker
from hometown.methods.claims.starter import STARTER_CALIBRATION, STARTER_RANKER
from hometown.methods.decision import UNCALIBRATED, Calibration, Decider, log_odds
from hometown.methods.softmax import fit_weights
from hometown.methods.training import TrainingSet
from hometown.model.model import Expected
from hometown.places import claim
from hometown.places.claim import Kind
from hometown.places.names import Level, names

# Set by hand on the data sets of docs/accuracy.md.
_SLOPE_AND_SHIFT_PRECISION = np.array([30.0, 5.0])
_FEWEST_FOR_A_QUANTILE, _LEAST_RADIUS_SCALE = 50, 0.25


def finish(
    training: TrainingSet, trials: Trials, estimator: Estimator
) -> tuple[ClaimRanker, Calibration, Expected]:
    ranker = replace(
        STARTER_RANKER, languages=count_languages(training.claims(), training.town_rows)
    )
    deciders = [
        Decider(training.area, np.delete(training.town_rows, fold), ranker)
        for fold in training.folds
    ]
    no_profiles = _without_profiles(trials.new)
    if isinstance(estimator, LearnedEstimator):
        held_out = _held_out(training, deciders, estimator, [trials.new, *no_profiles])
        ranker = fit_ranker(held_out, ranker)
        deciders = [decider.with_ranker(ranker) for decider in deciders]

    answers = [
        Answers.concat(
            [
                estimator.answer(trial.take(fold), decider, UNCALIBRATED)
                for fold, decider in zip(training.folds, deciders, strict=True)
            ]
        )
        for trial in [*trials.all(), *no_profiles]
    ]
    points = np.tile(training.points[training.held_out], (len(answers), 1))
    homes = np.tile(training.town_rows[training.held_out], len(answers))
    calibration = calibrate(Answers.concat(answers), points, homes, STARTER_CALIBRATION)
    return (
        ranker,
        calibration,
        _expected(training, answers[0], answers[trials.new is not trials.archived]),
    )


def _held_out(
    training: TrainingSet,
    deciders: list[Decider],
    estimator: LearnedEstimator,
    trials: list[Features],
) -> list[HeldOut]:
    held_out = []
    for fold, decider in zip(training.folds, deciders, strict=True):
        for trial in trials:
            users = fold[trial.has_place_claims()[fold]]
            grounds = estimator.grounds(trial.take(users), decider)
            held_out.append(HeldOut(decider, grounds, training.town_rows[users]))
    return held_out


def _without_profiles(trial: Features) -> list[Features]:
    """The same users as a platform with no location field would show them, if that differs."""
    is_profile = claim.kinds(trial.claims.values) == Kind.PROFILE
    return [replace(trial, claims=trial.claims.keep(~is_profile))] if is_profile.any() else []


def _expected(training: TrainingSet, archived: Answers, new: Answers) -> Expected:
    points = training.points[training.held_out]
    errors = _errors_km(archived.town, points)
    largest = training.area.towns[training.area.prior.argmax()].repeat(len(points))
    median_km = float(np.median(errors))
    return Expected(
        users=len(points),
        coverage=float(np.isfinite(errors).mean()),
        accuracy=float(np.mean(errors <= NEAR_KM)),
        median_km=median_km if np.isfinite(median_km) else None,
        new_user_accuracy=float(np.mean(_errors_km(new.town, points) <= NEAR_KM)),
        largest_region_accuracy=float(np.mean(_errors_km(largest, points) <= NEAR_KM)),
    )


def outcomes(towns: Array, points: Array, homes: Array) -> Array:
    """Whether each answer came true in each of its four senses, given homes and their rows."""
    errors_km, within = _errors_km(towns, points), names().within
    is_same = within[world().positions(towns)] == within[homes]
    in_country = is_same[:, Level.COUNTRY]
    in_state = in_country & is_same[:, Level.STATE]
    return np.stack([errors_km <= NEAR_KM, errors_km <= SAME_TOWN_KM, in_state, in_country], 1)


def calibrate(answers: Answers, points: Array, homes: Array, start: Calibration) -> Calibration:
    """From uncalibrated answers. A situation that few users are in stays as in `start`."""
    is_right, odds = outcomes(answers.town, points, homes), log_odds(answers.chances)
    overshoots = _errors_km(answers.town, points) / np.maximum(answers.radius_km, 1)
    lines, scales = np.stack([start.slopes, start.shifts], -1), list(start.radius_scales)
    for situation, its_lines in enumerate(lines):
        users = np.flatnonzero((answers.situation == situation) & (answers.town != NO_TOWN))
        for column, line in enumerate(its_lines):
            # Logistic regression is a softmax over two outcomes, wrong and right.
            signals = np.zeros((2, len(users), 2), np.float32)
            signals[0, :, 1], signals[1, :, 1] = odds[users, column], 1
            truth = is_right[users, column].astype(np.int64)
            line[:] = fit_weights(signals, truth, 0, line, _SLOPE_AND_SHIFT_PRECISION)
        if len(users) >= _FEWEST_FOR_A_QUANTILE:
            scale = float(np.quantile(overshoots[users], RADIUS_SHARE))
            scales[situation] = max(scale, _LEAST_RADIUS_SCALE)
    slopes, shifts = np.maximum(lines[..., 0], 0).tolist(), lines[..., 1].tolist()
    return Calibration(tuple(map(tuple, slopes)), tuple(map(tuple, shifts)), tuple(scales))


def _errors_km(towns: Array, homes: Array) -> Array:
    points = world().points[world().positions(towns)]
    return np.where(towns == NO_TOWN, np.inf, arc_km(points, homes))
