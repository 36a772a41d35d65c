"""An event as it is published and linked, and how a candidate becomes one."""

import msgspec
import numpy as np

from hometown.arrays import Array, group_by, tally
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.elim.people import People
from hometown.methods.elim.terms import terms_of
from hometown.methods.elim.window import Candidate, Window

LEAST_PEOPLE = 10
"""A smaller event could be about one household. It gives evidence, and is never published."""
_SKETCH_SIZE = 1024
"""Counts past it have a standard error of 3%."""
_SHARE_WITHIN_RADIUS = 0.8
_LEAST_RADIUS_KM = 5.0


class Step(msgspec.Struct, frozen=True, array_like=True):
    """An event's posts in one window."""

    start_ms: int
    first_ms: int
    last_ms: int
    posts: int
    users: int
    people: People


class Onset(msgspec.Struct, frozen=True, array_like=True):
    """The moment at which one of an event's terms first gave it away."""

    time_ms: int
    term: int
    town: int


class Event(msgspec.Struct, frozen=True):
    town: int
    """GeoNames id."""
    radius_km: float
    dispersion_km: float
    terms: dict[str, int]
    """How many people used each, the most telling first."""
    posts: int
    users: int
    """Where one topic is several events, its size is shared as its placed authors are."""
    steps: list[Step]
    naming_chance: float = 1.0
    """That as many of its people would name its place, if they were like the window's others."""
    onset: Onset | None = None
    """None if only the whole of its span shows it."""

    @property
    def first_ms(self) -> int:
        return self.steps[0].first_ms

    @property
    def last_ms(self) -> int:
        return self.steps[-1].last_ms


def describe(window: Window, candidate: Candidate, bursting: Array) -> Event | None:
    """None if too few people took part."""
    rows, posts = window.rows, candidate.posts
    people = len(window.authors(posts))
    if min(people, round(people * candidate.size_factor)) < LEAST_PEOPLE:
        return None
    town = np.where(np.isin(rows.user[posts], rows.user[candidate.locals]), window.town[posts], 0)
    steps = []
    windows, members = group_by(rows.time_ms[posts] // window.length_ms)
    for number, own in zip(windows.tolist(), members.lists(), strict=True):
        time_ms, users = rows.time_ms[posts[own]], rows.user[posts[own]]
        sketch = People.of(users, town[own], _SKETCH_SIZE)
        times = int(time_ms.min()), int(time_ms.max())
        steps.append(
            Step(number * window.length_ms, *times, len(own), len(np.unique(users)), sketch)
        )
    return Event(
        *centre_of(window.town[candidate.locals], window.gazetteer),
        dispersion_km=window.medoid(candidate.locals)[1],
        terms=terms_of(window, posts, bursting),
        posts=round(len(posts) * candidate.size_factor),
        users=round(people * candidate.size_factor),
        steps=steps,
    )


def centre_of(towns: Array, gazetteer: Gazetteer) -> tuple[int, float]:
    """The commonest of the towns, or the largest of those, and a radius that holds most of all."""
    distinct, counts = tally(towns[towns != NO_TOWN])
    at = gazetteer.positions(distinct)
    best = np.lexsort((gazetteer.towns["population"].to_numpy()[at], counts))[-1]
    distance_km = np.repeat(arc_km(gazetteer.points[at], gazetteer.points[at[best]]), counts)
    radius_km = np.quantile(distance_km, _SHARE_WITHIN_RADIUS, method="lower")
    return int(distinct[best]), round(max(float(radius_km), _LEAST_RADIUS_KM), 1)
