"""The default detector: a spatial scan of each bursting term, then DBSCAN over the local ones."""

from dataclasses import replace
from functools import cached_property
from itertools import compress

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array, begins_run
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.elim.bursts import (
    Bursts,
    find_bursts,
    is_burst,
    most_concentrated,
    still_bursting,
)
from hometown.methods.elim.clustering import cluster, split, union
from hometown.methods.elim.event import LEAST_PEOPLE, Event, Onset, centre_of, describe
from hometown.methods.elim.sites import Sites
from hometown.methods.elim.spatial_scan import SpatialScan
from hometown.methods.elim.templates import find_copies
from hometown.methods.elim.terms import are_only_hashtags, terms_of
from hometown.methods.elim.window import Candidate, Window
from hometown.places.lookup import find_town
from hometown.text.tokens import word_hashes

# Set by hand, and checked on the disasters and floods sets.
_LEAST_SITED = 3
"""Two people may name one town by chance, and an alert should not rest on that."""
_LEAST_LOCATING = 2
_LEAST_LOCATING_SHARE = 0.1
_LEAST_OTHERS = 20
_WIDEST_UNNAMED_KM = 150
"""Wider talk that names no place is about a country's television or politics."""
_CELL_KM = 150
_ONSETS_TRIED = 4
_SHARP_MS = 300_000
"""What takes longer than this to gather ten people can wait for its window to close."""


class DefaultDetector:
    """No two posts are ever compared, so the work grows with the window and no faster."""

    def __init__(self, window: Window, sites: Sites) -> None:
        self._window, self._sites = window, sites

    @cached_property
    def _bursts(self) -> Bursts:
        return find_bursts(self._window)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """A post belongs to the first of its terms that proves local, and so counts once."""
        window = self._window
        if not len(self._bursts.terms) or len(window.prior) == 1:
            return []
        bursts = most_concentrated(window, self._bursts)
        scan = SpatialScan(window, tests=len(bursts.terms))
        is_taken = np.zeros(len(window.rows), bool)
        found: list[Candidate] = []
        uses: list[Array] = []
        for used in bursts.posts.lists():
            free = used[~is_taken[used]]
            places = scan.places(window.distinct_posts(window.placed(free)))
            if places and len(np.unique(window.rows.user[free])) >= window.settings.min_size:
                is_taken[free] = True
                found += split(window, window.distinct_posts(free), places)
                uses += [used] * len(places)
        return [union(window, [found[i] for i in group]) for group in cluster(window, found, uses)]

    @cached_property
    def events(self) -> list[Event]:
        """Only people count, writing in their own words. Posts are placed by their sites."""
        if len(self._bursts.posts.values) < LEAST_PEOPLE:
            return []
        window = self._sited_window()
        bursts = most_concentrated(window, self._bursts)
        is_feed = self._sites.is_automated | find_copies(window, bursts)
        own_words = bursts.posts.keep(~is_feed[bursts.posts.values])
        bursts = still_bursting(window, replace(bursts, posts=own_words))
        scan = SpatialScan(window, tests=max(len(bursts.terms), 1))
        found: list[Candidate] = []
        terms: list[int] = []
        for term, used in enumerate(bursts.posts.lists()):
            if places := scan.places(window.distinct_posts(window.placed(used))):
                found += split(window, window.distinct_posts(used), places)
                terms += [term] * len(places)

        groups = cluster(window, found, [each.posts for each in found])
        events = (
            self._event(window, scan, [found[i] for i in group], bursts.take(np.take(terms, group)))
            for group in groups
        )
        return sorted(filter(None, events), key=lambda event: (-event.users, event.town))

    def _event(
        self, window: Window, scan: SpatialScan, parts: list[Candidate], bursts: Bursts
    ) -> Event | None:
        """From a cluster of candidates, each with its term."""
        posts = union(window, parts).posts
        if len(posts) < LEAST_PEOPLE:
            return None
        terms = terms_of(window, posts, bursts.terms)
        # Words such as "just" burst with an earthquake, and would bring all their usual users.
        is_telling = np.isin(bursts.terms, word_hashes(list(terms)))
        if not is_telling.any():
            return None
        whole = union(window, list(compress(parts, is_telling)))
        event = describe(window, whole, bursts.terms)
        if not (event and self._says_something(event, whole)):
            return None
        distinct = bursts.take(
            np.flatnonzero(is_telling)[np.unique(bursts.terms[is_telling], return_index=True)[1]]
        )
        onsets = (
            _onset(window, scan, whole, distinct.take(np.array([i])))
            for i in np.argsort(-distinct.people(window), kind="stable")[:_ONSETS_TRIED]
        )
        first = min(filter(None, onsets), key=lambda each: each.time_ms, default=None)
        chance = self._naming_chance(whole)
        return msgspec.structs.replace(event, onset=first, naming_chance=chance)

    def _people_at(self, candidate: Candidate, among: Array, is_marked: Array) -> int:
        """How many people have a marked post among these, sited in the candidate's towns."""
        marked, town = among[is_marked[among]], self._sites.town
        there = marked[np.isin(town[marked], town[candidate.locals])]
        return len(np.unique(self._window.rows.user[there]))

    def _naming_chance(self, candidate: Candidate) -> float:
        from scipy.special import bdtrc

        window, sites, posts = self._window, self._sites, candidate.posts
        if not self._is_located(candidate):
            return 1.0
        people = len(window.authors(posts))
        naming = self._people_at(candidate, posts, sites.is_named)
        others_naming = self._people_at(candidate, self._named, sites.is_named) - naming
        share = (others_naming + 1) / (
            max(window.volume - len(posts), others_naming) + _LEAST_OTHERS
        )
        return float(bdtrc(naming - 1, people, share))

    def _is_located(self, candidate: Candidate) -> bool:
        """Whether enough of those who name the place use the name as a place's."""
        naming, locating = (
            self._people_at(candidate, candidate.posts, is_marked)
            for is_marked in (self._sites.is_named, self._sites.is_located)
        )
        return locating >= max(_LEAST_LOCATING, _LEAST_LOCATING_SHARE * naming)

    @cached_property
    def _named(self) -> Array:
        return self._window.reports.compress(self._sites.is_named[self._window.reports])

    def _sited_window(self) -> Window:
        """Cells of a grid stand in for the model's regions, which may not cover the sites."""
        window, town = self._window, self._sites.town
        sited = np.flatnonzero(town != NO_TOWN)
        towns, which = np.unique(town[sited], return_inverse=True)
        cells = np.rint(window.points(towns) * EARTH_RADIUS_KM / _CELL_KM) @ [1, 100, 10_000]
        region = np.full(len(town), -1)
        region[sited] = np.unique(cells, return_inverse=True)[1][which]
        least = max(window.settings.min_placed, _LEAST_SITED)
        settings = msgspec.structs.replace(window.settings, min_placed=least)
        # The starter model's one region says nothing of where people are.
        prior = window.prior * (len(window.prior) > 1)
        return replace(window, town=town, region=region, prior=prior, settings=settings)

    def _says_something(self, event: Event, candidate: Candidate) -> bool:
        """Posts that name a town are local to it by construction: a club's name is no event."""
        if not self._is_located(candidate) and (
            self._people_at(candidate, candidate.posts, self._sites.is_witness) < _LEAST_SITED
            or event.radius_km > _WIDEST_UNNAMED_KM
            or are_only_hashtags(self._window, candidate.posts, event.terms)
        ):
            return False
        gazetteer = self._window.gazetteer
        at = gazetteer.positions(np.unique(self._sites.town[candidate.locals]))
        towns = gazetteer.towns[at].select(pl.concat_str("place", "state", ignore_nulls=True))
        names = "|".join(towns.to_series()).lower().replace(" ", "")
        ids = gazetteer.ids[at]
        return any(term not in names and find_town(term) not in ids for term in event.terms)


