"""Where users live and what they write in, before anything is known of one."""

from functools import cache

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.geo.gazetteer import world
from hometown.places import claim
from hometown.places.claim import Kind
from hometown.places.names import Level, names

# Tuned on the labelled users of `world` and `geotext`.
_CITY_PULL = 1.1
"""A town's users grow as this power of its people."""
_DISCOUNT, _STRENGTHS = 0.75, (40.0, 15.0, 8.0, 4.0)
"""Of the Pitman-Yor smoothing that moves the prior from population towards the labels."""
_CELL_DEGREES = 1.0
_LANGUAGE_STRENGTH = 5.0
_STRAY_LANGUAGE, _STRAY_ENGLISH = 0.003, 0.06
"""The share of any country's posts that seem to be in a given foreign language."""


@cache
def population_prior() -> Array:
    """The share of all users in each row of `world()`. Districts and hamlets have none."""
    table, towns = names(), len(world().ids)
    users, country = table.place_users[:towns].astype(np.float64), countries()
    pulled = users**_CITY_PULL
    totals = np.bincount(country, users) / np.maximum(np.bincount(country, pulled), 1)
    prior: Array = pulled * totals[country] / users.sum()
    return prior


@cache
def countries() -> Array:
    """For each row of `world()`, its country's column of `Names.language_shares`."""
    table = names()
    first = len(table.ids) - table.language_shares.shape[1]
    columns: Array = np.maximum(table.within[: len(world().ids), Level.COUNTRY] - first, 0)
    return columns


def town_prior(homes: Array) -> Array:
    """The same, given the rows of labelled users' homes.

    Labels settle the shares of countries, then of states within them, of cells of the map within
    those, and of towns. Whatever they leave open goes by population, so no town is ruled out.
    """
    base = population_prior()
    if not len(homes):
        return base
    labels, prior = np.bincount(homes, minlength=len(base)), np.ones(len(base))
    parent = np.zeros(len(base), np.int64)
    for child, strength in zip(_nested_groups(), _STRENGTHS, strict=True):
        counts, people = np.bincount(child, labels), np.bincount(child, base)
        above = np.zeros(len(counts), np.int64)
        above[child] = parent
        seen, distinct, all_people = (
            np.bincount(above, x)[above] for x in (counts, counts > 0, people)
        )
        by_population = (strength + _DISCOUNT * distinct) * people / np.maximum(all_people, 1e-30)
        prior *= ((np.maximum(counts - _DISCOUNT, 0) + by_population) / (seen + strength))[child]
        parent = child
    return prior


@cache
def _nested_groups() -> list[Array]:
    towns = world().towns
    north, east = (
        towns[axis].to_numpy() // _CELL_DEGREES + 360 for axis in ("latitude", "longitude")
    )
    groups = [countries().astype(np.int64)]
    for part in (towns["state_id"].to_numpy(), (north * 1000 + east).astype(np.int64)):
        groups.append(np.unique(groups[-1] << 32 | part, return_inverse=True)[1])
    return [*groups, np.arange(len(towns))]


def languages_of(claims: Ragged) -> Ragged:
    """Each user's recent languages, as rows of `Names.language_shares`."""
    known, kinds = names().languages, claim.kinds(claims.values)
    written = claims.keep((kinds == Kind.POST) | (kinds == Kind.REPOST))
    subjects = claim.subjects(written.values)
    rows = np.minimum(known.searchsorted(subjects), len(known) - 1)
    return Ragged(rows, written.bounds).keep((known[rows] == subjects) & (subjects > 0))


def count_languages(claims: Ragged, homes: Array) -> Array:
    """Rows of a language's subject, a country's GeoNames id, and the users who have both."""
    table, used = names(), languages_of(claims)
    writers = np.flatnonzero(used.lengths)
    language = table.languages[used.values[used.bounds[writers]]]
    country = table.ids[table.within[homes[writers], Level.COUNTRY]]
    pairs, users = np.unique(np.c_[language, country], axis=0, return_counts=True)
    return np.column_stack([pairs, users]).astype(np.int64)


def language_likelihoods(counts: Array) -> Array:
    """The chance of each language (rows) in each country, from CLDR and `count_languages`."""
    table = names()
    stray = np.where(table.languages == claim.ENGLISH, _STRAY_ENGLISH, _STRAY_LANGUAGE)[:, None]
    seen = np.zeros(table.language_shares.shape)
    rows = table.languages.searchsorted(counts[:, 0]).clip(max=len(seen) - 1)
    places = table.places_of(counts[:, 1])
    np.add.at(seen, (rows, countries()[table.main_towns[places]]), counts[:, 2] * (places >= 0))
    expected = _LANGUAGE_STRENGTH * (table.language_shares + stray)
    # An archive that was filtered by language must not rule the other languages out.
    learned = np.maximum((seen + expected) / (seen.sum(0) + _LANGUAGE_STRENGTH), stray / 10)
    is_seen = seen.any(1, keepdims=True)
    return np.where(is_seen, learned, table.language_shares + stray).astype(np.float32)
