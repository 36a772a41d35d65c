"""Redis follows the running model and settings by itself."""

import shutil
from dataclasses import replace

import msgspec
import polars as pl
import pytest

import hometown
from hometown.api.reading import stored_answers
from hometown.demo.service import Service
from tests.support.cluster import client_of
from tests.support.deployment import (
    assert_redis_equals_infer,
    inferred,
    send_posts,
    settle,
    wait_for,
)


@pytest.fixture(scope="module")
def refitted(world, archive, model, posts):
    """On the streamed posts too, with other regions, half of the labels and no edges."""
    parameters = msgspec.structs.replace(model.parameters, regions=len(model.region_towns) // 2)
    both = pl.concat([archive, posts]).with_columns(latitude=None, longitude=None)
    both = both.with_columns(profile_location=None).cast(posts.schema)
    return hometown.fit(labels=world.labels[::2], posts=both, parameters=parameters)


@pytest.mark.slow
def test_a_running_service_takes_up_a_new_model_and_goes_back(
    settings, redis, world, model, model_path, refitted, posts, tmp_path
):
    def wait_for_answers_by(model):
        wait_for(lambda: set(stored_answers(settings.redis)["model"]) == {model.version})
        settle(settings, service)
        return stored_answers(settings.redis)

    folder, client = shutil.copytree(model_path, tmp_path / "model"), client_of(redis)
    posts = posts[:6000]
    send_posts(settings, posts)
    silent = set(world.labels["user_id"]) - set(posts["user_id"])
    with Service(folder, settings, tmp_path) as service:
        settle(settings, service)
        client.expire(key := f"hometown:user:{posts['user_id'][0]}", 5000)
        (folder / "model.json").write_text("{")
        wait_for(lambda: "stays in use" in service.log.read_text())

        shutil.rmtree(folder)
        hometown.save_model(refitted, folder)
        held = wait_for_answers_by(refitted)
        assert set(held.filter(source="label")["user_id"]) == set(world.labels[::2]["user_id"])
        both = held.join(inferred(refitted, posts).answers, "user_id")
        assert ((both["latitude"] - both["latitude_right"]).abs() < 1).mean() > 0.9
        assert client.ttl(key) <= 5000

        hometown.save_model(model, folder)
        both = wait_for_answers_by(model).join(inferred(model, posts).answers, "user_id")
        assert ((both["latitude"] - both["latitude_right"]).abs() < 1).mean() > 0.9
        assert silent <= set(both.filter(source="label")["user_id"])


@pytest.mark.slow
def test_a_restart_applies_min_confidence_and_restores_expired_labels(
    service, settings, redis, world, model, model_path, posts, tmp_path
):
    posts = posts[:1500]
    send_posts(settings, posts)
    with service:
        settle(settings, service)
    least = (
        stored_answers(settings.redis).filter(pl.col("source") != "label")["confidence"].median()
    )
    silent = next(iter(set(world.labels["user_id"]) - set(posts["user_id"])))
    client_of(redis).delete(f"hometown:user:{silent}")

    expected = inferred(model, posts, least).answers
    with Service(model_path, replace(settings, min_confidence=least), tmp_path):
        wait_for(lambda: stored_answers(settings.redis).equals(expected))
    with service:
        wait_for(lambda: len(stored_answers(settings.redis)) > len(expected))
        settle(settings, service)
        assert_redis_equals_infer(settings, model, posts)
