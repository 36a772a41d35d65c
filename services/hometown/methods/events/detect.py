"""From a window's posts to its events and their evidence (thesis, Algorithms 1 and 2)."""

from dataclasses import dataclass

import msgspec
import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.evidence import UNITS_PER_NAT
from hometown.core.rows import Rows
from hometown.geo.gazetteer import Gazetteer
from hometown.methods.events.counting import count_people
from hometown.methods.events.places import SpatialFilter, medoid
from hometown.methods.events.settings import EventSettings
from hometown.methods.events.topics import find_topics
from hometown.methods.events.usual import UsualRates
from hometown.methods.events.window import Window
from hometown.text.tokens import spell


class Event(msgspec.Struct, frozen=True):
    town: int
    """GeoNames id."""
    terms: list[str]
    posts: int
    users: int
    first_ms: int
    last_ms: int
    dispersion_km: float


@dataclass(frozen=True, slots=True)
class WindowEvents:
    events: list[Event]
    authors: Ragged
    """For each event, a position in the window's rows for each of its authors."""
    vectors: Array
    """int32, shape (events, regions): what each author of an event adds to B."""


def detect_events(
    rows: Rows,
    region: Array,
    town: Array,
    *,
    region_points: Array,
    prior: Array,
    gazetteer: Gazetteer,
    usual: UsualRates,
    settings: EventSettings,
) -> WindowEvents:
    """The events among one window's posts, whatever their order and however often they repeat.

    `region` and `town` say where each post is placed, or are -1 and `NO_TOWN`.
    """
    window = Window(rows, region, town, region_points, prior, gazetteer)
    spatial_filter = SpatialFilter(window, settings)
    events, authors, vectors = [], [], []
    for posts in find_topics(window, usual, settings):
        places = spatial_filter.places(posts)
        if not places:
            continue
        everyone = window.authors(posts)
        counts = np.bincount(region[np.concatenate(places)], minlength=len(prior))
        vector = counts
        if settings.evidence == "likelihood":
            placed = len(window.placed(everyone))
            belief = (counts + (placed - counts.sum() + 1) * prior) / (placed + 1)
            vector = np.rint(UNITS_PER_NAT * np.log(belief / prior))
        centre, dispersion_km = medoid(window, places[0])
        words = rows.words.take(everyone)
        terms, people = count_people(words.values, words.owners)
        terms = terms[np.argsort(-people, kind="stable")][: min(5, (people >= 3).sum())]
        time_ms = rows.time_ms[posts]
        events.append(
            Event(
                centre,
                list(spell(rows.text.take(places[0][:1000]), terms).values()),
                len(posts),
                len(everyone),
                int(time_ms.min()),
                int(time_ms.max()),
                dispersion_km,
            )
        )
        authors.append(everyone)
        vectors.append(vector)
    return WindowEvents(
        events,
        Ragged(
            np.concatenate([np.empty(0, np.int64), *authors]),
            bounds_of(np.array([len(each) for each in authors], np.int64)),
        ),
        np.array(vectors, np.int32).reshape(len(events), len(prior)),
    )
