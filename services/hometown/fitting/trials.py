"""Trying the estimator on users whose homes were hidden, to learn its gains."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.channels import Channel
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import FOUND, OFFERED, TALLIES, VectorTable, add_vectors
from hometown.estimators.learned import Gains, LearnedEstimator, default_gains
from hometown.estimators.protocol import Features
from hometown.estimators.thesis import ThesisEstimator
from hometown.methods.lmm.ties import Ties
from hometown.methods.softmax import fit_weights
from hometown.methods.training import TrainingSet

# Set by hand on the data sets of docs/accuracy.md.
_GAIN_PRECISION = 10.0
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
    ties, claims = Ties.none(users, regions), Ragged.empty(users, np.int64)
    return Features(channels, evidence, ties, np.zeros(users), claims)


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
    seen = [trial.take(users) for trial in (*trials.all(), *trials.contrived)]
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
