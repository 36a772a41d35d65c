"""Collects the rows of windows or periods, and hands each bucket over whenever it closes.

A bucket closes once the watermark has passed its end. Late posts open it again, and it is then
handed over again with all its rows, so that the order and the timing of posts change nothing.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from hometown.arrays import group_by
from hometown.core.row_buffer import RowBuffer
from hometown.core.rows import Rows
from hometown.core.timing import DAY_MS
from hometown.stream.messages import Feed, Offsets
from hometown.stream.partition import BucketState, Checkpoint, PartitionState, Retention

_QUIET_POSTS = 1_000_000
"""A bucket of the past is also complete when so many posts have come for others."""
_LONGEST_WAIT_POSTS = 20_000_000
"""A producer with a stuck clock never lets its bucket go quiet."""
_SMALL_BUCKET_POSTS, _LEAST_GROWTH = 100_000, 0.01
"""A few stragglers are not worth going through a large bucket again."""


class Bucket(NamedTuple):
    number: int
    state: BucketState
    closed_at: int
    """The offset of the message that closed it."""
    rows: Rows | None
    """None if there are none, or if they are past the limit."""


@dataclass
class Collected:
    through: Offsets
    closed: list[Bucket] = field(default_factory=list)
    unrevised: list[int] = field(default_factory=list)
    """Closed buckets that more posts have not opened again."""
    missed_posts: int = 0
    """Those that came too late to be part of their bucket's evidence."""


class BucketCollector(PartitionState):
    def __init__(
        self,
        span_s: int,
        checkpoint: Checkpoint,
        retention: Retention,
        most_posts: int | None = None,
    ) -> None:
        super().__init__(checkpoint, retention)
        self._span_ms = span_s * 1000
        self._most_posts = most_posts
        self._buffers: defaultdict[int, RowBuffer] = defaultdict(RowBuffer)
        self._closed_rows: dict[int, Rows] = {}

    def read(self, offset: int, feed: Feed) -> Collected:
        """Set `has_evidence` on the closed buckets' states before the next call."""
        is_new = self._step_to(offset)
        if is_new and feed.marks:
            self._drop_old_buckets()
            for mark in feed.marks:
                self.state.clock.note(mark)
        posts = self._seen.admit_rows(feed)
        parts = {} if posts is None else self._split(posts.rows)
        collected = Collected(self._seen.through.copy())
        for number in sorted({*parts, *feed.periods}):
            if bucket := self._bucket(number, offset):
                size = len(parts.get(number, ()))
                if is_new:
                    self._grow(number, bucket, size, collected)
                if size and not self._is_past_limit(bucket):
                    self._buffers[number].append(parts[number])
        if is_new and feed.marks:
            for number in self._complete_buckets():
                collected.closed.append(self._hand_over(number, offset))
        return collected

    def newest_rows(self, number: int, count: int) -> Rows | None:
        """A copy of the last rows that have come for a bucket since it was last closed."""
        return self._buffers[number].last(count) if number in self._buffers else None

    def _begin(self, number: int, offset: int) -> BucketState:
        return BucketState(offset, is_live=(number + 1) * self._span_ms > self.state.clock.wall_ms)

    def _discard(self, number: int) -> None:
        self._buffers.pop(number, None)
        self._closed_rows.pop(number, None)

    def _split(self, rows: Rows) -> dict[int, Rows]:
        numbers, members = group_by(rows.time_ms // self._span_ms)
        if len(numbers) == 1:
            return {int(numbers[0]): rows}
        return {number: rows.take(members[i]) for i, number in enumerate(numbers.tolist())}

    def _is_past_limit(self, bucket: BucketState) -> bool:
        return self._most_posts is not None and bucket.size > self._most_posts

    def _grow(self, number: int, bucket: BucketState, posts: int, collected: Collected) -> None:
        bucket.size += posts
        bucket.last_post = self.state.clock.now
        if self._is_past_limit(bucket):
            self._discard(number)
        is_large = bucket.closed_size > _SMALL_BUCKET_POSTS
        if bucket.size > bucket.closed_size * (1 + _LEAST_GROWTH * is_large):
            bucket.is_open = True
        if not bucket.is_open:
            collected.unrevised.append(number)
        if not bucket.is_open or number in self.state.spent:
            collected.missed_posts += posts

    def _complete_buckets(self) -> list[int]:
        clock, complete = self.state.clock, []
        passed = clock.watermark_ms // self._span_ms
        for number, bucket in self.state.buckets.items():
            if bucket.is_open and number < passed:
                bucket.ended = bucket.ended or clock.now
                # The clock says nothing of whether an archive has more to bring, but silence does.
                if (
                    bucket.is_live
                    or clock.now.is_past(
                        bucket.last_post, posts=_QUIET_POSTS, uptime_ms=clock.quiet_ms
                    )
                    or clock.now.is_past(bucket.ended, posts=_LONGEST_WAIT_POSTS, uptime_ms=DAY_MS)
                ):
                    complete.append(number)
        return sorted(complete)

    def _hand_over(self, number: int, offset: int) -> Bucket:
        bucket = self.state.buckets[number]
        self._close(bucket)
        bucket.is_live, bucket.closed_size = False, bucket.size
        parts = self._closed_rows.get(number), self._buffers.pop(number, RowBuffer()).rows()
        if any(parts):
            self._closed_rows[number] = Rows.concat([part for part in parts if part])
        return Bucket(number, bucket, offset, self._closed_rows.get(number))
