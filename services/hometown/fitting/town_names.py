"""The names of the area's towns as evidence, before and beside any labelled user's use of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from hometown.arrays import Array, Ragged
from hometown.fitting.study import Study
from hometown.methods.area import OUTSIDE
from hometown.text.tokens import normalise, scan

_LOCAL_SHARE, _REACH_KM = 0.35, 40.0
"""Of those who name a town, how many do so because they live about so near to it."""
_EVEN_ODDS_POPULATION = 150_000
"""The name of a town of this size is as likely to mean the town as something else."""
_FEWEST_PEOPLE = 20_000


@dataclass(frozen=True)
class TownNames:
    words: Array
    """Sorted hashes of the words in the names: "vegas", but also "new" and "mobile"."""
    log_odds: Array
    """That a word means the towns that bear it."""
    lifts: Array
    """float32 (words, regions): if it does, each region's likelihood ratio, less 1."""

    @classmethod
    def of(cls, study: Study) -> Self:
        area, towns = study.area, study.gazetteer.towns
        countries = towns["country"][study.towns].unique()
        is_candidate = towns["country"].is_in(countries.implode()).to_numpy()
        is_candidate = is_candidate & (towns["population"].to_numpy() >= _FEWEST_PEOPLE)
        chosen = np.flatnonzero(is_candidate & (area.town_regions != OUTSIDE))
        if study.rows is None:
            chosen = chosen[:0]
        names, _ = scan(Ragged.from_strings(normalise(towns["place"][chosen])))
        names = names.keep(study.parameters.words.allows(names.values))
        words, word = np.unique(names.values, return_inverse=True)
        town = chosen[names.owners]
        cells = (
            towns["population"].to_numpy()[town].astype(np.float32),
            (word, area.town_regions[town]),
        )
        people = sparse.csr_array(cells, (len(words), len(area)))
        totals = people.sum(1)
        blur, pooled = area.blur(_REACH_KM)
        near = people @ (blur / pooled[:, None]) / totals[:, None]
        return cls(words, np.log(totals / _EVEN_ODDS_POPULATION), _LOCAL_SHARE * (near - 1))

    def vectors(self, occurrences: Any) -> Array:
        """Log-likelihood ratios, as far as the words' sparse occurrences bear their meaning out."""
        log_odds = self.log_odds + occurrences.multiply(np.log1p(self.lifts)).sum(1)
        chance = (1 + np.tanh(log_odds / 2)) / 2
        vectors: Array = np.log1p(chance[:, None] * self.lifts).astype(np.float32)
        return vectors
