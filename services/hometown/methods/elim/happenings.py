"""From topics and their places to separate happenings: one topic may be two, and two may be one."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, KeyIndex
from hometown.geo.distance import arc_km
from hometown.methods.elim.bursts import Bursts
from hometown.methods.elim.places import medoid
from hometown.methods.elim.window import Window

_SEVERAL_PEOPLE = 3
"""A word that fewer people used could be one person's, and is never published."""
_MOST_TERMS = 6
_LEAST_TERM_WEIGHT = 0.05
_SAME_PLACE_KM = 60.0
_TELLING_CHANCE = 0.01
_TELLING_SHARE = 0.9


@dataclass(frozen=True)
class Happening:
    """Each array holds positions in the window's rows."""

    posts: Array
    locals: Array
    """The placed posts that fix where it is."""
    sample: Array
    """Placed posts that stand for the unplaced ones: those that their words alone would bring."""
    strays: Array
    """The placed authors who belong to none of the topic's places."""
    size_factor: float = 1.0
    """Its likely size over that of `posts`, which for a split topic is not the same."""


def split(window: Window, posts: Array, places: list[Array]) -> list[Happening]:
    """Share a topic's posts among its places, of which the first has the most authors.

    An unplaced author goes where a word of theirs points, or else to the first place, whose sample
    then shows that such an author may live in any of them.
    """
    user = window.rows.user
    at_home = np.concatenate(places)
    authors = window.placed(window.authors(posts))
    strays = authors[~np.isin(user[authors], user[at_home])]
    if len(places) == 1:
        return [Happening(posts, at_home, at_home, strays)]

    by_words = _pointed_to(window, posts, places)
    place = np.append(np.repeat(np.arange(len(places)), list(map(len, places))), -1)
    own_place = place[KeyIndex(user[at_home]).find(user[posts])]
    chosen = np.where(own_place >= 0, own_place, by_words)
    happenings = []
    for i, locals_ in enumerate(places):
        sample = at_home[np.isin(at_home, posts[by_words == i])]
        own_strays = strays[np.isin(strays, posts[by_words == i])]
        own = posts[chosen == i]
        size_factor = len(posts) * len(locals_) / len(at_home) / len(own)
        happenings.append(
            Happening(own, locals_, sample if len(sample) else locals_, own_strays, size_factor)
        )
    return happenings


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
        telling = terms[is_telling & (uses >= _SEVERAL_PEOPLE)]
        pointed[author[words.owners[np.isin(words.values, telling)]]] = i
    return pointed[author]


def terms_of(window: Window, posts: Array, bursts: Bursts) -> Array:
    """The bursting terms that mark the posts out, the most telling first."""
    terms, people = window.count_words(posts)
    found = KeyIndex(bursts.terms).find(terms)
    usable = (found >= 0) & (people >= _SEVERAL_PEOPLE)
    weight = people[usable] ** 2 / bursts.people[found[usable]]
    best = np.argsort(-weight, kind="stable")[:_MOST_TERMS]
    chosen: Array = terms[usable][best[weight[best] >= _LEAST_TERM_WEIGHT * weight.max(initial=0)]]
    return chosen


def join(window: Window, happenings: list[Happening], bursts: Bursts) -> list[Happening]:
    """Make one of happenings in one place that are told in other words: "quake", "earthquake".

    The later one joins if the earlier one's posts also use one of its terms.
    """
    groups: list[list[Happening]] = []
    vocabularies: list[set[int]] = []
    centres = np.empty((0, 3))
    for happening in happenings:
        centre = window.points(np.array([medoid(window, happening.locals)[0]]))
        terms = set(terms_of(window, happening.posts, bursts).tolist())
        for i in np.flatnonzero(arc_km(centres, centre) <= _SAME_PLACE_KM):
            if not terms.isdisjoint(vocabularies[i]):
                groups[i].append(happening)
                break
        else:
            groups.append([happening])
            centres = np.concatenate([centres, centre])
            words, people = window.count_words(happening.posts)
            vocabularies.append(set(words[people > 1].tolist()))

    def people_of(parts: list[Array]) -> Array:
        return window.authors(np.concatenate(parts))

    return [
        Happening(
            np.concatenate([each.posts for each in group]),
            people_of([each.locals for each in group]),
            people_of([each.sample for each in group]),
            people_of([each.strays for each in group]),
            sum(e.size_factor * len(e.posts) for e in group) / sum(len(e.posts) for e in group),
        )
        for group in groups
    ]
