"""The places that users' claims may mean, and the features by which each is scored."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged, begins_run, bounds_of
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.places import claim
from hometown.places.claim import Case, Cue, Kind, Mark
from hometown.places.names import Level, names


class Witness(IntEnum):
    """The claims of one witness are rivals, and different witnesses bear each other out."""

    PROFILE = 0
    BIO = 1
    """With the homes that posts state, which are the same kind of remark."""
    POSTS = 2
    GEOTAGS = 3


_WITNESSES = np.full(16, -1)
_WITNESSES[[Kind.PROFILE, Kind.GEOTAG]] = Witness.PROFILE, Witness.GEOTAGS
_WITNESSES[[Kind.BIO, Kind.STATED]] = Witness.BIO
_WITNESSES[[Kind.NAMED, Kind.REPOSTED]] = Witness.POSTS
_MOST_MEANINGS = np.array([16, 8, 4, 1])
_LEAST_SHARE = 0.003
_SAME_STAY = (40.0 / EARTH_RADIUS_KM) ** 2
_MOST_HALF_LIVES = 8
_MOST_DOUBT, _HALF_LIFE_DAYS, _MIDDLING_USERS, _WORDS_A_POST = 4.0, 45.0, 100_000.0, 25.0


@dataclass(frozen=True)
class Meanings:
    """One entry for each place that a claim may mean, by user and then by witness."""

    bounds: Array
    claims: Array
    witnesses: Array
    places: Array
    days: Array
    """On how many days it was claimed."""
    log_shares: Array
    """The part of the claim that falls to this place."""
    features: dict[str, Array]
    distancing: Array
    """For each user: how many places their posts name as not their home."""
    has_home: Array
    """For each user: whether a profile, a geotag or their own words put their home somewhere."""

    @property
    def users(self) -> Array:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @property
    def name_keys(self) -> Array:
        """What `fit` learns the worth of a name by."""
        keys: Array = claim.subjects(self.claims) << 2 | self.witnesses
        return keys


def meanings_of(claims: Ragged, words: Array, log_lifts: Array) -> Meanings:
    """`words` is how many each user has written.

    `log_lifts` says of each place how much likelier the labels make it than its people do.
    """
    table = names()
    user, said, witness, days, recent_days, is_repeated = _distinct(claims)
    found, people, doubt = table.look_up(claim.subjects(said), _MOST_MEANINGS[witness])
    share = people / np.bincount(found.owners, people, len(said))[found.owners]
    found = found.keep(is_likely := share >= _LEAST_SHARE)
    places, of, people, share = found.values, found.owners, people[is_likely], share[is_likely]
    level, lift = table.levels[places], log_lifts[places]
    rivals = np.bincount(user * len(Witness) + witness)[user * len(Witness) + witness]
    days_nearby = _days_nearby(user, found, recent_days, witness == Witness.GEOTAGS)

    cue, case = claim.cues(said), claim.cases(said)
    is_stated = np.isin(witness, (Witness.PROFILE, Witness.GEOTAGS))
    is_stated |= (witness == Witness.BIO) & (cue <= Cue.BASED)
    has_home = np.bincount(user[is_stated], minlength=len(claims)) > 0
    is_town = table.levels[places[found.bounds[:-1]]] == Level.TOWN
    has_town = np.bincount(user[is_stated & is_town], minlength=len(claims)) > 0
    is_distant = (witness == Witness.POSTS) & (cue >= Cue.FORMER)
    of_claims = {
        "base": np.ones(len(said)),
        **{each.name.lower(): cue == each for each in Cue if each not in (Cue.NONE, Cue.AUTOMATED)},
        "in repost": claim.kinds(said) == Kind.REPOSTED,
        **{each.name.lower(): claim.has(said, each) for each in Mark},
        "lower case": case == Case.LOWER,
        "upper case": case == Case.UPPER,
        "doubt": np.minimum(doubt, _MOST_DOUBT),
        "log days": np.log(np.maximum(days_nearby, 1)),
        "log rivals": np.log(rivals),
        "fading": np.log(np.minimum(days_nearby, 1)),
        "log words": np.log(np.maximum(words / _WORDS_A_POST, 1))[user],
        "repeated": is_repeated,
        "beside a town": has_town[user] & ~is_stated,
    }
    size = np.log10(people / _MIDDLING_USERS)
    features = {name: column[of] for name, column in of_claims.items()} | {
        **{each.name.lower(): level == each for each in Level if each != Level.TOWN},
        "town size": size * (level == Level.TOWN),
        "smallness": np.minimum(size + 1, 0),
        "area size": size * (level != Level.TOWN),
        "repeated size": size * is_repeated[of],
        "lift": lift * ~is_stated[of],
        "lift over namesakes": lift - np.log(np.bincount(of, share * np.exp(lift))[of]),
    }
    return Meanings(
        bounds=bounds_of(np.bincount(user[of], minlength=len(claims))),
        claims=said[of],
        witnesses=witness[of],
        places=places,
        days=days[of],
        log_shares=np.log(share * (recent_days / days_nearby)[of]),
        features=features,
        distancing=np.bincount(user[is_distant], minlength=len(claims)),
        has_home=has_home,
    )


class _Distinct(NamedTuple):
    """Each witness's strongest claim to each place, whatever it was called."""

    user: Array
    claims: Array
    witness: Array
    days: Array
    recent_days: Array
    """The same, each faded by its age beside its user's newest claim."""
    is_repeated: Array
    """Whether an earlier witness names the place too."""


