"""One window's posts with their places, as every stage of detection sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hometown.arrays import Array, begins_run
from hometown.core.rows import Rows
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.elim.counting import count_people


@dataclass(frozen=True)
class Window:
    """Stages pass round positions in `rows`, so that no post is copied."""

    rows: Rows
    region: Array
    town: Array
    region_points: Array
    prior: Array
    gazetteer: Gazetteer

    def distinct_posts(self, positions: Array) -> Array:
        """One copy of each post, in an order that does not depend on the order of arrival."""
        post = self.rows.post[positions]
        order = np.argsort(post)
        if not begins_run(post[order]).all():
            # Copies of one id can differ, as when a post is edited.
            words = self.rows.words.take(positions)
            content = np.bincount(words.owners, words.values, len(positions))
            order = np.lexsort((content, self.rows.time_ms[positions], -self.town[positions], post))
        distinct: Array = positions[order[begins_run(post[order])]]
        return distinct

    def authors(self, posts: Array) -> Array:
        """Of distinct posts, each author's first that is placed, or else their first."""
        ordered = posts[np.lexsort((self.town[posts] == NO_TOWN, self.rows.user[posts]))]
        authors: Array = ordered[begins_run(self.rows.user[ordered])]
        return authors

    def placed(self, positions: Array) -> Array:
        placed: Array = positions[self.town[positions] != NO_TOWN]
        return placed

    def count_words(self, posts: Array) -> tuple[Array, Array]:
        """The distinct words of the posts, and how many people used each."""
        words = self.rows.words.take(posts)
        return count_people(words.values, np.repeat(self.rows.user[posts], words.lengths))

    def points(self, towns: Array) -> Array:
        points: Array = self.gazetteer.points[self.gazetteer.positions(towns)]
        return points

    @cached_property
    def population(self) -> Array:
        """One row for each placed author of the window, whatever they wrote about."""
        placed = np.flatnonzero(self.town != NO_TOWN)
        ordered = placed[
            np.lexsort((self.region[placed], self.town[placed], self.rows.user[placed]))
        ]
        population: Array = ordered[begins_run(self.rows.user[ordered])]
        return population
