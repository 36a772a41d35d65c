"""The default detector: a spatial scan of each bursting term, then DBSCAN over the local ones."""

from itertools import compress

import numpy as np

from hometown.arrays import Array, KeyIndex
from hometown.geo.distance import arc_km
from hometown.methods.elim.bursts import Bursts
from hometown.methods.elim.counting import count_people
from hometown.methods.elim.spatial_scan import SpatialScan
from hometown.methods.elim.window import Candidate, Window

# Set by hand, and checked on the disasters set.
_SAME_PLACE_KM = 60.0
_LEAST_SHARED_AUTHORS = 2
_TELLING_CHANCE = 0.01
_TELLING_SHARE = 0.9
_LEAST_TELLING_AUTHORS = 3


def cluster_terms(window: Window, bursts: Bursts) -> list[Candidate]:
    """A post belongs to the first of its terms that proves local. No two posts are compared."""
    if not len(bursts.terms):
        return []
    scan = SpatialScan(window, tests=len(bursts.terms))
    is_taken = np.zeros(len(window.rows), bool)
    candidates: list[Candidate] = []
    holders: list[Array] = []
    for used in map(bursts.posts.__getitem__, range(len(bursts.terms))):
        free = used[~is_taken[used]]
        places = scan.places(window.distinct_posts(window.placed(free)))
        if places and len(np.unique(window.rows.user[free])) >= window.settings.min_size:
            is_taken[free] = True
            candidates += _split(window, window.distinct_posts(free), places)
            holders += [used] * len(places)
    if len(candidates) < 2:
        return candidates

    from sklearn.cluster import DBSCAN

    # Two terms tell of one thing ("quake", "earthquake") if they share a place and some authors.
    owner = np.full(len(window.rows), len(candidates), np.int32)
    for number, candidate in enumerate(candidates):
        owner[candidate.posts] = number
    overlaps = np.eye(len(candidates) + 1, dtype=bool)
    for number, used in enumerate(holders):
        others, people = count_people(owner[used], window.rows.user[used])
        overlaps[number, others[people >= _LEAST_SHARED_AUTHORS]] = True
    centres = window.points(np.array([window.medoid(each.locals)[0] for each in candidates]))
    apart_km = np.where((overlaps | overlaps.T)[:-1, :-1], arc_km(centres[:, None], centres), 1e6)
    cluster = DBSCAN(_SAME_PLACE_KM, min_samples=1, metric="precomputed").fit_predict(apart_km)
    groups = (compress(candidates, cluster == number) for number in range(cluster.max() + 1))
    return [_union(window, list(group)) for group in groups]


def _union(window: Window, parts: list[Candidate]) -> Candidate:
    posts = np.concatenate([part.posts for part in parts])
    placed = zip(*((part.locals, part.sample, part.strays) for part in parts), strict=True)
    locals_, sample, strays = (window.authors(np.concatenate(each)) for each in placed)
    people = [len(window.authors(part.posts)) for part in parts]
    size_factor = np.average([part.size_factor for part in parts], weights=people)
    return Candidate(posts, locals_, sample, strays, float(size_factor))


def _split(window: Window, posts: Array, places: list[Array]) -> list[Candidate]:
    """Share a topic's posts among its places, of which the first has the most authors.

    An unplaced author goes where a word of theirs points, or else to the first place, whose sample
    then shows that such an author may live in any of them.
    """
    user, authors = window.rows.user, window.authors(posts)
    at_home = np.concatenate(places)
    strays = window.placed(authors[~np.isin(user[authors], user[at_home])])
    if len(places) == 1:
        return [Candidate(posts, at_home, at_home, strays)]

    by_words = _pointed_to(window, posts, places)
    place = np.append(np.repeat(np.arange(len(places)), list(map(len, places))), -1)
    own_place = place[KeyIndex(user[at_home]).find(user[posts])]
    chosen = np.where(own_place >= 0, own_place, by_words)
    candidates = []
    for i, locals_ in enumerate(places):
        sample, own_strays = (np.intersect1d(e, posts[by_words == i]) for e in (at_home, strays))
        own = posts[chosen == i]
        size_factor = len(authors) * len(locals_) / len(at_home) / len(window.authors(own))
        sample = sample if len(sample) else locals_
        candidates.append(Candidate(own, locals_, sample, own_strays, size_factor))
    return candidates


def _pointed_to(window: Window, posts: Array, places: list[Array]) -> Array:
    """For each post, the place whose authors alone use a word that its author used, or 0."""
    from scipy.special import bdtrc

    rows = window.rows
    users, author = np.unique(rows.user[posts], return_inverse=True)
    words = rows.words.take(posts)
    everywhere, all_uses = window.count_words(np.concatenate(places))
    pointed = np.zeros(len(users), np.int64)
    for i, locals_ in enumerate(places[1:], 1):
        terms, uses = window.count_words(locals_)
        total = all_uses[np.searchsorted(everywhere, terms)]
        by_chance = bdtrc(uses - 1, total, len(locals_) / sum(map(len, places)))
        is_telling = (by_chance <= _TELLING_CHANCE) & (uses >= _TELLING_SHARE * total)
        telling = terms[is_telling & (uses >= _LEAST_TELLING_AUTHORS)]
        pointed[author[words.owners[np.isin(words.values, telling)]]] = i
    return pointed[author]