def _distinct(claims: Ragged) -> _Distinct:
    kinds, owners = claim.kinds(claims.values), claims.owners
    day = claim.days(claims.values) * (kinds > Kind.BIO)
    newest = np.zeros(len(claims), np.int64)
    np.maximum.at(newest, owners, day)

    at = np.flatnonzero(_WITNESSES[kinds] >= 0)
    first = names().look_up(claim.subjects(claims.values[at]), np.array(1))[0]
    at = at[first.lengths > 0]
    said, user, witness, day = claims.values[at], owners[at], _WITNESSES[kinds[at]], day[at]
    key = (user << 24 | first.values) << 2 | witness
    weakness = (kinds[at] == Kind.REPOSTED) * 32 + ~claim.has(said, Mark.QUALIFIED) * 16
    order = np.argsort(key << 6 | weakness + claim.cues(said), kind="stable")
    starts = np.flatnonzero(begins_run(key[order]))
    dated = np.sort(key << 16 | day)
    is_new_day, day = begins_run(dated), dated & claim.LAST_DAY
    half_lives = (newest[dated >> 42] - day) * (day > 0) / _HALF_LIFE_DAYS
    faded = 0.5 ** np.minimum(half_lives, _MOST_HALF_LIVES)
    days, recent_days = (np.add.reduceat(is_new_day * each, starts) for each in (1, faded))

    best = order[starts]
    by_witness = np.argsort(user[best] << 2 | witness[best], kind="stable")
    columns = user[best], said[best], witness[best], days, recent_days, ~begins_run(key[best] >> 2)
    return _Distinct(*(column[by_witness] for column in columns))


def _days_nearby(user: Array, places: Ragged, days: Array, is_geotag: Array) -> Array:
    """For a geotag, the days of all its user's geotags close by; for other claims, their own."""
    tags = np.flatnonzero(is_geotag)
    points, owners = names().points[places.values[places.bounds[tags]]], user[tags]
    nearby = days.copy()
    for step in range(1, len(tags)):
        if not (is_same := owners[step:] == owners[:-step]).any():
            break
        is_close = is_same & (((points[step:] - points[:-step]) ** 2).sum(1) < _SAME_STAY)
        nearby[tags[step:]] += is_close * days[tags[:-step]]
        nearby[tags[:-step]] += is_close * days[tags[step:]]
    return nearby
