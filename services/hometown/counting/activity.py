"""Who posted how often in each period, and how often on the topic."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core.rows import Rows
from hometown.errors import SettingsError
from hometown.text.tokens import word_hashes

PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}
_COUNTS = {"posts": pl.col("is_match").sum(), "all_posts": pl.len()}


class Activity:
    """Gathers posts, and gives one row for each user and period."""

    def __init__(self, every: str | None, match: Sequence[str] = ()) -> None:
        if every not in (None, *PERIODS):
            raise SettingsError(f"Count every {', '.join(PERIODS)}; not every {every!r}.")
        self.is_whole = not (every or match)
        self._every = every
        self._phrases = [word_hashes([phrase]) for phrase in match]
        for phrase, words in zip(match, self._phrases, strict=True):
            if not len(words):
                raise SettingsError(
                    f"{phrase!r} cannot be matched. Links, @names, symbols and single letters "
                    "are not words."
                )
        self._parts = [self._posts(*(np.empty(0, kind) for kind in ("u8", "u8", "i8", "?")))]

    def add_rows(self, rows: Rows) -> None:
        """A post matches if it has every word of one of the phrases."""
        is_match = np.full(len(rows), not self._phrases)
        for words in self._phrases:
            is_match |= rows.words.keep(np.isin(rows.words.values, words)).lengths == len(words)
        self._parts.append(self._posts(rows.user, rows.post, rows.time_ms, is_match))

    def add_distinct(self, user: Array, time_ms: Array) -> None:
        """Posts that are known to differ, of users who are not added again."""
        number = np.arange(len(user), dtype=np.uint64)
        self._parts.append(self._posts(user, number, time_ms, np.ones(len(user), bool)))

    def table(self) -> pl.DataFrame:
        """`user`, `period`, `posts` that match and `all_posts`. A repeated post counts once."""
        distinct = (
            pl.concat(self._parts)
            .group_by("user", "post")
            .agg(pl.col("period").min(), pl.col("is_match").any())
        )
        return distinct.group_by("user", "period").agg(**_COUNTS)

    def _posts(self, user: Array, post: Array, time_ms: Array, is_match: Array) -> pl.DataFrame:
        day = pl.Series(time_ms).cast(pl.Datetime("ms")).dt.date()
        period = day.dt.truncate(PERIODS[self._every]) if self._every else day.clear(len(day))
        return pl.DataFrame({"user": user, "post": post, "period": period, "is_match": is_match})
