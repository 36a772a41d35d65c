"""Which user a mention of `@name` means, where authors go by ids that nobody types."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.core.rows import Rows
from hometown.text.hashing import account_keys


@dataclass(frozen=True)
class Usernames:
    """The `account_keys` of distinct usernames, and of the id of each one's owner."""

    names: Array = field(default_factory=partial(np.empty, 0, np.uint64))
    owners: Array = field(default_factory=partial(np.empty, 0, np.uint64))

    def link(self, rows: Rows) -> Rows:
        """The rows, with each mention of a username made a mention of its owner's id."""
        if not len(self.names):
            return rows
        mentioned, found = rows.mentions.values, self._index.find(rows.mentions.values)
        linked = np.where(found >= 0, self.owners[found], mentioned)
        return replace(rows, mentions=Ragged(linked, rows.mentions.bounds))

    def owned_by(self, accounts: Array) -> "Usernames":
        is_kept = np.isin(self.owners, accounts)
        return Usernames(self.names[is_kept], self.owners[is_kept])

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.names)


class UsernameFinder:
    """Gathers authors' usernames from their posts. Order and repeats make no difference."""

    def __init__(self) -> None:
        self._seen: list[pl.DataFrame] = []

    def observe(self, posts: pl.DataFrame) -> None:
        named = posts.select("username", "user_id", "time_ms").drop_nulls()
        if len(named):
            names = account_keys(named["username"].str.strip_prefix("@"))
            uses = named.select("time_ms", name=names, owner=account_keys(named["user_id"]))
            self._seen.append(uses.group_by("name", "owner").max())

    def usernames(self) -> Usernames:
        """A name that has changed hands is its newest user's. One that is also an id stays so."""
        if not self._seen:
            return Usernames()
        uses = pl.concat(self._seen).sort("name", "time_ms", "owner")
        uses = uses.filter(~pl.col("name").is_in(uses["owner"].implode()))
        newest = uses.unique("name", keep="last", maintain_order=True)
        return Usernames(newest["name"].to_numpy(), newest["owner"].to_numpy())
