"""Where posts are from or about, which is more than where their authors are known to live."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.core.rows import Rows
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.elim.clustering import SAME_PLACE_KM
from hometown.places import claim
from hometown.places.claim import Case, Cue, Kind, Mark
from hometown.places.lookup import is_automated, named_states, named_towns, profile_towns

LEAST_SITED = 3
"""Two people may name one town by chance, and an alert should not rest on that."""
_MOST_STATE_PEOPLE = 10_000_000
_LOCATIVE = (Cue.HOME, Cue.BASED, Cue.HERE, Cue.IN, Cue.ABOUT)


@dataclass(frozen=True)
class Sites:
    """One value for each row."""

    town: Array
    """The post's geotag, else a town that it names, else its author's home; or `NO_TOWN`."""
    is_named: Array
    """Whether the post names that place."""
    is_located: Array
    """Whether it is plain that the name is a place's: "in Kobe", and not just "Kobe"."""
    is_witness: Array
    """Whether the author is or lives there, and does not merely name it."""
    is_automated: Array

    @classmethod
    def of(cls, rows: Rows, home: Array, gazetteer: Gazetteer) -> Self:
        """`home` has each author's known home. Where there is none, their profile is read."""

        def first_of(*choices: Array) -> Array:
            chosen = np.full(len(rows), NO_TOWN, np.int32)
            for towns in reversed(choices):
                some = np.flatnonzero(towns)
                some = some[gazetteer.positions(towns[some]) >= 0]
                chosen[some] = towns[some]
            return chosen

        geotag = first_of(rows.town)
        home = first_of(geotag, home, profile_towns(rows.claims))
        kinds = claim.kinds(rows.claims.values)
        in_text = rows.claims.keep((kinds >= Kind.STATED) & (kinds <= Kind.NAMED))
        # A state is only a guess at a town, so it never displaces a home. In small letters it is
        # mostly another word: "nd", "in rivers".
        values = in_text.values
        is_name = (claim.cases(values) != Case.LOWER) | (claim.cues(values) == Cue.HASHTAG)
        state = _firsts(named_states(in_text.keep(is_name)))
        state *= (home == NO_TOWN) & _is_in_small_state(gazetteer)[gazetteer.positions(state)]
        named = first_of(_firsts(named_towns(in_text)), state)
        town = first_of(geotag, named, home)

        def is_at_site(towns: Array) -> Array:
            is_at: Array = (towns == town) & (town != NO_TOWN)
            other = np.flatnonzero((towns != town) & (towns != NO_TOWN))
            points = (gazetteer.points[gazetteer.positions(each[other])] for each in (towns, town))
            is_at[other] = arc_km(*points) <= SAME_PLACE_KM
            return is_at

        is_named = is_at_site(named)
        is_located = is_named & _has_locative(in_text)
        return cls(town, is_named, is_located, is_at_site(home), is_automated(rows.claims))


def _has_locative(claims: Ragged) -> Array:
    is_locative = np.isin(claim.cues(claims.values), _LOCATIVE)
    return claims.keep(is_locative | claim.has(claims.values, Mark.QUALIFIED)).lengths > 0


def _firsts(lists: Ragged) -> Array:
    return np.where(lists.lengths > 0, np.append(lists.values, NO_TOWN)[lists.bounds[:-1]], NO_TOWN)


@lru_cache(maxsize=4)
def _is_in_small_state(gazetteer: Gazetteer) -> Array:
    """For each town, whether it could stand for its state: Iowa's could, but not California's."""
    people = gazetteer.towns.select(pl.col("population").sum().over("country", "state"))
    return people.to_numpy().ravel() <= _MOST_STATE_PEOPLE
