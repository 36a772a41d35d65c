"""The bucketer: each row goes to its shard, to its window and, if placed, to its period."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.rows import Rows
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.model import Model
from hometown.stream.messages import (
    Feed,
    GeotagScrub,
    Lane,
    Outgoing,
    Sourced,
    SourceMark,
    chunks,
    shard_of,
)
from hometown.text.hashing import hash_bytes

_FIXED_ROW_BYTES = 80
_SPELLING_TEXT_BYTES = 16_384


def keep_placed_text(rows: Rows, model: Model) -> tuple[Rows, Array]:
    """The rows without the text of posts that have no site, and which posts are placed."""
    placed: Array = model.place(rows)[0] >= 0
    wanted = (model.sites(rows).town != NO_TOWN) & (rows.text.lengths <= _SPELLING_TEXT_BYTES)
    text = rows.text.take(np.flatnonzero(wanted)).values
    return replace(rows, text=Ragged(text, bounds_of(rows.text.lengths * wanted))), placed


class Bucketer:
    """Repartitions posts, so that no result depends on how producers key them."""

    def __init__(self, model: Model, partitions: Mapping[Lane, int]) -> None:
        self._model = model
        self._partitions = partitions

    def route(
        self, posts: Sourced, marks: list[SourceMark], *, is_backlog: bool
    ) -> Iterator[Outgoing]:
        """Feeds for every inner partition, the marks behind the rows. Times must be screened."""
        timing = self._model.parameters.timing
        rows, placed = keep_placed_text(posts.rows, self._model)
        no_text = Ragged.empty(len(rows), np.uint8)
        no_mentions = Ragged.empty(len(rows), np.uint64)
        dated = rows.time_ms > 0
        period = timing.period_of(rows.time_ms)

        def send(lane: Lane, rows: Rows, key: Array, wanted: Array) -> Iterator[Outgoing]:
            count = self._partitions[lane]
            destination = np.where(wanted, key % count, count).astype(np.int16)
            bounds = bounds_of(np.bincount(destination, minlength=count + 1))
            order = np.argsort(destination, kind="stable")[: bounds[count]]
            ordered = posts._replace(rows=rows).take(order)
            sizes_bytes = _sizes_bytes(ordered.rows)
            periods = np.unique(period[dated]) if lane is Lane.PERIODS else period[:0]
            for partition in range(count):
                first, end = bounds[partition : partition + 2]
                for start, stop in chunks(sizes_bytes[first:end]):
                    last: dict[str, Any] = {}
                    if first + stop == end:
                        owned = periods[periods % count == partition].tolist()
                        last = {"marks": marks, "periods": owned}
                    piece = ordered.slice(first + start, first + stop) if stop > start else None
                    yield Outgoing(lane, partition, Feed(piece, is_backlog=is_backlog, **last))

        shard = shard_of(rows.user, self._partitions[Lane.INBOX])
        yield from send(Lane.INBOX, replace(rows, text=no_text), shard, np.ones_like(dated))
        rows = replace(rows, mentions=no_mentions)
        yield from send(Lane.WINDOWS, rows, timing.window_of(rows.time_ms), dated)
        yield from send(Lane.PERIODS, replace(rows, text=no_text), period, dated & placed)

    def scrub(self, user_ids: list[str]) -> Iterator[Outgoing]:
        for user_id in dict.fromkeys(user_ids):
            one = Ragged.from_bytes([user_id.encode()])
            (shard,) = shard_of(hash_bytes(one), self._partitions[Lane.INBOX]).tolist()
            yield Outgoing(Lane.INBOX, shard, GeotagScrub(one))

    def announce(self, marks: list[SourceMark]) -> Iterator[Outgoing]:
        """Marks alone, for every inner partition."""
        for lane, count in self._partitions.items():
            for partition in range(count):
                yield Outgoing(lane, partition, Feed(None, marks))


def _sizes_bytes(rows: Rows) -> Array:
    lists = (column for column in rows.columns() if isinstance(column, Ragged))
    return np.sum([c.lengths * c.values.itemsize for c in lists], axis=0) + _FIXED_ROW_BYTES  # type: ignore[no-any-return]
