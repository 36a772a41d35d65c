"""The public data sets that docs/accuracy.md describes, each a folder of the data folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from hometown.core.rows import Rows, tokenise
from hometown.evaluation.holdout import Edges, Split, split_labels
from hometown.geo.gazetteer import world
from hometown.inputs.posts import read_posts
from hometown.inputs.tables import read_edges, read_labels


@dataclass(frozen=True)
class DataSet:
    folder: Path
    labels_name: str = "labels.csv"

    @cached_property
    def posts(self) -> pl.DataFrame:
        return pl.concat(read_posts(self.folder / "posts.jsonl.gz"))

    @cached_property
    def rows(self) -> Rows | None:
        has_posts = (self.folder / "posts.jsonl.gz").exists()
        return tokenise(self.posts, world()) if has_posts else None

    @cached_property
    def edges(self) -> Edges | None:
        path = self.folder / "edges.csv.gz"
        return list(read_edges(path)).copy if path.exists() else None

    @cached_property
    def truth(self) -> pl.DataFrame:
        return read_labels(self.folder / "truth.csv")

    @cached_property
    def splits(self) -> list[Split]:
        """The users of truth.csv where there is one, else ten folds of the labels."""
        truth = self.truth if (self.folder / "truth.csv").exists() else None
        return split_labels(read_labels(self.folder / self.labels_name), truth=truth)[0]
