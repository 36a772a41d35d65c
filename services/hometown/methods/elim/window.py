"""One window's posts with their places, as every stage of detection sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hometown.arrays import Array, begins_run, tally
from hometown.core.rows import Rows
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.elim.baseline import Baseline
from hometown.methods.elim.counting import count_people, volume
from hometown.methods.elim.settings import EventSettings, WindowTooLargeError
from hometown.text.tokens import word_hashes

_MEDOID_BLOCK = 256


@dataclass(frozen=True)
class Candidate:
    """Posts on one topic from one place. Each array holds positions in the window's rows."""

    posts: Array
    locals: Array
    """The placed posts that fix where it is."""
    sample: Array
    """Placed posts that stand for the unplaced ones: those that their words alone would bring."""
    strays: Array
    """The placed authors who belong to none of the topic's places."""
    size_factor: float = 1.0
    """Its likely size over that of `posts`, which differ where a topic has several places."""


@dataclass(frozen=True)
class Window:
    """Stages pass round positions in `rows`, so that no post is copied."""

    rows: Rows
    region: Array
    town: Array
    region_points: Array
    prior: Array
    gazetteer: Gazetteer
    baseline: Baseline
    settings: EventSettings
    length_ms: int
    """Of one window. The rows of a slow event span several."""

    @cached_property
    def volume(self) -> int:
        counted = ~self.rows.is_repost | self.settings.reposts
        return volume(self.rows.user[counted], self.rows.post[counted])

    @cached_property
    def keywords(self) -> Array:
        words = self.settings.keywords
        return word_hashes(list(words)) if words else np.empty(0, np.uint32)

    @cached_property
    def reports(self) -> Array:
        """The posts that may report an event."""
        rows, most = self.rows, self.settings.max_posts
        wanted = ~rows.is_repost | self.settings.reposts
        if self.settings.keywords:
            wanted &= rows.words.keep(np.isin(rows.words.values, self.keywords)).lengths > 0
        posts = np.flatnonzero(wanted)
        if len(posts) > most and len(tally(rows.post[posts])[0]) > most:
            raise WindowTooLargeError(
                f"a window has more than the {most:,} posts that its clustering can hold;"
                " give keywords, or use a shorter window"
            )
        return posts

    def distinct_posts(self, positions: Array) -> Array:
        """One copy of each post, in an order that does not depend on the order of arrival."""
        post = self.rows.post[positions]
        order = np.argsort(post)
        if not begins_run(post[order]).all():
            # Copies of one id can differ, as when a post is edited.
            words = self.rows.words.take(positions)
            content = np.bincount(words.owners, words.values, len(positions))
            order = np.lexsort((content, self.rows.time_ms[positions], -self.town[positions], post))
        return positions.take(order[begins_run(post[order])])

    def authors(self, posts: Array) -> Array:
        """Of distinct posts, each author's first that is placed, or else their first."""
        ordered = posts[np.lexsort((self.town[posts] == NO_TOWN, self.rows.user[posts]))]
        return ordered.compress(begins_run(self.rows.user[ordered]))

    def placed(self, positions: Array) -> Array:
        return positions.compress(self.town[positions] != NO_TOWN)

    def count_words(self, posts: Array) -> tuple[Array, Array]:
        """The distinct words of the posts, and how many people used each."""
        words = self.rows.words.take(posts)
        return count_people(words.values, np.repeat(self.rows.user[posts], words.lengths))

    def points(self, towns: Array) -> Array:
        return self.gazetteer.points.take(self.gazetteer.positions(towns), axis=0)

    def medoid(self, placed: Array) -> tuple[int, float]:
        """The town with the least mean distance to the posts, and that distance (eq. 4.4)."""
        towns, counts = tally(self.town[placed])
        points = self.points(towns)
        blocks = np.split(points, range(_MEDOID_BLOCK, len(points), _MEDOID_BLOCK))
        total_km = np.concatenate([arc_km(block[:, None], points) @ counts for block in blocks])
        return int(towns[total_km.argmin()]), float(total_km.min() / len(placed))

    @cached_property
    def population(self) -> Array:
        """One row for each placed author of the window, whatever they wrote about."""
        placed = np.flatnonzero(self.town != NO_TOWN)
        order = np.lexsort((self.region[placed], self.town[placed], self.rows.user[placed]))
        return placed[order].compress(begins_run(self.rows.user[placed[order]]))
