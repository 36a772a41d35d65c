"""SL-word vectors: a learned mix of a ridge regression, counts and the names of towns.

The regression shares credit among words that go together, as those of a dialect do. Counts
catch rare words, and cost little however many labels there are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.core.evidence import UNITS_PER_NAT, Channel, VectorTable
from hometown.fitting.mixing import fit_mix
from hometown.fitting.study import Study
from hometown.fitting.town_names import TownNames
from hometown.fitting.usage import count_matrix
from hometown.methods.elim.counting import count_people
from hometown.methods.fusion import restraint
from hometown.methods.olim.words import log_ratios

_MOST_WORDS = 100_000
_MOST_REGRESSED_USERS = 3000
_RIDGE = 2.0
_REGRESSION_REACHES_KM = (50.0, 400.0)
_LOCAL_ODDS, _WORTH_KEEPING = 0.2, 0.15
_USUAL_MIX = (0.2, 0.4, 0.3, 0.3, 2.0)
_COMMON_SHARE = 0.02


@dataclass(frozen=True)
class WordFindings:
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

    def __init__(self, study: Study, words: Ragged) -> None:
        self._study = study
        settings = study.parameters.words
        used, people = count_people(words.values, words.owners)
        common = np.flatnonzero((people >= settings.min_users) & settings.allows(used))
        common = common[np.argsort(-people[common], kind="stable")[:_MOST_WORDS]]
        self._names = TownNames.of(study)
        self.vocabulary = np.union1d(used[common], self._names.words)
        self._index = KeyIndex(self.vocabulary)
        self._named = self._index.find(self._names.words)

        self.counts = self.count(words)
        self._labelled = self.counts[: len(study.towns)]
        people = np.bincount(self.counts.indices, minlength=len(self.vocabulary))
        writers = np.count_nonzero(words.lengths)
        self._rarity = np.log((writers + 1) / (people + 1)).astype(np.float32)
        self._regressed = np.flatnonzero(np.diff(self._labelled.indptr))[:_MOST_REGRESSED_USERS]
        weighted = self.counts[self._regressed] * self._rarity
        self._profiles = (weighted / np.sqrt(weighted.power(2).sum(1) + 1)[:, None]).tocsr()
        self._likeness = _gram(self._profiles, people > _COMMON_SHARE * writers)
        blurs = map(study.area.blur, _REGRESSION_REACHES_KM)
        self._blurs = np.array([matrix / np.sqrt(prior) for matrix, prior in blurs])

    def count(self, words: Ragged) -> Any:
        return count_matrix(words, self._index.find(words.values), len(self.vocabulary))

    def study(self, hidden: Array) -> WordFindings:
        from scipy.linalg import solve

        area = self._study.area
        shown = np.flatnonzero(~np.isin(self._regressed, hidden))
        homes = self._study.regions[self._regressed[shown], None] == np.arange(len(area))
        likeness = self._likeness[np.ix_(shown, shown)]
        likeness[np.diag_indices(len(shown))] += _RIDGE
        targets = (homes - homes.sum(0) / max(len(shown), 1)).astype(np.float32)
        duals = solve(likeness, targets, assume_a="pos", overwrite_a=True, check_finite=False)
        coefficients = self._profiles[shown].T @ duals * self._rarity[:, None]
        occurrences = self._study.occurrences(self._labelled, hidden)
        is_known = np.diff(occurrences.indptr) > 0
        is_known[self._named] = True
        local, ratios = log_ratios(occurrences, area, 1, _LOCAL_ODDS, _WORTH_KEEPING)
        names = self._names.vectors(occurrences[self._named])
        return WordFindings(is_known, coefficients, local, ratios, names)

    def mix(self, findings: list[WordFindings]) -> Array:
        """The weights that best place each fold's users by the findings that hid them."""
        study, signals = self._study, []
        for fold, found in zip(study.folds, findings, strict=True):
            counts = self.counts[fold]
            local = [counts[:, found.local] @ ratios for ratios in found.ratios]
            names = counts[:, self._named] @ found.names
            signals.append([*(counts @ found.coefficients @ self._blurs), *local, names])
        return fit_mix(
            study,
            Channel.SL_WORDS,
            np.concatenate(signals, axis=1, dtype=np.float32),
            self.counts[study.held_out].sum(1),
            _USUAL_MIX,
        )

    def scores(self, table: VectorTable) -> Array:
        """What a table of this vocabulary makes of every user's words, in nats."""
        known = self.counts[:, self._index.find(table.keys)]
        sums = known[:, table.rows >= 0] @ table.vectors.astype(np.float32)
        gain = restraint(Channel.SL_WORDS, sums, known.sum(1)) / UNITS_PER_NAT
        scores: Array = sums * gain.astype(np.float32)[:, None]
        return scores

    def table(self, found: WordFindings, mix: Array) -> VectorTable:
        by_regression, by_counts, by_name = np.split(mix * UNITS_PER_NAT, [len(self._blurs), -1])
        vectors = found.coefficients @ np.tensordot(by_regression, self._blurs, 1)
        vectors[found.local] += np.tensordot(by_counts, found.ratios, 1)
        vectors[self._named] += by_name * found.names
        rounded = np.rint(vectors - (vectors @ self._study.area.prior)[:, None]).astype(np.int16)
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
