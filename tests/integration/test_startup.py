"""A run that cannot be right does not start, and says why."""

from dataclasses import replace

import msgspec
import pytest

import hometown
from hometown.demo.servers import free_port
from hometown.demo.service import Service
from hometown.errors import SettingsError, StateError, UnreachableError
from tests.support.cluster import client_of
from tests.support.deployment import send_posts, settle


@pytest.fixture
def refusal(model_path, settings, tmp_path):
    def start(error, role="olim", model=model_path, **changes):
        with Service(model, replace(settings, **changes), tmp_path, role) as service:
            assert service.process.wait(60) == error.exit_code
        assert "Traceback" not in service.log.read_text()
        return service.log.read_text()

    return start


def test_an_unreachable_redis_is_named_without_its_password(refusal):
    log = refusal(UnreachableError, redis=f"redis://ann:hunter2@127.0.0.1:{free_port()}")
    assert "Redis at redis://127.0.0.1" in log and "HOMETOWN_REDIS" in log
    assert "hunter2" not in log


@pytest.mark.slow
def test_an_unreachable_kafka_is_named(refusal):
    assert "HOMETOWN_KAFKA" in refusal(UnreachableError, kafka=f"127.0.0.1:{free_port()}")


def test_an_unknown_kafka_property_is_named(refusal):
    assert "no.such" in refusal(SettingsError, kafka_properties={"no.such": "1"})


def test_a_redis_that_evicts_is_refused(refusal, redis):
    client_of(redis).config_set("maxmemory", "1gb", "maxmemory-policy", "volatile-lru")
    assert "noeviction" in refusal(StateError)


@pytest.mark.slow
def test_state_that_does_not_fit_is_refused(
    refusal, service, settings, redis, model, posts, tmp_path
):
    send_posts(settings, posts[:500])
    with service:
        settle(settings, service)

    assert "Leave --shards out" in refusal(StateError, shards=7)

    timing = msgspec.structs.replace(model.parameters.timing, window_s=300)
    parameters = msgspec.structs.replace(model.parameters, timing=timing)
    hometown.save_model(replace(model, parameters=parameters), tmp_path / "other")
    assert "window_s was 600, now 300" in refusal(StateError, model=tmp_path / "other")

    client_of(redis).flushall()
    assert "has been emptied" in refusal(StateError)

    afresh = replace(settings, group="again")
    with Service(service.command[-1], afresh, tmp_path) as again:
        settle(afresh, again)
        assert again.metric("hometown_posts_total", outcome="applied") == 500
