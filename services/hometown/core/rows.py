"""Posts after tokenising: columns of numbers, which is all that the methods see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core import limits
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.places.claim import Kind
from hometown.places.merging import without
from hometown.places.reading import read_claims
from hometown.text.hashing import account_keys, hash_bytes, pair_keys, user_keys
from hometown.text.segmenting import WordBreaks
from hometown.text.tokens import normalise, scan


@dataclass(frozen=True, slots=True)
class Rows:
    """One row a post."""

    user_id: Ragged
    """UTF-8 bytes."""
    user: Array
    """uint64, from `user_keys`."""
    post: Array
    """uint64 identity: a hash of the author and the post's id, else of author, time and text."""
    time_ms: Array
    words: Ragged
    """Distinct uint32 hashes."""
    mentions: Ragged
    """Distinct uint64 hashes, as from `account_keys`."""
    town: Array
    """int32 GeoNames id of the post's own geotag, or `NO_TOWN`."""
    is_repost: Array
    text: Ragged
    """Normalised UTF-8 bytes, to spell an event's terms. Only posts with a site keep theirs."""
    claims: Ragged = field(default_factory=lambda: Ragged.empty(0, np.int64))
    """Undated, as `places.claim` lays them out. Messages of format 1 have none."""

    def __post_init__(self) -> None:
        if not len(self.claims):
            object.__setattr__(self, "claims", Ragged.empty(len(self.user), np.int64))

    def __len__(self) -> int:
        return len(self.user)

    def take(self, indices: Array) -> "Rows":
        return self._map(lambda column: column.take(indices))

    def where(self, wanted: Array) -> "Rows":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def without_geotags(self, unwanted: Array) -> "Rows":
        """The same, as if the rows that a mask marks had never had one."""
        claims = without(self.claims, Kind.GEOTAG, unwanted)
        return replace(self, town=np.where(unwanted, NO_TOWN, self.town), claims=claims)

    def slice(self, start: int, stop: int) -> "Rows":
        return self._map(lambda c: c.slice(start, stop) if isinstance(c, Ragged) else c[start:stop])

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        columns: list[Any] = [
            Ragged.concat(column) if isinstance(column[0], Ragged) else np.concatenate(column)
            for column in zip(*(part.columns() for part in parts), strict=True)
        ]
        return Rows(*columns)

    def columns(self) -> list[Any]:
        return [getattr(self, name) for name in _COLUMN_NAMES]

    def _map(self, change: Callable[[Any], Any]) -> "Rows":
        return Rows(*map(change, self.columns()))


_COLUMN_NAMES = [column.name for column in fields(Rows)]


def tokenise(
    posts: pl.DataFrame,
    gazetteer: Gazetteer,
    *,
    nouns_only: bool = False,
    breaks: WordBreaks = "icu",
) -> Rows:
    """One row for each post of a `POST_SCHEMA` table. Geotags become towns here, for good."""
    normalised = normalise(posts["text"], nouns_only=nouns_only, breaks=breaks)
    text = Ragged.from_strings(normalised)
    words, written_mentions = scan(text)
    user_id = Ragged.from_strings(posts["user_id"])
    user = hash_bytes(user_id)
    time_ms = posts["time_ms"].to_numpy(writable=True)

    identity = user_keys(posts["id"])
    if posts["id"].has_nulls():
        by_content = pair_keys(hash_bytes(text), time_ms)
        identity = np.where(posts["id"].is_null().to_numpy(), by_content, identity)

    town = np.full(len(posts), NO_TOWN, np.int32)
    if len(tagged := posts["latitude"].is_not_null().arg_true().to_numpy()):
        geotags = posts.select("latitude", "longitude")[tagged].to_numpy()
        town[tagged] = gazetteer.nearest(unit_vectors(*geotags.T))

    is_repost = (posts["is_repost"] | normalised.str.starts_with("rt @")).to_numpy(writable=True)
    return Rows(
        user_id=user_id,
        user=user,
        post=pair_keys(user, identity),
        time_ms=time_ms,
        words=words,
        mentions=_prefer_listed(posts["mentions"], written_mentions),
        town=town,
        is_repost=is_repost,
        text=text,
        claims=read_claims(posts, town, is_repost),
    )


def past_limits(rows: Rows) -> dict[str, Array]:
    """The positions of the rows to refuse, by reason. No row stands under two."""
    wordy = rows.words.lengths > limits.WORDS_PER_POST
    crowded = rows.mentions.lengths > limits.MENTIONS_PER_POST
    return {
        "too_many_words": np.flatnonzero(wordy),
        "too_many_mentions": np.flatnonzero(crowded & ~wordy),
    }


def _prefer_listed(listed: pl.Series, written: Ragged) -> Ragged:
    count = len(listed)
    if listed.null_count() == count:
        return written
    names = listed.list.drop_nulls().list.unique(maintain_order=True)
    lengths = names.list.len().fill_null(0)
    keys = Ragged(account_keys(names.filter(lengths > 0).explode()), bounds_of(lengths.to_numpy()))
    return Ragged.concat([written, keys]).take(
        np.arange(count) + count * listed.is_not_null().to_numpy()
    )
