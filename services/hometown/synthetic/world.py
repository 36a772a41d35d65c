"""A seeded world of users with known homes, their follow graph and their posts."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from hometown.arrays import Array, bounds_of
from hometown.core.posts import POST_SCHEMA
from hometown.synthetic.events import PlantedEvent, plan_events
from hometown.synthetic.language import everyday_text, local_words
from hometown.synthetic.population import Population

START_MS = 1_767_225_600_000
"""The first instant of 2026."""

_POSTS_PER_BATCH = 100_000
_EDGES_PER_BATCH = 1_000_000
_GEOTAG_SHARE = 0.01
_OTHER_TERM_SHARE = 0.7
_SCATTER_DEGREES = 0.003


class World:
    """The same arguments always give the same world, and the same posts.

    `towns` lists the real towns that users live in, largest first. `homes` has every user's
    `user_id, latitude, longitude`, and `labels` the labelled share of them, who also name their
    town in their profile.
    """

    mention_share, repost_share = 0.35, 0.04
    """Of all posts. A repost is one of those that mention someone."""

    def __init__(
        self, users: int, seed: int = 0, *, labelled_share: float = 0.3, follows_per_user: int = 12
    ) -> None:
        self._seed = seed
        random = np.random.default_rng(seed)
        self._people = Population(users, follows_per_user, random)
        self.towns = self._people.towns
        self._ids = "user" + pl.int_range(users, eager=True).cast(pl.String)
        self.homes = self._points_in(self._people.town, random).insert_column(
            0, self._ids.alias("user_id")
        )
        self._is_labelled = random.permutation(users) < round(users * labelled_share)
        self.labels = self.homes.filter(self._is_labelled)

    def town_of(self, user_id: str) -> int:
        """The GeoNames id of a user's town."""
        return int(self.towns["geonames_id"][int(self._people.town[_number_of(user_id)])])

    def edges(self) -> Iterator[pl.DataFrame]:
        """Batches of `follower, followee`. As in a crawl, a few edges stand twice."""
        people = self._people
        step = max(1, int(_EDGES_PER_BATCH / people.follows.mean()))
        for first in range(0, len(people.town), step):
            follows = people.follows[first : first + step]
            follower = np.repeat(first + np.arange(len(follows)), follows)
            slot = np.arange(len(follower)) - np.repeat(bounds_of(follows)[:-1], follows)
            followee = people.followee(follower, slot, people.town[follower])
            yield pl.DataFrame(
                {"follower": self._ids.gather(follower), "followee": self._ids.gather(followee)}
            ).filter(follower != followee)

    def events(
        self, count: int, *, start_ms: int = START_MS, posts_per_second: float = 1, seed: int = 0
    ) -> list[PlantedEvent]:
        """The events that `posts` plants when it is given the same arguments."""
        span_ms = max(1, round(count * 1000 / posts_per_second))
        return plan_events(self._people, count, start_ms, span_ms, self._random(seed, start_ms, 1))

    def posts(
        self,
        count: int,
        *,
        start_ms: int = START_MS,
        posts_per_second: float = 1,
        seed: int = 0,
        events: Sequence[PlantedEvent] | None = None,
    ) -> Iterator[pl.DataFrame]:
        """`POST_SCHEMA` batches in time order. The posts of events are among the `count`.

        `events` replaces the planned events; pass `[]` for an uneventful archive.
        """
        if events is None:
            events = self.events(
                count, start_ms=start_ms, posts_per_second=posts_per_second, seed=seed
            )
        random = self._random(seed, start_ms, 2)
        planted = pl.concat(
            [POST_SCHEMA.to_frame(), *(self._posts_about(event, random) for event in events)]
        ).sort("time_ms", maintain_order=True)
        everyday = count - len(planted)
        if count and everyday <= 0:
            raise ValueError(f"The events have {len(planted)} posts, so ask for more than that.")
        for first in range(0, everyday, _POSTS_PER_BATCH):
            number = np.arange(first, min(first + _POSTS_PER_BATCH, everyday))
            time_ms = start_ms + (number * (1000 / posts_per_second * count / everyday)).astype(int)
            author = self._people.authors(len(number), random)
            batch = self._write(author, self._people.town[author], time_ms, random)
            is_last = number[-1] == everyday - 1
            due = len(planted) if is_last else int((planted["time_ms"] <= time_ms[-1]).sum())
            yield pl.concat([batch, planted[:due]]).sort("time_ms", maintain_order=True)
            planted = planted[due:]

    def posts_by(
        self, user_id: str, *, living_in: int, count: int, start_ms: int, end_ms: int, seed: int = 0
    ) -> pl.DataFrame:
        """One user's posts, with the words, ties and geotags of a resident of one of `towns`."""
        author = np.full(count, _number_of(user_id))
        town = np.full(count, self._town_number(living_in))
        time_ms = np.linspace(start_ms, end_ms, count, endpoint=False).astype(np.int64)
        return self._write(author, town, time_ms, self._random(seed, start_ms, 3))

    def _posts_about(self, event: PlantedEvent, random: np.random.Generator) -> pl.DataFrame:
        town = self._town_number(event.geonames_id)
        author = np.resize(random.permutation(self._people.residents[town]), event.posts)
        time_ms = event.start_ms + random.integers(event.duration_ms, size=event.posts)
        said = [
            pl.when(pl.Series(random.random(event.posts) < _OTHER_TERM_SHARE)).then(pl.lit(term))
            for term in event.terms[1:]
        ]
        aside = pl.col("text").str.split(" ").list.tail(4).list.join(" ")
        return self._write(author, self._people.town[author], time_ms, random).with_columns(
            text=_joined(pl.lit(event.terms[0]), *said, aside), is_repost=False
        )

    def _write(
        self, author: Array, town: Array, time_ms: Array, random: np.random.Generator
    ) -> pl.DataFrame:
        count = len(author)
        social = random.random(count)
        mentioning = np.flatnonzero(social < self.mention_share)
        slot = random.integers(self._people.follows[author[mentioning]])
        mentioned = self._people.followee(author[mentioning], slot, town[mentioning])
        handle = pl.repeat(None, count, dtype=pl.String, eager=True).scatter(
            mentioning, "@" + self._usernames(mentioned)
        )
        is_repost = pl.Series(social < self.repost_share)
        is_tagged = pl.Series(random.random(count) < _GEOTAG_SHARE)
        profiles = self.towns["place"] + ", " + self.towns["state"]
        posts = self._points_in(town, random).select(
            user_id=self._ids.gather(author),
            time_ms=pl.Series(time_ms),
            text=_joined(
                pl.when(is_repost).then(pl.lit("RT")),
                pl.lit(handle),
                pl.lit(self._sentences(author, is_repost, random)),
                pl.lit(local_words(self.towns["place"], town, random)),
            ),
            id=pl.Series(random.integers(1 << 62, size=count)).cast(pl.String),
            latitude=pl.when(is_tagged).then("latitude"),
            longitude=pl.when(is_tagged).then("longitude"),
            profile_location=pl.when(pl.Series(self._is_labelled[author])).then(
                profiles.gather(self._people.town[author])
            ),
            is_repost=is_repost,
        )
        return posts.match_to_schema(POST_SCHEMA, missing_columns="insert")

    def _usernames(self, user: Array) -> pl.Series:
        return self._ids.gather(user)

    def _sentences(
        self, author: Array, is_repost: pl.Series, random: np.random.Generator
    ) -> pl.Series:
        return everyday_text(len(author), random)

    def _points_in(self, town: Array, random: np.random.Generator) -> pl.DataFrame:
        centres = self.towns.select("latitude", "longitude")
        scatter = random.uniform(-_SCATTER_DEGREES, _SCATTER_DEGREES, (len(town), 2))
        points = (centres.to_numpy()[town] + scatter).round(5)
        return pl.DataFrame(points, centres.columns, orient="row")

    def _town_number(self, geonames_id: int) -> int:
        number = self.towns["geonames_id"].index_of(geonames_id)
        if number is None:
            raise ValueError(f"Town {geonames_id} is not one of this world's `towns`.")
        return number

    def _random(self, seed: int, start_ms: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, seed, abs(start_ms), purpose])


def _number_of(user_id: str) -> int:
    return int(user_id.removeprefix("user"))


def _joined(*words: pl.Expr) -> pl.Expr:
    return pl.concat_str(words, separator=" ", ignore_nulls=True)
