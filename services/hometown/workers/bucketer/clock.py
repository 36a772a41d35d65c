"""Event time as a bucketer sees it: which timestamps to believe, and how far a source has come."""

from collections import deque

import numpy as np

from hometown.arrays import Array
from hometown.core.timing import Timing
from hometown.stream.messages import Mark

SAMPLE_POSTS = 101
EARLIEST_PLAUSIBLE_MS = 946_684_800_000  # 2000-01-01, before any social network.
PLAUSIBLE_LEAD_MS = 3_600_000
_UNDATED_PERIODS = 480
_BATCHES_REMEMBERED = 1000
_MOST_POSTS_AHEAD = 150_000


def screen_times(time_ms: Array, now_ms: int, timing: Timing) -> Array:
    """Replace each implausible time with a negative one, which falls in the undated epoch.

    The stand-in depends only on the time claimed, so a post published twice still counts once.
    """
    plausible = (time_ms >= EARLIEST_PLAUSIBLE_MS) & (time_ms <= now_ms + PLAUSIBLE_LEAD_MS)
    if plausible.all():
        return time_ms
    period = timing.period_of(time_ms) % min(timing.periods_per_epoch, _UNDATED_PERIODS)
    return np.where(plausible, time_ms, (-1 - period) * timing.period_s * 1000)


class SourceClock:
    """The time of one source partition: the highest median of 101 timestamps in a row.

    A median lets no stray timestamp through, and still follows a stream across a gap of months.
    """

    def __init__(self, source: int, lateness_ms: int) -> None:
        self.source = source
        self.through = 0
        self.time_ms = 0
        self._lateness_ms = lateness_ms
        self._recent_ms: Array = np.empty(0, np.int64)
        self._batches: deque[tuple[int, int]] = deque(maxlen=_BATCHES_REMEMBERED)

    def observe(self, screened_ms: Array) -> None:
        self._recent_ms = np.append(self._recent_ms, screened_ms[screened_ms > 0])[-SAMPLE_POSTS:]
        if len(self._recent_ms) == SAMPLE_POSTS:
            self.time_ms = max(self.time_ms, int(np.sort(self._recent_ms)[SAMPLE_POSTS // 2]))
        self._batches.append((self.time_ms, len(screened_ms)))

    def posts_since(self, time_ms: int) -> int:
        """How many posts have come since this clock passed a time."""
        return sum(posts for reached_ms, posts in self._batches if reached_ms > time_ms)

    def mark(self, source_count: int, idle_at_ms: int | None = None) -> Mark:
        return Mark(
            self.source,
            source_count,
            self.through,
            self.time_ms - self._lateness_ms,
            None if idle_at_ms is None else idle_at_ms - self._lateness_ms,
        )


def too_far_ahead(backlogged: list[SourceClock]) -> set[int]:
    """The sources that should wait for the slowest one.

    A backlog is fetched by size and not by time, so thin sources race ahead, and all that they
    bring would sit in open windows and periods.
    """
    slowest_ms = min((clock.time_ms for clock in backlogged), default=0)
    return {c.source for c in backlogged if c.posts_since(slowest_ms) > _MOST_POSTS_AHEAD}
