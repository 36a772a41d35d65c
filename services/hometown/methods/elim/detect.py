"""From a window's posts to its events and their evidence (thesis, Algorithms 1 and 2)."""

from dataclasses import dataclass
from typing import Protocol

import msgspec
import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.evidence import UNITS_PER_NAT
from hometown.core.rows import Rows
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import Gazetteer
from hometown.methods.elim.baseline import Baseline
from hometown.methods.elim.bursts import Bursts, find_bursts
from hometown.methods.elim.default import cluster_terms
from hometown.methods.elim.settings import EventSettings
from hometown.methods.elim.terms import terms_of
from hometown.methods.elim.thesis import cluster_posts
from hometown.methods.elim.window import Candidate, Window

LEAST_PEOPLE = 10
"""A smaller event could be about one household. It gives evidence, and is never published."""


class Detector(Protocol):
    def __call__(self, window: Window, bursts: Bursts) -> list[Candidate]:
        """Cluster the window's reports, and keep the clusters that are local (thesis, 4.3.1)."""


_DETECTORS: dict[str, Detector] = {"bursts": cluster_terms, "dbscan": cluster_posts}


class Event(msgspec.Struct, frozen=True):
    town: int
    """GeoNames id."""
    terms: list[str]
    posts: int
    users: int
    """Where one topic is several events, its size is shared as its placed authors are."""
    first_ms: int
    last_ms: int
    dispersion_km: float


@dataclass(frozen=True, slots=True)
class WindowEvents:
    events: list[Event]
    """The candidates that may be published."""
    authors: Ragged
    """For every candidate, a position in the window's rows for each of its authors."""
    vectors: Array
    """int32, shape (candidates, regions): what each author adds to B."""


def detect_events(
    rows: Rows,
    region: Array,
    town: Array,
    *,
    region_points: Array,
    prior: Array,
    gazetteer: Gazetteer,
    baseline: Baseline,
    settings: EventSettings,
) -> WindowEvents:
    """The events among one window's posts, whatever their order and however often they repeat.

    `region` and `town` say where each post is placed, or are -1 and `NO_TOWN`.
    """
    window = Window(rows, region, town, region_points, prior, gazetteer, baseline, settings)
    bursts = find_bursts(window)
    candidates = _DETECTORS[settings.clustering](window, bursts)
    authors = [window.authors(each.posts) for each in candidates]
    sizes = np.array([len(each) for each in authors], np.int64)
    vectors = [_evidence(window, each) for each in candidates]
    return WindowEvents(
        [
            _describe(window, candidate, bursts, int(people))
            for candidate, people in zip(candidates, sizes, strict=True)
            if min(people, round(people * candidate.size_factor)) >= LEAST_PEOPLE
        ],
        Ragged(np.concatenate([sizes[:0], *authors]), bounds_of(sizes)),
        np.array(vectors, np.int32).reshape(len(candidates), len(prior)),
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


def _describe(window: Window, candidate: Candidate, bursts: Bursts, people: int) -> Event:
    town, dispersion_km = window.medoid(candidate.locals)
    time_ms = window.rows.time_ms[candidate.posts]
    return Event(
        town=town,
        terms=terms_of(window, candidate.posts, bursts),
        posts=round(len(candidate.posts) * candidate.size_factor),
        users=round(people * candidate.size_factor),
        first_ms=int(time_ms.min()),
        last_ms=int(time_ms.max()),
        dispersion_km=dispersion_km,
    )
