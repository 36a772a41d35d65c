"""The default detector: a spatial scan of each bursting term, then DBSCAN over the local ones."""

from dataclasses import replace
from functools import cached_property
from itertools import compress

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.elim.bursts import (
    Bursts,
    find_bursts,
    most_concentrated,
    still_bursting,
)
from hometown.methods.elim.clustering import cluster, split, union
from hometown.methods.elim.event import LEAST_PEOPLE, Event, describe
from hometown.methods.elim.grounds import Grounds
from hometown.methods.elim.onset import first_onset
from hometown.methods.elim.sites import LEAST_SITED, Sites
from hometown.methods.elim.spatial_scan import SpatialScan
from hometown.methods.elim.templates import find_copies
from hometown.methods.elim.terms import terms_of
from hometown.methods.elim.window import Candidate, Window
from hometown.text.tokens import word_hashes

_CELL_KM = 150


class DefaultDetector:
    """No two posts are ever compared, so the work grows with the window and no faster."""

    def __init__(self, window: Window, sites: Sites) -> None:
        self._window, self._sites, self._grounds = window, sites, Grounds(window, sites)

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
        if not (event and self._grounds.are_enough(event, whole)):
            return None
        onset = first_onset(window, scan, whole, bursts.take(np.flatnonzero(is_telling)))
        chance = self._grounds.naming_chance(whole)
        return msgspec.structs.replace(event, onset=onset, naming_chance=chance)

    def _sited_window(self) -> Window:
        """Cells of a grid stand in for the model's regions, which may not cover the sites."""
        window, town = self._window, self._sites.town
        sited = np.flatnonzero(town != NO_TOWN)
        towns, which = np.unique(town[sited], return_inverse=True)
        cells = np.rint(window.points(towns) * EARTH_RADIUS_KM / _CELL_KM) @ [1, 100, 10_000]
        region = np.full(len(town), -1)
        region[sited] = np.unique(cells, return_inverse=True)[1][which]
        least = max(window.settings.min_placed, LEAST_SITED)
        settings = msgspec.structs.replace(window.settings, min_placed=least)
        # The starter model's one region says nothing of where people are.
        prior = window.prior * (len(window.prior) > 1)
        return replace(window, town=town, region=region, prior=prior, settings=settings)
