"""From local terms to candidates: one term may have two places, and two terms tell of one thing."""

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, bounds_of
from hometown.geo.distance import arc_km
from hometown.methods.elim.window import Candidate, Window

# Set by hand, and checked on the disasters and floods sets.
SAME_PLACE_KM = 60.0
_LEAST_SHARED_AUTHORS = 2
_LEAST_SHARED_SHARE = 0.1
_TELLING_CHANCE = 0.01
_TELLING_SHARE = 0.9
_LEAST_TELLING_AUTHORS = 3


def cluster(window: Window, candidates: list[Candidate], uses: list[Array]) -> list[list[int]]:
    """Groups of candidates by DBSCAN. Neighbours share a place and some authors.

    Each candidate comes from one term, and `uses` has all the posts with that term.
    """
    if len(candidates) < 2:
        return [[0]] * len(candidates)
    from scipy.sparse import csr_array
    from sklearn.cluster import DBSCAN

    user = window.rows.user
    lists = [np.unique(user[posts]) for posts in [*(each.posts for each in candidates), *uses]]
    people = Ragged(np.concatenate(lists), bounds_of(np.array([len(each) for each in lists])))
    columns = np.unique(people.values, return_inverse=True)[1]
    members = csr_array((np.ones(len(columns), np.int32), columns, people.bounds))
    count = len(candidates)
    shared = (members[:count] @ members[count:].T).toarray()
    smaller = np.minimum.outer(people.lengths[:count], people.lengths[count:])
    overlaps = shared >= np.maximum(_LEAST_SHARED_AUTHORS, _LEAST_SHARED_SHARE * smaller)
    centres = window.points(np.array([window.medoid(each.locals)[0] for each in candidates]))
    apart_km = np.where(overlaps | overlaps.T, arc_km(centres[:, None], centres), 1e6)
    np.fill_diagonal(apart_km, 0)
    labels = DBSCAN(SAME_PLACE_KM, min_samples=1, metric="precomputed").fit_predict(apart_km)
    return [np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1)]


def union(window: Window, parts: list[Candidate]) -> Candidate:
    posts = window.distinct_posts(np.unique(np.concatenate([part.posts for part in parts])))
    placed = zip(*((part.locals, part.sample, part.strays) for part in parts), strict=True)
    locals_, sample, strays = (window.authors(np.concatenate(each)) for each in placed)
    people = [len(window.authors(part.posts)) for part in parts]
    size_factor = np.average([part.size_factor for part in parts], weights=people)
    return Candidate(posts, locals_, sample, strays, float(size_factor))


def split(window: Window, posts: Array, places: list[Array]) -> list[Candidate]:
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
