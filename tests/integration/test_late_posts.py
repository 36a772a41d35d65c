"""Guarantee 2: a post counts in full, whenever it comes and whatever its clock says."""

import time

import polars as pl
import pytest

import hometown
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from tests.support.deployment import (
    assert_redis_equals_infer,
    in_order,
    inferred,
    send_posts,
    settle,
    wait_for,
)

HOUR_MS = 3_600_000


@pytest.mark.slow
def test_an_archive_counts_in_full_after_newer_posts_with_a_pause_and_twice(
    service, settings, model, posts
):
    with service:
        for part in (posts[-800:], posts[:560], posts[560:-800]):
            send_posts(settings, part)
            settle(settings, service)
        assert assert_redis_equals_infer(settings, model, posts).events
        send_posts(settings, posts)
        settle(settings, service)
        assert_redis_equals_infer(settings, model, posts)
        assert service.metric("hometown_posts_total", outcome="applied") == len(posts)
        assert service.metric("hometown_posts_total", reason="repeat") == len(posts)
        assert service.metric("hometown_late_posts_total") == 0


@pytest.mark.slow
def test_a_clock_that_runs_ahead_loses_nothing_and_is_reported(service, settings, model, posts):
    now_ms = time.time_ns() // 1_000_000
    live = posts[:2000].with_columns(user_id="new " + pl.col("user_id"), time_ms=now_ms)
    with service:
        send_posts(settings, live.with_columns(pl.col("time_ms") + 2 * HOUR_MS))
        wait_for(lambda: service.metric("hometown_posts_total", outcome="applied") == len(live))
        assert service.metric("hometown_misdated_posts_total", clock="ahead") == len(live)
        assert "time zones" in service.log.read_text()
        held = hometown.locate(hometown.infer(model, live)["user_id"], redis=settings.redis)
        assert held["place"].count() == len(held) > 500
        assert held["updated_at"].max().timestamp() <= time.time()

        # Live windows stay open, and hold no archive's events back.
        send_posts(settings, posts)
        expected, stream = (
            in_order(inferred(model, posts).events),
            EventStream(Redis(settings.redis)),
        )
        wait_for(lambda: in_order(stream.latest())[: len(expected)] == expected)
        assert service.metric("hometown_watermark_delay_seconds", stage="bucketer") > 0
