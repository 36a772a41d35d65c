"""SL-word vectors: a learned mix of a ridge regression, counts and the names of towns.

The regression shares credit among words that go together, as those of a dialect do. Counts
catch rare words, and cost little however many labels there are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.core.evidence import UNITS_PER_NAT, Damping, VectorTable
from hometown.methods.archive import count_matrix
from hometown.methods.elim.counting import count_people
from hometown.methods.olim.town_names import TownNames
from hometown.methods.olim.words import WordSettings, log_ratios
from hometown.methods.training import TrainingSet

_MOST_WORDS = 100_000
_MOST_REGRESSED_USERS = 3000
_COMMON_SHARE = 0.02

# Set by hand on the data sets of docs/accuracy.md.
_RIDGE = 2.0
_REGRESSION_REACHES_KM = (50.0, 400.0)
_LOCAL_ODDS, _WORTH_KEEPING = 0.2, 0.15
_DEFAULT_MIX = np.array([0.2, 0.4, 0.3, 0.3, 2.0])
"""The regression at each of its reaches, the counts at each of theirs, and the names."""


@dataclass(frozen=True)
class WordEstimates:
    """What the labels of one fold, or of all, say of the words."""

    is_known: Array
    """Whether a labelled user or a town's name has the word."""
    coefficients: Array
    """Of the regression: (words, regions)."""
    local: Array
    ratios: Array
    """Of the `local` words: (reaches, words, regions)."""
    names: Array


class WordLearner:
    """Takes each user's words: first the labelled users', then those of any others."""

    def __init__(self, training: TrainingSet, words: Ragged, settings: WordSettings) -> None:
        self._training = training
        used, people = count_people(words.values, words.owners)
        common = np.flatnonzero((people >= settings.min_users) & settings.allows(used))
        common = common[np.argsort(-people[common], kind="stable")[:_MOST_WORDS]]
        self._names = TownNames.of(training, settings)
        self.vocabulary = np.union1d(used[common], self._names.words)
        self._index = KeyIndex(self.vocabulary)
        self._named = self._index.find(self._names.words)

        self.counts = count_matrix(words, self._index.find(words.values), len(self.vocabulary))
        self._labelled = self.counts[: len(training.town_rows)]
        people = np.bincount(self.counts.indices, minlength=len(self.vocabulary))
        writers = np.count_nonzero(words.lengths)
        self._rarity = np.log((writers + 1) / (people + 1)).astype(np.float32)
        self._regressed = np.flatnonzero(np.diff(self._labelled.indptr))[:_MOST_REGRESSED_USERS]
        weighted = self.counts[self._regressed] * self._rarity
        self._profiles = (weighted / np.sqrt(weighted.power(2).sum(1) + 1)[:, None]).tocsr()
        self._likeness = _gram(self._profiles, people > _COMMON_SHARE * writers)
        blurs = map(training.area.blur, _REGRESSION_REACHES_KM)
        self._blurs = np.array([matrix / np.sqrt(prior) for matrix, prior in blurs])

    def estimate(self, hidden: Array) -> WordEstimates:
        from scipy.linalg import solve

        area = self._training.area
        shown = np.flatnonzero(~np.isin(self._regressed, hidden))
        homes = self._training.regions[self._regressed[shown], None] == np.arange(len(area))
        likeness = self._likeness[np.ix_(shown, shown)]
        likeness[np.diag_indices(len(shown))] += _RIDGE
        targets = (homes - homes.sum(0) / max(len(shown), 1)).astype(np.float32)
        duals = solve(likeness, targets, assume_a="pos", overwrite_a=True, check_finite=False)
        coefficients = self._profiles[shown].T @ duals * self._rarity[:, None]
        occurrences = self._training.occurrences(self._labelled, hidden)
        is_known = np.diff(occurrences.indptr) > 0
        is_known[self._named] = True
        local, ratios = log_ratios(occurrences, area, 1, _LOCAL_ODDS, _WORTH_KEEPING)
        names = self._names.vectors(occurrences[self._named])
        return WordEstimates(is_known, coefficients, local, ratios, names)

    def mix(self, estimates: list[WordEstimates], damping: Damping) -> Array:
        """The weights that best place each fold's users by the estimates that hid them."""
        training, signals = self._training, []
        for fold, found in zip(training.folds, estimates, strict=True):
            counts = self.counts[fold]
            local = [counts[:, found.local] @ ratios for ratios in found.ratios]
            names = counts[:, self._named] @ found.names
            signals.append([*(counts @ found.coefficients @ self._blurs), *local, names])
        sums = np.concatenate(signals, axis=1, dtype=np.float32)
        return training.fit_mix(damping, sums, self.counts[training.held_out].sum(1), _DEFAULT_MIX)

    def scores(self, table: VectorTable, damping: Damping) -> Array:
        """What a table of this vocabulary makes of every user's words, in nats."""
        known = self.counts[:, self._index.find(table.keys)]
        sums = known[:, table.rows >= 0] @ table.vectors.astype(np.float32)
        gain = damping(sums, known.sum(1)) / UNITS_PER_NAT
        scores: Array = sums * gain.astype(np.float32)[:, None]
        return scores

    def table(self, found: WordEstimates, mix: Array) -> VectorTable:
        by_regression, by_counts, by_name = np.split(mix * UNITS_PER_NAT, [len(self._blurs), -1])
        vectors = found.coefficients @ np.tensordot(by_regression, self._blurs, 1)
        vectors[found.local] += np.tensordot(by_counts, found.ratios, 1)
        vectors[self._named] += by_name * found.names
        rounded = np.rint(vectors - (vectors @ self._training.area.prior)[:, None]).astype(np.int16)
        says_something = rounded.any(1)
        rows = np.where(says_something, np.cumsum(says_something) - 1, -1).astype(np.int32)
        return VectorTable(
            self.vocabulary[found.is_known], rows[found.is_known], rounded[says_something]
        )


def _gram(profiles: Any, is_common: Array) -> Array:
    """`profiles @ profiles.T`. Common words are far cheaper as a dense block."""
    common, rare = profiles[:, is_common].toarray(), profiles[:, ~is_common]
    gram: Array = common @ common.T + (rare @ rare.T).toarray()
    return gram
