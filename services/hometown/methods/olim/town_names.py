"""The names of the area's towns, states and countries as evidence of home."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from hometown.arrays import Array, Ragged
from hometown.geo import geonames
from hometown.methods.area import OUTSIDE
from hometown.methods.olim.words import WordSettings
from hometown.methods.training import TrainingSet
from hometown.places import nicknames
from hometown.text.tokens import normalise, scan

# Set by hand on the data sets of docs/accuracy.md.
_LOCAL_SHARE, _REACH_KM = 0.5, 60.0
"""Of those who name a town, how many do so because they live about so near to it."""
_EVEN_ODDS_POPULATION = 150_000
"""The name of a town of this size is as likely to mean the town as something else."""


@dataclass(frozen=True)
class TownNames:
    words: Array
    """Sorted hashes of the words in the names: "vegas", but also "new" and "mobile"."""
    log_odds: Array
    """That a word means the places that bear it."""
    lifts: Array
    """float32 (words, regions): if it does, each region's likelihood ratio, less 1."""

    @classmethod
    def of(cls, training: TrainingSet, settings: WordSettings) -> Self:
        area, named = training.area, _named_towns(training)
        names, _ = scan(Ragged.from_strings(normalise(named["name"])))
        names = names.keep(settings.allows(names.values))
        words, word = np.unique(names.values, return_inverse=True)
        named = named[names.owners]
        cells = (
            named["population"].to_numpy().astype(np.float32),
            (word, named["region"].to_numpy()),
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


def _named_towns(training: TrainingSet) -> pl.DataFrame:
    """The towns of the labelled users' countries, once for each `name` that takes them in."""
    towns = training.gazetteer.towns.with_columns(region=training.area.town_regions)
    towns = towns.filter(
        pl.col("country").is_in(towns["country"][training.town_rows].unique().implode()),
        pl.col("region") != OUTSIDE,
        pl.col("population") > 0,
        training.rows is not None,
    )
    countries = {country["iso"]: country["name"] for country in geonames.read_countries()}
    us_states = pl.col("state").replace_strict(geonames.read_us_states(), default=None)
    listed = nicknames.TOWNS.items()
    short = [
        (c, t, name) for c, its in listed for t, names in its.items() for name in names.split(", ")
    ]
    largest = towns.sort("population", "geonames_id").unique(["country", "place"], keep="last")
    parts = [
        towns.with_columns(name="place"),
        towns.with_columns(name="state"),
        towns.with_columns(name=pl.col("country").replace(countries)),
        towns.filter(country="US").with_columns(name=us_states),
        largest.join(
            pl.DataFrame(short, ["country", "place", "name"], orient="row"), ["country", "place"]
        ),
    ]
    named = pl.concat(part.select("name", "region", "population") for part in parts)
    return named.group_by("name", "region").sum().sort("name", "region")
