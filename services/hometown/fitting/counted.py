"""The thesis's tables: occurrence vectors of SL-words, and LMM's answers."""

from collections.abc import Callable

import numpy as np

from hometown.arrays import Array, KeyIndex, tally
from hometown.core.evidence import VectorTable
from hometown.fitting.study import NOBODY, Study
from hometown.fitting.tables import Tables, no_vectors
from hometown.fitting.trials import Trial, Trials
from hometown.fitting.usage import Posts, count_matrix
from hometown.geo.distance import coordinates, unit_vectors
from hometown.methods.fusion import Fusion
from hometown.methods.lmm.landmarks import locate_by_landmarks
from hometown.methods.lmm.ties import Ties
from hometown.methods.olim.words import divergent_words


def count_tables(study: Study, on_step: Callable[[str], None]) -> Tables:
    parameters = study.parameters
    labelled = study.network.user_keys[: len(study.towns)]
    words = Posts.of(study.rows, labelled, parameters.timing).words()
    vocabulary, _ = tally(words.values)
    vocabulary = vocabulary[parameters.words.allows(vocabulary)]
    counts = count_matrix(words, KeyIndex(vocabulary).find(words.values), len(vocabulary))
    follows = study.network.graph.follows()

    def word_table(hidden: Array) -> VectorTable:
        occurrences = study.occurrences(counts, hidden)
        local, vectors = divergent_words(occurrences, study.area.prior, parameters.words)
        is_known = occurrences.sum(1) >= parameters.words.min_users
        rows = np.full(len(vocabulary), -1, np.int32)
        rows[local] = np.arange(len(local))
        return VectorTable(vocabulary[is_known], rows[is_known], vectors)

    def landmarks(hidden: Array) -> tuple[Ties, Array]:
        homes = study.known(np.stack(coordinates(study.points), 1), hidden, np.nan)
        return _ties_at(study, locate_by_landmarks(follows, homes, parameters.landmarks)[0])

    on_step("Trying the methods on held-out users")
    trial = Trial.blank(study)
    for fold in study.folds:
        trial.add_words(fold, words, word_table(fold))
        ties, rows = landmarks(fold)
        trial.ties.put(fold, ties.take(rows[fold]))

    on_step("Finding local words and landmarks")
    nothing, trials = no_vectors(len(study.area)), Trials(trial, trial)
    return Tables(word_table(NOBODY), nothing, nothing, *landmarks(NOBODY), Fusion(), trials)


def _ties_at(study: Study, degrees: Array) -> tuple[Ties, Array]:
    """One row of ties for each town that LMM answered, and each node's row or -1."""
    gazetteer, area = study.gazetteer, study.area
    answered = np.flatnonzero(~np.isnan(degrees[:, 0]))
    rows = np.full(len(degrees), -1, np.int32)
    nearest = gazetteer.positions(gazetteer.nearest(unit_vectors(*degrees[answered].T)))
    towns, rows[answered] = np.unique(nearest, return_inverse=True)
    ties = Ties.none(len(towns), len(area))
    # A town outside the area gets the last region, both here and when the anchor is looked up.
    ties.vectors[np.arange(len(towns)), area.town_regions[towns]] = 1
    ties.anchors[:, 0], ties.shares[:, 0] = towns, 255
    return ties, rows
