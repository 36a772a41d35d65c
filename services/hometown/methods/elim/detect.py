"""From a window's posts to its events and their evidence (thesis, Algorithms 1 and 2)."""

from dataclasses import dataclass

import msgspec
import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.evidence import UNITS_PER_NAT
from hometown.core.rows import Rows
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import Gazetteer
from hometown.methods.elim.bursts import Bursts, find_bursts
from hometown.methods.elim.happenings import Happening, join, split, terms_of
from hometown.methods.elim.places import SpatialFilter, medoid
from hometown.methods.elim.settings import EventSettings
from hometown.methods.elim.topics import find_topics, reports
from hometown.methods.elim.usual import UsualRates
from hometown.methods.elim.window import Window
from hometown.text.tokens import spell, word_hashes

_WITHOUT_BURSTS = 0.002
"""With no usual rates every common word is a topic, and locality alone must be convincing."""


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
    keywords = word_hashes(list(settings.keywords)) if settings.keywords else np.empty(0, np.uint32)
    posts = reports(window, keywords, settings)
    bursts = find_bursts(window, posts, keywords, usual, settings)
    topics = find_topics(window, posts, bursts, settings)
    # The more topics are tested, the more would pass by chance.
    significance = settings.significance / max(len(topics), 1) ** 0.5
    if not (usual.are_known or settings.keywords):
        significance *= _WITHOUT_BURSTS
    happenings = _local(window, topics, SpatialFilter(window, settings, significance), settings)
    if settings.clustering == "bursts" and len(happenings) > 1:
        happenings = join(window, happenings, bursts)

    authors = [window.authors(each.posts) for each in happenings]
    events = [_describe(window, each, bursts) for each in happenings]
    vectors = [_evidence(window, *each, settings) for each in zip(happenings, events, strict=True)]
    return WindowEvents(
        events,
        Ragged(
            np.concatenate([np.empty(0, np.int64), *authors]),
            bounds_of(np.array([len(each) for each in authors], np.int64)),
        ),
        np.array(vectors, np.int32).reshape(len(happenings), len(prior)),
    )


def _local(
    window: Window, topics: Ragged, spatial_filter: SpatialFilter, settings: EventSettings
) -> list[Happening]:
    """A post belongs to the first of its topics that proves local."""
    is_taken = np.zeros(len(window.rows), bool)
    happenings = []
    for i in range(len(topics)):
        free = topics[i][~is_taken[topics[i]]]
        places = spatial_filter.places(window.distinct_posts(window.placed(free)))
        if not places:
            continue
        posts = window.distinct_posts(free)
        if settings.clustering == "dbscan" or len(window.authors(posts)) >= settings.min_size:
            is_taken[free] = True
            happenings += split(window, posts, places)
    return happenings


def _evidence(window: Window, happening: Happening, event: Event, settings: EventSettings) -> Array:
    prior = window.prior
    counts = np.bincount(window.region[happening.sample], minlength=len(prior))
    if settings.evidence == "counts":
        return counts
    # A few authors stand for the regions round their own, as far as they are spread themselves.
    seen = np.flatnonzero(counts)
    distance_km = arc_km(window.region_points[seen, None], window.region_points)
    closeness = np.exp(-distance_km / max(event.dispersion_km / 2, 1.0))
    lift = (counts[seen] / (closeness @ prior)) @ closeness
    # A stray says only that an author may live anywhere. Counted in a small region of their own,
    # they would outweigh the event once a user has two such vectors.
    anywhere = len(happening.strays) + 1
    ratio = (lift + anywhere) / (counts.sum() + anywhere)
    units: Array = np.rint(UNITS_PER_NAT * np.log(ratio))
    return units


def _describe(window: Window, happening: Happening, bursts: Bursts) -> Event:
    rows, posts = window.rows, happening.posts
    town, dispersion_km = medoid(window, happening.locals)
    terms = terms_of(window, posts, bursts)
    # Only placed posts travel with their text, and one of them is enough to spell a term.
    placed = window.placed(posts)
    words = rows.words.take(placed)
    tokens = np.flatnonzero(np.isin(words.values, terms))
    first = tokens[np.unique(words.values[tokens], return_index=True)[1]]
    spelling = spell(rows.text.take(placed[words.owners[first]]), terms)
    return Event(
        town=town,
        terms=[spelling[term] for term in terms.tolist() if term in spelling],
        posts=round(len(posts) * happening.size_factor),
        users=round(len(window.authors(posts)) * happening.size_factor),
        first_ms=int(rows.time_ms[posts].min()),
        last_ms=int(rows.time_ms[posts].max()),
        dispersion_km=dispersion_km,
    )
