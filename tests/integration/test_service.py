"""Posts in through Kafka; answers, events and metrics out."""

import json
import signal
import subprocess
import time
from dataclasses import replace

import polars as pl
import pytest
from redis import Redis

from hometown.demo.service import Service
from hometown.service.publishing import open_topic
from hometown.synthetic.world import START_MS
from tests.support.deployment import (
    assert_redis_equals_infer,
    run_command,
    send_posts,
    settle,
    wait_for,
)


def test_redis_ends_with_the_answers_of_infer(service, settings, redis, model, model_path, posts):
    half = len(posts) // 2
    send_posts(settings, posts[:half], "json")
    send_posts(settings, posts[half:], "avro")
    with service:
        settle(settings, service)
        expected = assert_redis_equals_infer(settings, model, posts)
        assert service.metric("hometown_posts_total", outcome="applied") == len(posts)
        assert service.metric("hometown_late_posts_total") == 0
        assert service.metric("hometown_events_total") >= len(expected.events) > 0
        assert service.metric("hometown_model_info", version=model.version) == 1
        assert wait_for(lambda: service.metric("hometown_audited_users", state="right"))
        scraped = service.get("/metrics")[1]

        assert service.stop() == 0

    assert "user1" not in scraped + service.log.read_text()
    assert all(json.loads(line)["level"] for line in service.log.read_text().splitlines())

    answer = expected.answers.filter(pl.col("source").str.contains("words")).row(0, named=True)
    key, client = f"hometown:user:{answer['user_id']}", Redis(port=redis.port, host="127.0.0.1")
    assert json.loads(client.hget(key, "location")) == answer
    assert 89 * 86_400 < client.ttl(key) <= 90 * 86_400

    where = ["--redis", settings.redis]
    located = run_command("locate", answer["user_id"], "nobody", *where).stdout.splitlines()
    assert json.loads(located[0]) == answer
    assert json.loads(located[1]) == dict.fromkeys(answer) | {"user_id": "nobody"}
    explained = run_command("locate", answer["user_id"], "--explain", "--model", model_path, *where)
    assert answer["place"] in json.dumps(
        json.loads(explained.stdout)["explanation"], ensure_ascii=False
    )
    assert expected.events[0]["place"] in run_command("events", *where).stdout
    page = service.log.with_name("map.html")
    assert run_command("map", "--out", page, *where).returncode == 0
    assert expected.events[0]["place"] in page.read_text()


@pytest.mark.slow
def test_named_users_are_served_before_any_post_and_an_archive_wakes_an_idle_service(
    service, settings, model, posts
):
    with service:
        settle(settings, service)
        assert len(assert_redis_equals_infer(settings, model, None).answers) > 1000
        send_posts(settings, posts)
        settle(settings, service)
        assert service.metric("hometown_late_posts_total") == 0
        assert_redis_equals_infer(settings, model, posts)


@pytest.mark.slow
def test_roles_end_when_their_supervisor_is_killed(service):
    def members():
        listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True)
        states = (line.split() for line in listing.stdout.splitlines())
        return [s for group, s in states if int(group) == service.process.pid and s[0] != "Z"]

    with service:
        service.wait_until_ready()
        assert len(members()) >= 4
        service.process.send_signal(signal.SIGKILL)
        wait_for(lambda: not members())


def test_the_others_wait_while_a_bucketer_is_down(apache_only, settings, model_path, tmp_path):
    settings = replace(settings, kafka_properties={"heartbeat.interval.ms": "300"})
    copies = up, down = [Service(model_path, settings, tmp_path, "bucketer") for _ in range(2)]

    def words_read(copy):
        return copy.metric("hometown_words_total")

    with up, down:
        wait_for(lambda: [copy.metric("hometown_partitions") for copy in copies] == [2, 2])
        down.send(signal.SIGSTOP)
        try:
            time.sleep(7)  # Until its silence is noticed, and well within its Kafka session.
            outlet, count = open_topic(settings), 400_000
            post = f'{{"user_id":"u","timestamp":{START_MS},"text":"hi"}}'
            for i in range(4 * count):
                outlet.send(settings.topic, post, partition=i % 4)
            outlet.flush()
            wait_for(lambda: words_read(up) > 300_000)
            time.sleep(3)
            assert words_read(up) < 1.9 * count
        finally:
            down.send(signal.SIGCONT)
        wait_for(lambda: sum(map(words_read, copies)) >= 4 * count)


def test_a_partition_far_ahead_waits_and_loses_nothing(apache_only, service, settings):
    outlet, count = open_topic(settings), 400_000
    for partition, step_ms in enumerate([1, 1000]):
        for i in range(count):
            post = f'{{"user_id":"u{i % 100}","timestamp":{START_MS + i * step_ms},"text":"hi"}}'
            outlet.send(settings.topic, post, partition=partition)
    outlet.flush()
    with service:
        settle(settings, service)
        assert service.metric("hometown_posts_total", outcome="applied") == 2 * count
        assert service.metric("hometown_late_posts_total") == 0
