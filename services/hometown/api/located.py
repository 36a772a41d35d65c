"""Each post with its author's answer, which is only known once all posts have been read."""

import pickle
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core.posts import POST_SCHEMA
from hometown.outputs import LOCATED_POST
from hometown.text.hashing import user_keys


class HeldPosts:
    """Keeps posts in a temporary file, since a pipe cannot be read a second time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._batches = 0
        self.add(pl.DataFrame(schema=POST_SCHEMA))  # So that even no posts give their columns.

    def add(self, posts: pl.DataFrame) -> None:
        pickle.dump(posts.select(LOCATED_POST), self._file)
        self._batches += 1

    def located(
        self, answers: pl.DataFrame, left_out: Array, *, only_these: bool
    ) -> Iterator[pl.DataFrame]:
        """The posts in their own order, but for those of the users whose keys are `left_out`."""
        answers = answers.unique("user_id").drop("explanation", strict=False)
        self._file.seek(0)
        for _ in range(self._batches):
            posts: pl.DataFrame = pickle.load(self._file)
            posts = posts.filter(~np.isin(user_keys(posts["user_id"]), left_out))
            yield posts.join(
                answers, "user_id", "inner" if only_these else "left", maintain_order="left"
            )
