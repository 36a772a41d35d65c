"""Gathers the rows of windows or periods, and hands each bucket over when it closes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hometown.arrays import group_by
from hometown.core.row_buffer import RowBuffer
from hometown.core.rows import Rows
from hometown.stream.messages import Feed
from hometown.stream.partition import Checkpoint, Follower


class Bucket(NamedTuple):
    number: int
    closed_at: int
    """The offset of the message that closed it."""
    size: int
    rows: Rows | None
    """None if there are none, or if they are past the limit."""


@dataclass
class Gathered:
    closed: list[Bucket] = field(default_factory=list)
    late_posts: int = 0
    late_buckets: list[int] = field(default_factory=list)


class Gatherer(Follower):
    def __init__(self, span_s: int, checkpoint: Checkpoint, most_posts: int | None = None) -> None:
        super().__init__(span_s, checkpoint)
        self._most_posts = most_posts
        self._buffers: defaultdict[int, RowBuffer] = defaultdict(RowBuffer)
        self._sizes: Counter[int] = Counter()

    def read(self, offset: int, feed: Feed) -> Gathered:
        rows = self.ledger.unseen_rows(feed)
        parts = {} if rows is None else self._split(rows)
        named = np.array(sorted({*parts, *feed.periods}), np.int64)
        is_late = self.ledger.is_closed(named)
        self._open(named[~is_late].tolist(), offset)

        gathered = Gathered(late_buckets=named[is_late].tolist())
        for bucket in gathered.late_buckets:
            gathered.late_posts += len(parts.pop(bucket, ()))
        for bucket, part in parts.items():
            self._keep(bucket, part)
        for bucket in self.ledger.advance(feed):
            size, kept = self._sizes.pop(bucket, 0), self._buffers.pop(bucket, RowBuffer())
            gathered.closed.append(Bucket(bucket, offset, size, kept.rows()))
            self._finish(bucket)
        self.position = offset + 1
        return Gathered() if self._is_replay(offset) else gathered

    def _split(self, rows: Rows) -> dict[int, Rows]:
        buckets, members = group_by(rows.time_ms // self.ledger.span_ms)
        if len(buckets) == 1:
            return {int(buckets[0]): rows}
        return {bucket: rows.take(members[i]) for i, bucket in enumerate(buckets.tolist())}

    def _keep(self, bucket: int, rows: Rows) -> None:
        self._sizes[bucket] += len(rows)
        if self._most_posts is not None and self._sizes[bucket] > self._most_posts:
            self._buffers.pop(bucket, None)
        else:
            self._buffers[bucket].append(rows)
