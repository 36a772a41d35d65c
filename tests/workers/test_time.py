"""Guarantee 3, one rule a test. Buckets are ten seconds long, and times are in seconds."""

import numpy as np
import polars as pl
import pytest

from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.core.timing import UNDATED, Timing
from hometown.geo.gazetteer import world
from hometown.stream.buckets import Gatherer
from hometown.stream.messages import Feed, Mark, Sourced
from hometown.stream.partition import Checkpoint
from hometown.workers.bucketer.clock import SourceClock, screen_times, too_far_ahead

NOW_MS = 1_800_000_000_000


class Partition:
    def __init__(self, sources=2, most_posts=None):
        self.gatherer = Gatherer(10, Checkpoint(), most_posts)
        self.through = [0] * sources

    def send(self, source, *times_s, watermark_s=0, idle_at_s=None):
        posts = [
            {"user_id": "a", "time_ms": round(t * 1000), "text": "", "is_repost": False}
            for t in times_s
        ]
        rows = tokenise(pl.DataFrame(posts, POST_SCHEMA), world())
        offset = self.through[source] + np.arange(len(rows))
        self.through[source] += len(rows)
        mark = Mark(
            source,
            len(self.through),
            self.through[source],
            round(watermark_s * 1000),
            idle_at_s and idle_at_s * 1000,
        )
        feed = Feed(Sourced(rows, np.full(len(rows), source), offset) if posts else None, [mark])
        self.last = self.gatherer.read(self.gatherer.position, feed)
        return {bucket.number: bucket.size for bucket in self.last.closed}

    def go_quiet(self, at_s):
        closed = {}
        for source in [*range(len(self.through))] * 2:
            closed |= self.send(source, idle_at_s=at_s)
        return closed


def test_a_bucket_is_half_open_and_closes_when_every_source_has_passed_its_end():
    partition = Partition()
    assert partition.send(0, 0, 9.999, 10, watermark_s=500) == {}
    assert partition.send(1, watermark_s=9.999) == {}
    assert partition.send(1, watermark_s=10) == {0: 2}


def test_a_post_for_a_closed_bucket_is_late():
    partition = Partition(1)
    partition.send(0, 5, watermark_s=20)
    assert partition.send(0, 5, 15, 25, watermark_s=30) == {2: 1}
    assert partition.last.late_posts == 2


def test_an_idle_source_holds_nothing_back():
    partition = Partition()
    partition.send(0, 5, 15, watermark_s=12)
    partition.send(1, idle_at_s=1000)
    assert partition.send(1, idle_at_s=1001) == {0: 1}


def test_a_burst_after_a_lull_makes_no_slower_source_late():
    partition = Partition()
    partition.go_quiet(1000)
    assert partition.send(0, 5, 95, watermark_s=90) == {}
    assert partition.send(1, idle_at_s=1001) == {}  # Sent just before the burst began.
    assert partition.send(1, 6, watermark_s=90) == {0: 2}


def test_a_quiet_stream_closes_what_has_ended_by_the_wall_clock_and_nothing_else():
    partition = Partition()
    partition.send(0, 5, 95)
    assert partition.go_quiet(99) == {0: 1}
    assert partition.send(0, 50, 96) == {}
    assert partition.last.late_posts == 0
    assert partition.go_quiet(100) == {5: 1, 9: 2}


def test_rows_sent_again_count_once_and_an_old_idle_mark_is_ignored():
    partition = Partition(1)
    partition.send(0, 1, 2, 3)
    partition.through = [1]
    assert partition.go_quiet(1000) == {}
    assert partition.send(0, 2, 3, 4, watermark_s=10) == {0: 4}


def test_a_bucket_past_the_limit_keeps_no_rows():
    partition = Partition(1, most_posts=2)
    assert partition.send(0, 1, 2, 3, 11, watermark_s=20) == {0: 3, 1: 1}
    assert [bucket.rows and len(bucket.rows) for bucket in partition.last.closed] == [None, 1]


@pytest.mark.parametrize("stray_ms", [1, NOW_MS - 86_400_000, NOW_MS + 86_400_000, 2**62])
def test_a_stray_timestamp_moves_no_watermark(stray_ms):
    clock, usual_ms = SourceClock(0, 60_000), NOW_MS - 10 * 86_400_000
    for times_ms in ([stray_ms], [usual_ms] * 100, [stray_ms] * 10, [usual_ms]):
        clock.observe(screen_times(np.array(times_ms), NOW_MS, Timing()))
        assert clock.time_ms in (0, usual_ms)
    assert clock.mark(1).watermark_ms == usual_ms - 60_000


def test_the_watermark_follows_a_gap_of_months():
    clock = SourceClock(0, 0)
    clock.observe(np.full(101, NOW_MS - 10**10))
    clock.observe(np.full(51, NOW_MS))
    assert clock.time_ms == NOW_MS


def test_implausible_times_fall_in_the_undated_epoch():
    screened = screen_times(np.array([-5, 0, NOW_MS + 86_400_000, NOW_MS]), NOW_MS, Timing())
    assert (Timing().epoch_of(screened) == UNDATED).tolist() == [True, True, True, False]


def test_a_source_far_ahead_in_a_backlog_waits_for_the_slowest():
    slow, quick = SourceClock(0, 0), SourceClock(1, 0)
    quick.observe(np.full(200_000, NOW_MS))
    assert too_far_ahead([slow, quick]) == {1}
    assert too_far_ahead([quick]) == set()
    slow.observe(np.full(101, NOW_MS))
    assert too_far_ahead([slow, quick]) == set()
