"""A user's claims: the newest profile and bio, and the newest few of every other kind.

"The newest few under a total order" is commutative, associative and idempotent. So the order in
which posts arrive, and how often, makes no difference.
"""

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.kernels import inner_kernel, kernel
from hometown.places import claim
from hometown.places.claim import DAY_SHIFT, KIND_SHIFT, LAST_DAY, SUBJECT_MASK, Kind
from hometown.places.scanning import MOST_CLAIMS_A_TEXT
from hometown.text.hashing import finish

KEPT = {
    Kind.PROFILE_TIME: 1,
    Kind.PROFILE: MOST_CLAIMS_A_TEXT,
    Kind.BIO_TIME: 1,
    Kind.BIO: MOST_CLAIMS_A_TEXT + 1,
    Kind.STATED: 3,
    Kind.NAMED: 16,
    Kind.REPOSTED: 4,
    Kind.GEOTAG: 12,
    Kind.POST: 3,
    Kind.REPOST: 1,
    Kind.BOT: 1,
}
_KEPT = np.array([KEPT[kind] for kind in Kind])
_DAY_MS = 86_400_000
_SAMPLED_DAYS, _GOLDEN_STEP = 64, 39
_BELOW_DAY = (1 << DAY_SHIFT) - 1


def merge_claims(stored: Ragged, posts: Ragged, time_ms: Array, users: Array) -> Ragged:
    """Each user's `stored` claims with their posts'. `users` has each post's, ascending."""
    firsts = np.searchsorted(users, np.arange(len(stored) + 1))
    time_ms = np.clip(time_ms, 0, (LAST_DAY + 1) * _DAY_MS - 1)
    return Ragged(
        *_merge(stored.values, stored.bounds, posts.values, posts.bounds, time_ms, firsts)
    )


def without(claims: Ragged, kind: Kind, users: Array) -> Ragged:
    """Less the claims of one kind, for the users that a mask marks."""
    return claims.keep((claim.kinds(claims.values) != kind) | ~users[claims.owners])


@kernel
def _merge(
    stored: Array,
    stored_bounds: Array,
    new: Array,
    new_bounds: Array,
    time_ms: Array,
    firsts: Array,
) -> tuple[Array, Array]:
    merged, bounds = np.empty(len(stored) + len(new), np.int64), np.zeros(len(firsts), np.int64)
    kept, counts = np.zeros((len(_KEPT), _KEPT.max()), np.int64), np.zeros(len(_KEPT), np.int64)
    for user in range(len(firsts) - 1):
        counts[:] = 0
        _take(stored[stored_bounds[user] : stored_bounds[user + 1]], 0, kept, counts)
        for post in range(firsts[user], firsts[user + 1]):
            _take(new[new_bounds[post] : new_bounds[post + 1]], time_ms[post], kept, counts)
        at = bounds[user]
        for kind in range(len(counts)):
            for i in range(counts[kind]):
                merged[at], at = kept[kind, i], at + 1
        bounds[user + 1] = at
    return merged[: bounds[-1]], bounds


@inner_kernel
def _take(claims: Array, time_ms: int, kept: Array, counts: Array) -> None:
    """Date the claims of one post, and keep those that are new enough. Stored ones have time 0."""
    for at in range(len(claims)):
        kind = claims[at] >> KIND_SHIFT
        if kind == Kind.PROFILE_TIME or kind == Kind.BIO_TIME:
            stop = at + 1
            while stop < len(claims) and claims[stop] >> KIND_SHIFT == kind + 1:
                stop += 1
            _replace_field(claims[at] | time_ms, claims[at + 1 : stop], kept, counts)
        elif Kind.BIO.value < kind < len(counts):
            dated = claims[at] | time_ms // _DAY_MS << DAY_SHIFT
            counts[kind] = _insert(dated, kept[kind], counts[kind], _KEPT[kind])


@inner_kernel
def _replace_field(seen: int, claims: Array, kept: Array, counts: Array) -> None:
    """Of two profiles seen in the same millisecond, a hash chooses."""
    kind = seen >> KIND_SHIFT
    if counts[kind] and seen <= kept[kind, 0]:
        held = kept[kind + 1, : counts[kind + 1]]
        if seen < kept[kind, 0] or _signature(claims) <= _signature(held):
            return
    kept[kind, 0], counts[kind], counts[kind + 1] = seen, 1, min(len(claims), _KEPT[kind + 1])
    for i in range(counts[kind + 1]):
        kept[kind + 1, i] = claims[i]


@inner_kernel
def _signature(claims: Array) -> np.uint64:
    state = np.uint64(0)
    for each in claims:
        state = finish(state + np.uint64(each))
    return state


@inner_kernel
def _rank(dated: int) -> int:
    """Newer days come first, and within a day the lowest bits: those of the plainest names.

    Geotags and passing names get a head start of a few weeks, which their day and place fix. What
    is kept of a busy user is then a sample of the last two months, which one holiday cannot fill.
    """
    kind, day = dated >> KIND_SHIFT, dated >> DAY_SHIFT & LAST_DAY
    if kind in (Kind.NAMED.value, Kind.GEOTAG.value):
        day += (day * _GOLDEN_STEP + (dated & SUBJECT_MASK)) % _SAMPLED_DAYS
    return day << DAY_SHIFT | ~dated & _BELOW_DAY


@inner_kernel
def _insert(new: int, row: Array, count: int, most: int) -> int:
    at, rank = 0, _rank(new)
    while at < count and (_rank(row[at]), row[at]) > (rank, new):
        at += 1
    if at == most or (at < count and row[at] == new):
        return count
    for i in range(min(count, most - 1), at, -1):
        row[i] = row[i - 1]
    row[at] = new
    return min(count + 1, most)
