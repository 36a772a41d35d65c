"""Release 0.1.0 fits a model and streams half of the posts, and this one takes over."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

import hometown
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_state import ServiceState
from hometown.adapters.redis_users import UserStore
from hometown.core.evidence import OFFERED
from hometown.core.rows import tokenise
from hometown.demo.servers import PrivateRedis
from hometown.demo.service import Service
from hometown.inputs.messages import encode_posts
from hometown.records.codec import Stored
from hometown.records.layout import RecordLayout
from tests.support.cluster import client_of
from tests.support.deployment import run_command, send_posts, settle, wait_for
from tests.support.simulation import Simulation

RELEASE = "18f499a"
ROOT = Path(__file__).parents[2]


@pytest.fixture
def old_release(apache_only):
    """The environment that runs it. It is kept between runs, with its compiled kernels."""
    folder = ROOT / ".tools" / RELEASE
    if not folder.exists():
        tree = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
        if tree.returncode:
            pytest.skip("this clone lacks the history that holds the release")
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x"], input=tree.stdout, cwd=folder, check=True)
    return {"PYTHONPATH": str(folder / "services")}


def evidence_in(url, model):
    redis = Redis(url)
    store = UserStore(redis)
    user_ids = sorted(each for page in store.every_user_id() for each in page)
    held = {u: blob for u, blob in zip(user_ids, store.records(user_ids), strict=True) if blob}
    stored = Stored(list(held.values()))
    records = stored.open(RecordLayout.of(model), ServiceState(redis).record_layout)
    posted = (records.newest_ms > 0).nonzero()[0]
    evidence = records.faded(model.parameters.timing, posted)
    return {list(held)[i]: each for i, each in zip(posted, evidence, strict=True)}


def test_no_user_loses_evidence(old_release, settings, redis, world, archive, posts, tmp_path):
    (tmp_path / "archive.jsonl").write_bytes(b"\n".join(encode_posts(archive, "json")))
    world.labels.write_csv(tmp_path / "labels.csv")
    files = "--posts", "archive.jsonl", "--labels", "labels.csv", "--out", "model"
    as_old = {"env": os.environ | old_release, "cwd": tmp_path}
    subprocess.run([sys.executable, "-m", "hometown", "fit", *files], check=True, **as_old)
    forgotten, half = posts["user_id"][0], 5700
    run_command("forget", forgotten, "--redis", redis.url, **as_old)

    # It stops in the middle of a window and of a period.
    old = Service(tmp_path / "model", replace(settings, idle_s=3600), tmp_path)
    old.command[:0] = ["env", *(f"{name}={value}" for name, value in old_release.items())]
    with old:
        old.wait_until_ready()
        send_posts(settings, posts[:half])
        wait_for(lambda: old.metric("hometown_posts_total") == half, timeout_s=300)
        wait_for(
            lambda: old.metric("hometown_events_total") and old.metric("hometown_tl_words_total")
        )
        time.sleep(2)
        assert old.metric("hometown_open_buckets", stage="shards")
    client = client_of(redis)
    assert client.hget(f"hometown:user:{posts['user_id'][1]}", "b")[0] == 1
    events_before = EventStream(Redis(redis.url)).latest()

    model = hometown.load_model(tmp_path / "model")
    with Service(tmp_path / "model", settings, tmp_path) as new:
        send_posts(settings, posts[half:])
        settle(settings, new)
        held = evidence_in(redis.url, model)
        send_posts(settings, posts[:4000])
        settle(settings, new)
    assert all((held[user] == each).all() for user, each in evidence_in(redis.url, model).items())

    with PrivateRedis(tmp_path / "model") as other:
        kept = posts.filter(pl.col("user_id") != forgotten)
        Simulation(model, other.url, 0, fault_rate=0).run(tokenise(kept, model.gazetteer))
        expected = evidence_in(other.url, model)
        expected_events = EventStream(Redis(other.url)).latest()
    assert held.keys() == expected.keys()
    # The two releases find events by different clustering, and TL-words with different limits.
    for channel in map(model.channel_names.index, ("sl_words", "mentions", "geotags")):
        assert all((held[user][channel] == expected[user][channel]).all() for user in held)
    for channel in map(model.channel_names.index, ("tl_words", "events")):
        counts = [sum(b[channel, OFFERED] for b in each.values()) for each in (held, expected)]
        assert counts[0] == pytest.approx(counts[1], rel=0.1) and counts[0]
    events = EventStream(Redis(redis.url)).latest()
    assert events[: len(events_before)] == events_before and len(events) == len(expected_events)

    admin = AdminClient({"bootstrap.servers": settings.kafka})
    (config,) = admin.describe_configs([ConfigResource("topic", settings.dead_topic)]).values()
    assert config.result()["segment.ms"].value == "3600000"
