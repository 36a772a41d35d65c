"""Posts, labels and edges from wherever the user has them: files, data frames or the topic."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from hometown.adapters.forgotten_file import read_local_list
from hometown.arrays import Array, Ragged
from hometown.core.restrictions import Restrictions
from hometown.core.row_buffer import RowBuffer
from hometown.core.rows import Rows, past_limits, tokenise
from hometown.core.usernames import UsernameFinder, Usernames
from hometown.errors import InputError
from hometown.geo.gazetteer import Gazetteer, world
from hometown.inputs.homes import HomeFinder
from hometown.inputs.posts import ReadReport, read_posts
from hometown.inputs.tables import read_edges, read_labels
from hometown.model.parameters import Parameters
from hometown.text.hashing import user_keys
from hometown.threads import overlapped

Table = pl.DataFrame | str | os.PathLike[str]
"""A data frame, or the path of a file."""


@dataclass
class Reader:
    """Reads the inputs of one job, and keeps account of what it leaves out."""

    columns: Mapping[str, str] | None = None
    listed_restrictions: list[str] = field(default_factory=read_local_list)
    report: ReadReport = field(default_factory=ReadReport)
    on_posts: Callable[[int], None] = lambda _: None
    encoding: str | None = None
    time_format: str | None = None
    usernames: Usernames = field(default_factory=Usernames)
    """Of the authors of the training set."""

    def restrictions(self) -> Restrictions:
        """The listed ones, and those of the notices that have been read so far."""
        known = Restrictions(self.listed_restrictions)
        known.add(known.entries_for(self.report.notices, time.time_ns() // 1_000_000))
        return known

    def forgotten(self) -> Array:
        """The keys of the users to leave out."""
        return self.restrictions().withheld

    def posts(self, table: Table | None) -> Iterator[pl.DataFrame]:
        if table is not None:
            yield from read_posts(
                table,
                columns=self.columns,
                encoding=self.encoding,
                time_format=self.time_format,
                report=self.report,
            )

    def edges(self, table: Table | None) -> Iterator[pl.DataFrame]:
        """Those of the table, and the follows among the posts that have been read."""
        if table is not None:
            yield from read_edges(table, encoding=self.encoding, report=self.report)
        yield from self.report.follows

    def labels(self, table: Table) -> pl.DataFrame:
        return read_labels(table, encoding=self.encoding, report=self.report)

    def rows(self, posts: pl.DataFrame, gazetteer: Gazetteer, parameters: Parameters) -> Rows:
        rows = tokenise(
            posts, gazetteer, nouns_only=parameters.nouns_only, breaks=parameters.word_breaks
        )
        wanted = np.ones(len(rows), bool)
        for reason, refused in past_limits(rows).items():
            wanted[refused] = False
            self.report.count(reason, len(refused))
        self.on_posts(len(rows))
        return rows.where(wanted)

    def training_set(
        self, labels: Table | None, posts: Iterable[pl.DataFrame], parameters: Parameters
    ) -> tuple[pl.DataFrame, Rows | None]:
        """Known homes with their `source`, the label file first, and the archive as rows."""
        listed = [] if labels is None else [self.labels(labels).with_columns(source=pl.lit("file"))]
        finder = HomeFinder()
        names = UsernameFinder()

        def digest(batch: pl.DataFrame) -> Rows:
            finder.observe(batch)
            names.observe(batch)
            rows = self.rows(batch, world(), parameters)
            return replace(rows, text=Ragged.empty(len(rows), np.uint8))

        buffer = RowBuffer()
        for part in overlapped(digest, posts):
            buffer.append(part)
        self.usernames = names.usernames()
        rows = buffer.rows()
        rows = rows and self.usernames.link(rows)
        if rows is None and not listed:
            raise InputError("There is nothing to learn from. Give labels, posts, or both.")
        homes = pl.concat([*listed, finder.labels()], how="vertical_relaxed")
        homes = homes.unique("user_id", keep="first", maintain_order=True)
        known, user = self.restrictions(), user_keys(homes["user_id"])
        is_scrubbed = known.has_scrubbed(user) & (homes["source"] == "geotags").to_numpy()
        homes = homes.filter(~known.withholds(user) & ~is_scrubbed)
        return homes, (rows and known.screen(rows)) or None
