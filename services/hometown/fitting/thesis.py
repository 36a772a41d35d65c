"""The thesis's tables: occurrence vectors of SL-words, and LMM's answers."""

from collections.abc import Callable

import numpy as np

from hometown.arrays import Array, KeyIndex, tally
from hometown.channels import Channel
from hometown.channels.sl_words import SL_WORDS
from hometown.core.evidence import VectorTable
from hometown.estimators.thesis import ThesisEstimator
from hometown.fitting.trials import Fitted, Trials, add_tokens, blank_trial
from hometown.geo.distance import coordinates, unit_vectors
from hometown.methods.archive import count_matrix
from hometown.methods.lmm.landmarks import locate_by_landmarks
from hometown.methods.lmm.ties import Ties
from hometown.methods.olim.words import divergent_words
from hometown.methods.training import NOBODY, TrainingSet
from hometown.model.parameters import Parameters


def fit_thesis(
    training: TrainingSet,
    channels: tuple[Channel, ...],
    parameters: Parameters,
    on_step: Callable[[str], None],
) -> Fitted:
    words = training.posts().tokens(SL_WORDS.tokens)
    vocabulary, _ = tally(words.values)
    vocabulary = vocabulary[parameters.words.allows(vocabulary)]
    counts = count_matrix(words, KeyIndex(vocabulary).find(words.values), len(vocabulary))
    follows = training.network.graph.follows()

    def word_table(hidden: Array) -> VectorTable:
        occurrences = training.occurrences(counts, hidden)
        local, vectors = divergent_words(occurrences, training.area.prior, parameters.words)
        is_known = occurrences.sum(1) >= parameters.words.min_users
        rows = np.full(len(vocabulary), -1, np.int32)
        rows[local] = np.arange(len(local))
        return VectorTable(vocabulary[is_known], rows[is_known], vectors)

    def landmarks(hidden: Array) -> tuple[Ties, Array]:
        homes = training.known(np.stack(coordinates(training.points), 1), hidden, np.nan)
        return _ties_at(training, locate_by_landmarks(follows, homes, parameters.landmarks)[0])

    on_step("Trying the methods on held-out users")
    trial = blank_trial(training, channels)
    for fold in training.folds:
        add_tokens(trial, SL_WORDS, fold, words, word_table(fold))
        ties, rows = landmarks(fold)
        trial.ties.put(fold, ties.take(rows[fold]))

    on_step("Finding local words and landmarks")
    estimator, tables = ThesisEstimator(parameters.gamma), {SL_WORDS: word_table(NOBODY)}
    return Fitted(estimator, tables, *landmarks(NOBODY), Trials(trial, trial))


def _ties_at(training: TrainingSet, degrees: Array) -> tuple[Ties, Array]:
    """One row of ties for each town that LMM answered, and each node's row or -1."""
    gazetteer, area = training.gazetteer, training.area
    answered = np.flatnonzero(~np.isnan(degrees[:, 0]))
    rows = np.full(len(degrees), -1, np.int32)
    nearest = gazetteer.positions(gazetteer.nearest(unit_vectors(*degrees[answered].T)))
    towns, rows[answered] = np.unique(nearest, return_inverse=True)
    ties = Ties.none(len(towns), len(area))
    # A town outside the area gets the last region, both here and when the anchor is looked up.
    ties.vectors[np.arange(len(towns)), area.town_regions[towns]] = 1
    ties.anchors[:, 0], ties.shares[:, 0] = towns, 255
    return ties, rows
