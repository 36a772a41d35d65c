"""Plain answers from a post's own claims, where no weighing is needed."""

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.geo.gazetteer import NO_TOWN
from hometown.places import claim
from hometown.places.claim import Cue, Kind, Mark
from hometown.places.names import Level, names
from hometown.places.reading import read_profiles

_PROFILE_SHARE, _POST_SHARE = 0.8, 0.6
"""A name plainly means a town that has this part of all the users who go by it."""
_PROFILE_DOUBT, _POST_DOUBT = 1.0, 1.2
_RIVALS = 8


def profile_towns(claims: Ragged) -> Array:
    """For each list, the GeoNames id of the one town that its profile plainly names, or `NO_TOWN`.

    Anything else in the profile means no town, since a wrong one does more harm than none.
    """
    profiles = claims.keep(claim.kinds(claims.values) == Kind.PROFILE)
    single = np.flatnonzero(profiles.lengths == 1)
    only = profiles.values[profiles.bounds[single]]
    is_whole = claim.has(only, Mark.ALONE) | claim.has(only, Mark.QUALIFIED)
    towns = np.full(len(claims), NO_TOWN, np.int32)
    towns[single] = _plain_towns(only, Level.TOWN, _PROFILE_SHARE, _PROFILE_DOUBT) * is_whole
    towns[single[claim.cues(only) >= Cue.FORMER]] = NO_TOWN
    return towns


def named_towns(claims: Ragged) -> Ragged:
    """For each list, the int32 GeoNames ids of the towns that its text plainly names."""
    return _named(claims, Level.TOWN)


def named_states(claims: Ragged) -> Ragged:
    """The same for states, each given by its largest town."""
    return _named(claims, Level.STATE)


def is_automated(claims: Ragged) -> Array:
    """For each list, whether its account is said to be a bot or a news feed."""
    kinds, cues = claim.kinds(claims.values), claim.cues(claims.values)
    says_so = (kinds == Kind.BOT) | ((kinds == Kind.BIO) & (cues == Cue.AUTOMATED))
    automated: Array = claims.keep(says_so).lengths > 0
    return automated


def find_town(text: str) -> int:
    """The GeoNames id of the town that a text most likely names, or `NO_TOWN`.

    An area gives its largest town.

    >>> find_town("Napa, CA"), find_town("Hogwarts")
    (5376095, 0)
    """
    table, subjects = names(), claim.subjects(read_profiles(pl.Series([text])).values)
    places = table.look_up(subjects, np.ones(1, int))[0].values
    return int(table.ids[table.main_towns[places[0]]]) if len(places) else NO_TOWN


def _named(claims: Ragged, level: Level) -> Ragged:
    kinds = claim.kinds(claims.values)
    named = claims.keep((kinds >= Kind.STATED) & (kinds <= Kind.REPOSTED))
    towns = _plain_towns(named.values, level, _POST_SHARE, _POST_DOUBT)
    return Ragged(towns, named.bounds).keep(towns != NO_TOWN)


def _plain_towns(claims: Array, level: Level, least_share: float, most_doubt: float) -> Array:
    table = names()
    places, users, doubt = table.look_up(claim.subjects(claims), np.array(_RIVALS))
    known = np.flatnonzero(places.lengths)
    first = places.bounds[known]
    best = places.values[first]
    is_plain = users[first] >= least_share * np.bincount(places.owners, users)[known]
    is_plain &= (table.levels[best] == level) & (doubt[known] <= most_doubt)
    is_plain &= ~claim.has(claims[known], Mark.CONTRADICTED)
    towns = np.full(len(claims), NO_TOWN, np.int32)
    towns[known] = table.ids[table.main_towns[best]] * is_plain
    return towns
