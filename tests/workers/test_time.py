"""Guarantee 3, one rule a test. Buckets are ten seconds long, and times are in seconds."""

import numpy as np
import polars as pl
import pytest

from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.core.timing import UNDATED, Timing
from hometown.geo.gazetteer import world
from hometown.stream import buckets
from hometown.stream.buckets import BucketCollector
from hometown.stream.messages import Feed, Sourced, SourceMark
from hometown.stream.partition import KEEP_FOR_LATE_POSTS, Checkpoint, Retention
from hometown.workers.bucketer.clock import SourceClock, screen_times

NOW_MS = 1_800_000_000_000
HOUR_MS = 3_600_000


class Partition:
    """A bucket of the past waits three seconds for more posts."""

    def __init__(self, sources=2, most_posts=None, retention=KEEP_FOR_LATE_POSTS):
        self.collector = BucketCollector(10, Checkpoint(), retention, most_posts)
        self.through, self.wall_s = [0] * sources, 0

    def send(self, source, *times_s, watermark_s=0, is_caught_up=False):
        posts = [
            {"user_id": "a", "time_ms": round(t * 1000), "text": "", "is_repost": False}
            for t in times_s
        ]
        rows = tokenise(pl.DataFrame(posts, POST_SCHEMA), world())
        offset = self.through[source] + np.arange(len(rows))
        self.through[source] += len(rows)
        wall_ms = self.wall_s * 1000
        times = round(watermark_s * 1000), wall_ms if is_caught_up else None, wall_ms, 3000
        mark = SourceMark(source, len(self.through), self.through[source], *times)
        feed = Feed(Sourced(rows, np.full(len(rows), source), offset) if posts else None, [mark])
        self.last = self.collector.read(self.collector.position, feed)
        return {bucket.number: bucket.rows and len(bucket.rows) for bucket in self.last.closed}

    def idle_until(self, wall_s):
        closed, self.wall_s = {}, wall_s
        for source in range(len(self.through)):
            closed |= self.send(source, is_caught_up=True)
        return closed


def test_a_bucket_is_half_open_and_closes_when_every_source_has_passed_its_end():
    partition = Partition()
    assert partition.send(0, 0, 9.999, 10, watermark_s=500) == {}
    assert partition.send(1, watermark_s=9.999) == {}
    assert partition.send(1, watermark_s=10) == {0: 2}


def test_a_thin_partition_that_is_caught_up_holds_nothing_back():
    partition = Partition()
    partition.send(0, 5, 15, watermark_s=12)
    partition.wall_s = 10
    assert partition.send(1, 1, watermark_s=1, is_caught_up=True) == {0: 2}


def test_a_quiet_stream_closes_what_has_ended_by_the_wall_clock_and_nothing_else():
    partition = Partition()
    partition.send(0, 5, 95)
    assert partition.idle_until(99) == {0: 1}
    assert partition.idle_until(100) == {9: 1}


def test_an_archive_under_a_live_stream_closes_once_it_has_gone_quiet():
    partition = Partition()
    partition.idle_until(1000)
    partition.send(0, 5, 95, watermark_s=90, is_caught_up=True)
    assert partition.idle_until(1002) == {}
    partition.send(1, 6, watermark_s=6, is_caught_up=True)
    assert partition.idle_until(1004) == {9: 1}
    assert partition.idle_until(1005) == {0: 2}


def test_a_backlog_keeps_an_archive_open_however_quiet_it_is():
    partition = Partition()
    partition.idle_until(1000)
    partition.send(0, 5, watermark_s=5)
    for partition.wall_s in range(1001, 1020):
        assert partition.send(1, is_caught_up=True) == {}
    assert partition.send(0, watermark_s=10) == {0: 1}


def test_a_late_post_has_its_bucket_handed_over_again_with_all_its_rows():
    partition = Partition(1)
    partition.send(0, 4, 5)
    assert partition.idle_until(20) == {0: 2}
    assert partition.send(0, 6, is_caught_up=True) == {}
    assert partition.idle_until(23) == {0: 3}


def test_a_few_stragglers_do_not_open_a_large_bucket_again(monkeypatch):
    monkeypatch.setattr(buckets, "_SMALL_BUCKET_POSTS", 100)
    partition = Partition(1)
    assert partition.send(0, *[5] * 200, watermark_s=10) == {0: 200}
    assert partition.send(0, 6, watermark_s=10) == {}
    assert (partition.last.missed_posts, partition.last.unrevised) == (1, [0])
    partition.send(0, 6, 7)
    assert partition.idle_until(20) == {0: 203}


def test_closed_buckets_are_dropped_and_then_hold_no_checkpoint_back():
    partition = Partition(1, retention=Retention(posts=3))
    partition.send(0, 5, watermark_s=10)
    partition.send(0, 15, 16, 17)
    assert partition.collector.checkpoint().start == 0
    partition.send(0)
    assert partition.collector.checkpoint().start == 1


def test_a_stuck_clock_cannot_keep_its_bucket_open(monkeypatch):
    monkeypatch.setattr(buckets, "_LONGEST_WAIT_POSTS", 5)
    partition = Partition(1)
    partition.idle_until(1000)
    closings = [partition.send(0, 5, is_caught_up=True) for _ in range(6)]
    assert closings == [{}] * 5 + [{0: 6}]


def test_rows_sent_again_count_once_and_an_old_mark_is_ignored():
    partition = Partition(1)
    partition.send(0, 1, 2, 3)
    partition.through = [1]
    assert partition.idle_until(1000) == {}
    assert partition.send(0, 2, 3, 4, watermark_s=10) == {0: 4}


def test_a_bucket_past_the_limit_keeps_no_rows():
    assert Partition(1, most_posts=2).send(0, 1, 2, 3, 11, watermark_s=20) == {0: None, 1: 1}


@pytest.mark.parametrize("stray_ms", [1, NOW_MS - 86_400_000, NOW_MS + HOUR_MS, 2**62])
def test_a_stray_timestamp_moves_no_clock(stray_ms):
    clock, usual_ms = SourceClock(), NOW_MS - 10 * 86_400_000
    clock.observe(screen_times(np.array([usual_ms] * 100 + [stray_ms] * 10), NOW_MS, Timing()), 0)
    assert clock.time_ms == usual_ms


def test_a_clock_that_runs_ahead_gives_the_present_and_an_implausible_one_no_date():
    claimed = np.array([-5, 0, NOW_MS + 24 * HOUR_MS, NOW_MS + 2 * HOUR_MS, NOW_MS - 1])
    screened = screen_times(claimed, NOW_MS, Timing())
    assert (Timing().epoch_of(screened[:3]) == UNDATED).all()
    assert screened[3:].tolist() == [NOW_MS, NOW_MS - 1]


def test_a_source_waits_for_a_backlog_or_a_silent_bucketer_once_it_is_far_ahead():
    clock = SourceClock()
    clock.observe(np.full(100_000, NOW_MS), now_s=50)
    assert not clock.must_wait([0], [0])
    clock.observe(np.full(100_000, NOW_MS), now_s=60)
    assert clock.must_wait([NOW_MS - 1], []) and clock.must_wait([], [40])
    assert not clock.must_wait([NOW_MS], [55]) and not clock.must_wait([], [])
