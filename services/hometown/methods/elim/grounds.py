"""Whether there are grounds to say that a cluster of posts is about the place of its sites."""

from functools import cached_property

import numpy as np

from hometown.arrays import Array
from hometown.methods.elim.event import Event
from hometown.methods.elim.sites import LEAST_SITED, Sites
from hometown.methods.elim.terms import are_only_hashtags
from hometown.methods.elim.window import Candidate, Window
from hometown.places.lookup import find_town

# Set by hand, and checked on the disasters, floods, geotext and streams sets.
_LEAST_LOCATING = 2
_LEAST_LOCATING_SHARE = 0.1
_LEAST_OTHERS = 20
_WIDEST_UNNAMED_KM = 150
"""Wider talk that names no place is about a country's television or politics."""


class Grounds:
    def __init__(self, window: Window, sites: Sites) -> None:
        self._window, self._sites = window, sites

    def _people_at(self, candidate: Candidate, among: Array, is_marked: Array) -> int:
        """How many people have a marked post among these, sited in the candidate's towns."""
        marked, town = among[is_marked[among]], self._sites.town
        there = marked[np.isin(town[marked], town[candidate.locals])]
        return len(np.unique(self._window.rows.user[there]))

    def naming_chance(self, candidate: Candidate) -> float:
        """That as many of its people would name the place, if they were like the others."""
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

    def are_enough(self, event: Event, candidate: Candidate) -> bool:
        """Posts that name a town are local to it by construction: a club's name is no event."""
        if not self._is_located(candidate) and (
            self._people_at(candidate, candidate.posts, self._sites.is_witness) < LEAST_SITED
            or event.radius_km > _WIDEST_UNNAMED_KM
            or are_only_hashtags(self._window, candidate.posts, event.terms)
        ):
            return False
        gazetteer = self._window.gazetteer
        at = gazetteer.positions(np.unique(self._sites.town[candidate.locals]))
        towns, ids = gazetteer.towns[at], gazetteer.ids[at]
        names = {
            name.lower().replace(" ", "") for name in {*towns["place"], *towns["state"]} if name
        }

        def is_name(term: str) -> bool:
            """Also a part of one ("vegas"), a town's everyday tag ("chicagolife") or "nyc"."""
            is_like = any(
                term in name or (len(name) > 3 and term.startswith(name)) for name in names
            )
            return is_like or find_town(term) in ids

        return not all(map(is_name, event.terms))