def _onset(window: Window, scan: SpatialScan, candidate: Candidate, burst: Bursts) -> Onset | None:
    """When the posts of one term were first by enough people, a burst, and local."""
    rows = window.rows

    def firsts(posts: Array) -> Array:
        """Each author's first post, in time order."""
        posts = posts[np.lexsort((rows.time_ms[posts], rows.user[posts]))]
        posts = posts[begins_run(rows.user[posts])]
        return posts.take(np.argsort(rows.time_ms[posts], kind="stable"))

    posts = window.distinct_posts(burst.posts[0])
    times_ms = rows.time_ms[firsts(posts[np.isin(rows.post[posts], rows.post[candidate.posts])])]
    people = np.arange(len(times_ms)) + 1
    began_ms, ended_ms = rows.time_ms.min(), rows.time_ms.max()
    expected = burst.expected[0] * (times_ms - began_ms + 1) / (ended_ms - began_ms + 1)
    recently = people - np.searchsorted(times_ms, times_ms - _SHARP_MS)
    bursting_ms = times_ms[is_burst(people, expected, window.settings) & (recently >= LEAST_PEOPLE)]
    sited = firsts(window.placed(posts))
    count = _LEAST_SITED
    while count <= len(sited):
        at = np.searchsorted(bursting_ms, rows.time_ms[sited[count - 1]])
        if at == len(bursting_ms):
            break
        count = int(np.searchsorted(rows.time_ms[sited], bursting_ms[at], "right"))
        for place in scan.places(sited[:count], np.union1d(sited, candidate.locals)):
            if np.isin(rows.user[place], rows.user[candidate.locals]).mean() > 0.5:
                town = centre_of(window.town[place], window.gazetteer)[0]
                return Onset(int(bursting_ms[at]), int(burst.terms[0]), town)
        count += 1 + count // 8
    return None
