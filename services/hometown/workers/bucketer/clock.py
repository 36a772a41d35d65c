"""Event time as a bucketer sees it: which timestamps to believe, and how far a source has come."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array
from hometown.core.timing import Timing

SAMPLE_POSTS = 101
EARLIEST_PLAUSIBLE_MS = 946_684_800_000  # 2000-01-01, before any social network.
CLOCK_SKEW_MS = 60_000
ZONE_LEAD_MS = 15 * 3_600_000
"""Local time that is taken for UTC runs at most this far ahead."""
_UNDATED_PERIODS = 480
_MOST_POSTS_AHEAD = 150_000


def screen_times(time_ms: Array, now_ms: int, timing: Timing) -> Array:
    """Give a post from a clock that runs ahead the present time.

    A time that no zone explains becomes a negative one, which falls in the undated epoch. That
    stand-in depends only on the time claimed, so a post published twice still counts once.
    """
    is_sound = (time_ms >= EARLIEST_PLAUSIBLE_MS) & (time_ms <= now_ms + CLOCK_SKEW_MS)
    if is_sound.all():
        return time_ms
    period = timing.period_of(time_ms) % min(timing.periods_per_epoch, _UNDATED_PERIODS)
    is_ahead = (time_ms > now_ms) & (time_ms <= now_ms + ZONE_LEAD_MS)
    return np.select(
        [is_sound, is_ahead], [time_ms, now_ms], (-1 - period) * timing.period_s * 1000
    )


class _Batch(NamedTuple):
    read_at_s: float
    time_ms: int
    posts: int


class SourceClock:
    """The time of one partition of the posts topic: the median of its latest posts."""

    def __init__(self) -> None:
        self.time_ms = 0
        self._batches: deque[_Batch] = deque()
        self._posts = 0

    def observe(self, screened_ms: Array, now_s: float) -> None:
        if len(latest := screened_ms[screened_ms > 0][-SAMPLE_POSTS:]):
            self.time_ms = int(np.sort(latest)[(len(latest) - 1) // 2])
        if len(screened_ms):
            self._batches.append(_Batch(now_s, self.time_ms, len(screened_ms)))
            self._posts += len(screened_ms)
            while self._posts - self._batches[0].posts > _MOST_POSTS_AHEAD:
                self._posts -= self._batches.popleft().posts

    def must_wait(self, backlogs_ms: Iterable[int], silent_since_s: Iterable[float]) -> bool:
        """Whether this source has run far ahead of a backlog, or of a bucketer that is down.

        All that it brought meanwhile sits in open windows and periods. A backlog is fetched by
        size and not by time, so even one bucketer's thin partitions race ahead.
        """
        slowest_ms = min(backlogs_ms, default=self.time_ms)
        silent_s = min(silent_since_s, default=np.inf)
        return self._is_full_of(lambda b: b.time_ms > slowest_ms or b.read_at_s > silent_s)

    def _is_full_of(self, is_ahead: Callable[[_Batch], bool]) -> bool:
        return self._posts > _MOST_POSTS_AHEAD and all(map(is_ahead, reversed(self._batches)))
