"""/healthz fails when a restart could help, and only then."""

import time
from dataclasses import replace
from http.client import HTTPConnection

import pytest
from prometheus_client import CollectorRegistry, Gauge

from hometown.demo.servers import free_port
from hometown.service import endpoint, health
from hometown.service.health import STUCK_AFTER_S, Watchdog
from tests.support.cluster import client_of
from tests.support.deployment import wait_for

LATER_S = STUCK_AFTER_S + 1


@pytest.fixture
def registry():
    return CollectorRegistry()


def waiting(registry, server):
    gauge = Gauge("hometown_waiting", "", ["stage", "on"], registry=registry)
    gauge.labels("shards", server).set(1)


def complaints(watchdog, *times_s):
    for now_s in times_s:
        watchdog.check(now_s)
    return watchdog.complaints


@pytest.mark.parametrize("server", ["redis", "kafka"])
def test_a_long_wait_on_a_working_server_is_stuck(registry, settings, server):
    waiting(registry, server)
    watchdog = Watchdog(registry, settings)
    assert not complaints(watchdog, 0, STUCK_AFTER_S - 1)
    assert f"shards is stuck waiting on {server}" in complaints(watchdog, LATER_S)[0]


def test_the_time_that_a_server_is_down_or_read_only_does_not_count(registry, settings, redis):
    waiting(registry, "redis")
    watchdog = Watchdog(registry, settings)
    client_of(redis).replicaof("127.0.0.1", redis.port)
    assert not complaints(watchdog, 0, LATER_S)
    redis.kill()
    assert not complaints(watchdog, 2 * LATER_S, 3 * LATER_S)
    redis.start()
    assert not complaints(watchdog, 4 * LATER_S)


def test_a_full_redis_is_no_reason_to_restart(registry, settings):
    waiting(registry, "redis_memory")
    assert not complaints(Watchdog(registry, settings), 0, LATER_S)


def test_healthz_fails_while_a_stage_stands_still(registry, settings, tmp_path, monkeypatch):
    def healthz():
        connection = HTTPConnection(address)
        connection.request("GET", "/healthz")
        response = connection.getresponse()
        return response.status, response.read().decode()

    beat = Gauge("hometown_heartbeat_timestamp_seconds", "", ["stage"], registry=registry)
    monkeypatch.setattr(endpoint, "CollectorRegistry", lambda: registry)
    monkeypatch.setattr(health, "STUCK_AFTER_S", 1)
    address = f"127.0.0.1:{free_port()}"
    with endpoint.serving(replace(settings, metrics=address), str(tmp_path), ["shards"]):
        beat.labels("shards").set(time.time() - 60)
        wait_for(lambda: healthz()[0] == 503)
        assert "shards has stood still" in healthz()[1]
        beat.labels("shards").set_function(time.time)
        wait_for(lambda: healthz()[0] == 200)
