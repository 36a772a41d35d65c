"""Guarantee 4: `forget` is permanent, and Redis holds no text."""

import json
from dataclasses import replace

import polars as pl
import pytest

import hometown
from hometown.adapters.forgotten_file import local_list, read_local_list
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_restrictions import FORGOTTEN, RestrictionList
from hometown.core.notices import AccountNotice, Restriction
from hometown.demo.service import Service
from hometown.inputs.messages import encode_notice, encode_posts
from hometown.service.publishing import open_topic, publish_notices
from tests.support.cluster import client_of
from tests.support.deployment import (
    inferred,
    run_command,
    send_posts,
    send_values,
    settle,
    wait_for,
)


@pytest.mark.slow
def test_forgotten_users_stay_out(
    service, settings, redis, world, archive, model, posts, state_home, tmp_path
):
    busiest = posts["user_id"].value_counts(sort=True)["user_id"]
    labelled = busiest.filter(busiest.is_in(world.labels["user_id"].implode()))[0]
    unlabelled, deleted = busiest.filter(~busiest.is_in(world.labels["user_id"].implode()))[:2]
    users, client = [labelled, unlabelled, deleted], client_of(redis)

    def present():
        return [user for user in users if client.exists(f"hometown:user:{user}")]

    send_posts(settings, posts[:6000])
    with service:
        settle(settings, service)
        assert present() == users
        assert run_command("forget", labelled, unlabelled, "--redis", redis.url).returncode == 0
        assert present() == [deleted]
        send_values(settings, [json.dumps({"user_delete": {"id_str": deleted}})])
        send_posts(settings, posts[6000:])
        settle(settings, service)
        assert present() == []
        assert service.metric("hometown_posts_total") == len(posts) + 1

    # A replay of every shard's whole log, under a new model that still names them.
    client.delete("hometown:checkpoints")
    hometown.save_model(replace(model, version="0" * len(model.version)), tmp_path / "next")
    with Service(tmp_path / "next", settings, tmp_path) as replaying:
        settle(settings, replaying)
    assert present() == []
    assert client.ttl(FORGOTTEN) == -1

    exported = tmp_path / "forgotten.txt"
    run_command("forget", "--export", exported, "--redis", redis.url)
    assert len(exported.read_text().splitlines()) == 4 and "user1" not in exported.read_text()
    assert not hometown.infer(model, posts)["user_id"].is_in(users).any()
    refitted = hometown.fit(labels=world.labels, posts=archive, edges=pl.concat(world.edges()))
    assert not refitted.named_user_ids.is_in(users).any()

    stored = b"".join(b"".join(client.hvals(key)) for key in client.scan_iter("hometown:user:*"))
    assert not any(text.encode() in stored for text in posts["text"][:300] if len(text) > 30)


@pytest.mark.slow
def test_a_restored_backup_brings_nobody_back(state_home, service, settings, redis, posts):
    forgotten, deleted, later = users = posts["user_id"].unique(maintain_order=True)[:3].to_list()
    client = client_of(redis)

    def restore():
        for key, value in backup.items():
            client.restore(key, 0, value, replace=True)
        client.delete(*set(client.keys()) - set(backup))
        assert client.exists(*(f"hometown:user:{user}" for user in users)) == 3

    send_posts(settings, posts[:500])
    with service:
        settle(settings, service)
        backup = {key: client.dump(key) for key in client.scan_iter()}
        send_values(settings, [json.dumps({"user_delete": {"id_str": deleted}})])
        settle(settings, service)
        wait_for(lambda: len(read_local_list()) == 1)
        assert not run_command("forget", forgotten, "--redis", redis.url).stderr
    where = ["--redis", redis.url, "--kafka", settings.kafka, "--topic", settings.topic]
    assert run_command("forget", later, *where).returncode == 0

    restore()
    local_list().unlink()
    with service:
        wait_for(lambda: not client.exists(*(f"hometown:user:{user}" for user in users)))
        wait_for(lambda: len(read_local_list()) == 3)


@pytest.mark.slow
def test_platforms_restrictions_hold_while_they_last(service, settings, model, posts, tmp_path):
    posts = posts[:3000]
    tagged = posts.filter(pl.col("latitude").is_not_null())["user_id"]
    answers = inferred(model, posts).answers.filter(pl.col("source").str.contains("geotags"))
    scrubbed, hidden = answers.filter(pl.col("user_id").is_in(tagged.implode()))["user_id"][:2]
    notices = [
        AccountNotice(scrubbed, Restriction.GEOTAGS_SCRUBBED),
        AccountNotice(hidden, Restriction.PROTECTED),
    ]

    def check(answers):
        sources = dict(answers.select("user_id", "source").iter_rows())
        assert "geotags" not in sources[scrubbed] and hidden not in sources

    send_posts(settings, posts)
    with service:
        settle(settings, service)
        publish_notices(open_topic(settings), settings.topic, notices)
        send_posts(settings, posts.with_columns(pl.col("time_ms") + 86_400_000))
        settle(settings, service)
        check(hometown.locate(redis=settings.redis))

        publish_notices(open_topic(settings), settings.topic, [notices[1]._replace(is_on=False)])
        send_posts(settings, posts)
        settle(settings, service)
        assert hometown.locate([hidden], redis=settings.redis)["place"].item()

    lines = [*encode_posts(posts, "json"), *map(encode_notice, notices)]
    (tmp_path / "posts.jsonl").write_bytes(b"\n".join(lines))
    check(hometown.infer(model, tmp_path / "posts.jsonl"))


def test_an_imported_list_erases_its_users(redis, state_home, tmp_path):
    client, exported = client_of(redis), tmp_path / "forgotten.txt"
    run_command("forget", "a{*}\nb", "--export", exported, "--redis", redis.url)
    client.flushall()
    for user in ("a{*}\nb", "a"):
        client.hset(f"hometown:user:{user}", "location", "{}")

    assert "erased 1" in run_command("forget", "--import", exported, "--redis", redis.url).stdout
    assert client.keys("hometown:user:*") == [b"hometown:user:a"]


def test_a_worker_restores_what_redis_lost_of_the_list(redis):
    client, listed = client_of(redis), RestrictionList(Redis(redis.url))
    run_command("forget", "ann", "bob", "--redis", redis.url)
    listed.refresh()
    client.zpopmax(FORGOTTEN)
    client.hset("hometown:user:bob", "location", "{}")
    run_command("forget", "cy", "--redis", redis.url)

    assert len(listed.refresh().entries) == client.zcard(FORGOTTEN) == 3
    assert not client.exists("hometown:user:bob")
