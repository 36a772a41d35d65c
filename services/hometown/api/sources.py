"""Posts, labels and edges from wherever the user has them: files, data frames or the topic."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from hometown.api.forgotten import forgotten_keys
from hometown.arrays import Array, Ragged
from hometown.core.notices import Restriction
from hometown.core.row_buffer import RowBuffer
from hometown.core.rows import Rows, past_limits, tokenise
from hometown.errors import InputError
from hometown.geo.gazetteer import Gazetteer, world
from hometown.inputs.homes import HomeFinder
from hometown.inputs.posts import ReadReport, conform_posts, read_posts
from hometown.inputs.tables import conform_edges, conform_labels, read_edges, read_labels
from hometown.model.parameters import Parameters
from hometown.text.hashing import user_keys
from hometown.threads import overlapped

Table = pl.DataFrame | str | os.PathLike[str]
"""A data frame, or the path of a file."""
_BATCH_POSTS = 200_000


@dataclass
class Reader:
    """Reads the inputs of one job, and keeps account of what it leaves out."""

    columns: Mapping[str, str] | None = None
    listed_forgotten: Array = field(default_factory=forgotten_keys)
    report: ReadReport = field(default_factory=ReadReport)
    on_posts: Callable[[int], None] = lambda _: None

    def forgotten(self) -> Array:
        """The listed users, and those whose deletion notices have been read so far."""
        ids = [n.user_id for n in self.report.notices if n.restriction == Restriction.FORGOTTEN]
        deleted = pl.Series(ids, dtype=pl.String)
        return np.concatenate([self.listed_forgotten, user_keys(deleted)])

    def posts(self, table: Table | None) -> Iterator[pl.DataFrame]:
        if isinstance(table, str | os.PathLike):
            yield from read_posts(Path(table), columns=self.columns, report=self.report)
        elif table is not None:
            yield from conform_posts(pl.DataFrame(table)).iter_slices(_BATCH_POSTS)

    def edges(self, table: Table) -> Iterator[pl.DataFrame]:
        if isinstance(table, str | os.PathLike):
            yield from read_edges(Path(table), report=self.report)
        else:
            yield conform_edges(pl.DataFrame(table))

    def labels(self, table: Table) -> pl.DataFrame:
        if isinstance(table, str | os.PathLike):
            return read_labels(Path(table), report=self.report)
        return conform_labels(pl.DataFrame(table))

    def rows(self, posts: pl.DataFrame, gazetteer: Gazetteer, parameters: Parameters) -> Rows:
        rows = tokenise(posts, gazetteer, nouns_only=parameters.nouns_only)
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

        def digest(batch: pl.DataFrame) -> Rows:
            finder.observe(batch)
            rows = self.rows(batch, world(), parameters)
            return replace(rows, text=Ragged.empty(len(rows), np.uint8))

        buffer = RowBuffer()
        for part in overlapped(digest, posts):
            buffer.append(part)
        rows = buffer.rows()
        if rows is None and not listed:
            raise InputError("There is nothing to learn from. Give labels, posts, or both.")
        homes = pl.concat([*listed, finder.labels()], how="vertical_relaxed")
        homes = homes.unique("user_id", keep="first", maintain_order=True)
        forgotten = self.forgotten()
        homes = homes.filter(~np.isin(user_keys(homes["user_id"]), forgotten))
        return homes, (rows and rows.where(~np.isin(rows.user, forgotten))) or None
