"""SL-word vectors: a learned mix of a ridge regression and of counts against their expectation.

The regression shares credit among words that go together, as those of a dialect do. The counts
catch rare words, take in the names of towns, and cost little however many labels there are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.core.evidence import UNITS_PER_NAT, Channel, VectorTable
from hometown.fitting.mixing import fit_mix
from hometown.fitting.study import Study
from hometown.fitting.usage import count_matrix
from hometown.methods.area import OUTSIDE
from hometown.methods.events.counting import count_people
from hometown.methods.fusion import restraint
from hometown.methods.words import log_ratios
from hometown.text.tokens import normalise, scan

_MOST_WORDS = 100_000
_MOST_REGRESSED_USERS = 3000
_RIDGE = 1.0
_REGRESSION_REACHES_KM = (50.0, 400.0)
_MIN_G = 8.0
_NAME_USERS, _WELL_KNOWN_POPULATION = 2.0, 50_000
"""A well-known town's name counts as if so many of its people had used it."""
_USUAL_MIX = (0.2, 0.4, 0.2, 0.2)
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


class WordLearner:
    """Takes each user's words: first the labelled users', then those of any others."""

    def __init__(self, study: Study, words: Ragged) -> None:
        self._study = study
        settings = study.parameters.words
        used, people = count_people(words.values, words.owners)
        common = np.flatnonzero((people >= settings.min_users) & settings.allows(used))
        common = common[np.argsort(-people[common], kind="stable")[:_MOST_WORDS]]
        names, name_regions, name_users = _town_names(study)
        self.vocabulary = np.union1d(used[common], names)
        self._index = KeyIndex(self.vocabulary)
        cells = name_users, (self._index.find(names), name_regions)
        self._named = sparse.csr_array(cells, (len(self.vocabulary), len(study.area)))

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
        occurrences = self._study.occurrences(self._labelled, hidden) + self._named
        is_known = np.diff(occurrences.indptr) > 0
        return WordFindings(is_known, coefficients, *log_ratios(occurrences, area, 1, _MIN_G))

    def mix(self, findings: list[WordFindings]) -> Array:
        """The weights that best place each fold's users by the findings that hid them."""
        study, signals = self._study, []
        for fold, found in zip(study.folds, findings, strict=True):
            counts = self.counts[fold]
            local = [counts[:, found.local] @ ratios for ratios in found.ratios]
            signals.append([*(counts @ found.coefficients @ self._blurs), *local])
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
        by_regression, by_counts = np.split(mix.astype(np.float32) * UNITS_PER_NAT, 2)
        vectors = found.coefficients @ np.tensordot(by_regression, self._blurs, 1)
        vectors[found.local] += np.tensordot(by_counts, found.ratios, 1)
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


def _town_names(study: Study) -> tuple[Array, Array, Array]:
    """The words in the names of the area's towns, each with a region and a number of users."""
    regions = study.area.town_regions
    # A town that no labelled user shares a country with is not what people here would mean.
    countries = study.gazetteer.towns["country"]
    is_named = countries.is_in(countries[study.towns].unique().implode()).to_numpy()
    towns = np.flatnonzero(is_named & (regions != OUTSIDE) & (study.rows is not None))
    table: pl.DataFrame = study.gazetteer.towns[towns]
    words, _ = scan(Ragged.from_strings(normalise(table["place"])))
    words = words.keep(study.parameters.words.allows(words.values))
    population = table["population"].to_numpy()[words.owners]
    _, name = np.unique(words.values, return_inverse=True)
    users = (
        _NAME_USERS * population / (np.bincount(name, population)[name] + _WELL_KNOWN_POPULATION)
    )
    is_telling = users >= _NAME_USERS / 4
    return words.values[is_telling], regions[towns][words.owners][is_telling], users[is_telling]
