"""From a window's posts to its events and their evidence (thesis, Algorithms 1 and 2)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.evidence import UNITS_PER_NAT
from hometown.geo.distance import arc_km
from hometown.methods.elim.default import DefaultDetector
from hometown.methods.elim.event import Event
from hometown.methods.elim.sites import Sites
from hometown.methods.elim.thesis import ThesisDetector
from hometown.methods.elim.window import Candidate, Window


class Detector(Protocol):
    """Clusters one window's reports, and keeps the clusters that are local (thesis, 4.3.1)."""

    @property
    def candidates(self) -> list[Candidate]:
        """The topics whose authors live in one place, however few they are."""

    @property
    def events(self) -> list[Event]:
        """What may be published."""


DETECTORS: dict[str, Callable[[Window, Sites], Detector]] = {
    "bursts": DefaultDetector,
    "dbscan": ThesisDetector,
}


@dataclass(frozen=True, slots=True)
class WindowEvents:
    events: list[Event]
    authors: Ragged
    """For each candidate, a position in the window's rows for each of its authors."""
    vectors: Array
    """int32, shape (candidates, regions): what each author adds to B."""


def detect_events(window: Window, sites: Sites) -> WindowEvents:
    """The events among one window's posts, whatever their order and however often they repeat.

    Evidence rests on where authors live, which `window` says. `sites` only places what is
    published, so news of a distant disaster moves no reader's home.
    """
    detector = DETECTORS[window.settings.clustering](window, sites)
    candidates = detector.candidates
    authors = [window.authors(each.posts) for each in candidates]
    sizes = np.array([len(each) for each in authors], np.int64)
    vectors = [_evidence(window, each) for each in candidates]
    return WindowEvents(
        detector.events,
        Ragged(np.concatenate([sizes[:0], *authors]), bounds_of(sizes)),
        np.array(vectors, np.int32).reshape(len(candidates), len(window.prior)),
    )


def _evidence(window: Window, candidate: Candidate) -> Array:
    counts = np.bincount(window.region[candidate.sample], minlength=len(window.prior))
    if window.settings.evidence == "counts":
        return counts
    # A few authors stand for the regions round their own, as far as they are spread themselves.
    seen = np.flatnonzero(counts)
    distance_km = arc_km(window.region_points[seen, None], window.region_points)
    closeness = np.exp(-distance_km / max(window.medoid(candidate.locals)[1] / 2, 1.0))
    lift = (counts[seen] / (closeness @ window.prior)) @ closeness
    # A stray says only that an author may live anywhere. Counted in a small region of their own,
    # they would outweigh the event once a user has two such vectors.
    anywhere = len(candidate.strays) + 1
    units: Array = np.rint(UNITS_PER_NAT * np.log((lift + anywhere) / (counts.sum() + anywhere)))
    return units
