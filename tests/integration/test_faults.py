"""The short form of benchmarks/faults.py."""

from dataclasses import replace

import pytest

from hometown.demo.servers import PrivateRedis
from hometown.demo.service import Service
from hometown.settings import Settings
from tests.support.chaos import Chaos, everything_in
from tests.support.cluster import redis_cluster
from tests.support.deployment import (
    QUICK_GROUPS,
    assert_redis_equals_infer,
    send_posts,
    settle,
    wait_for,
)
from tests.support.proxy import LossyProxy


@pytest.fixture(scope="module")
def undisturbed(broker, model_path, posts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with PrivateRedis(folder) as redis:
        settings = Settings(broker.address, QUICK_GROUPS, redis.url, topic="undisturbed", idle_s=1)
        send_posts(settings, posts)
        with Service(model_path, settings, folder) as service:
            settle(settings, service)
        return everything_in(redis.url)


def test_faults_change_nothing(
    apache_only, undisturbed, broker, redis, settings, model_path, posts, tmp_path
):
    faults = ["kill bucketer", "lose_reply", "kill olim", "restart_redis", "add_partitions"]
    faults += ["kill elim", "fill_redis", "roll_model", "freeze olim", "late_archive"]
    faults += ["restart_broker", "restore_backup", "flush_scripts", "fail_over", "roll olim"]
    with LossyProxy(redis.port) as proxy:
        held = Chaos(model_path, settings, tmp_path, broker, [redis], proxy).run(posts, faults)
    assert proxy.lost_replies == 1
    assert held == undisturbed


def test_faults_change_nothing_on_a_cluster(
    apache_only, undisturbed, broker, settings, model_path, posts, tmp_path
):
    with redis_cluster(tmp_path, "--appendonly", "yes") as nodes:
        settings = replace(settings, redis=nodes[0].url)
        faults = ["kill olim", "fill_redis", "restart_redis", "freeze bucketer", "restore_backup"]
        assert (
            Chaos(model_path, settings, tmp_path, broker, nodes).run(posts, faults) == undisturbed
        )


def test_a_lost_reply_counts_twice_without_the_replay_guard(
    apache_only, undisturbed, broker, redis, settings, model_path, posts, tmp_path
):
    with LossyProxy(redis.port) as proxy:
        chaos = Chaos(model_path, settings, tmp_path, broker, [redis], proxy, guarded=False)
        assert chaos.run(posts, ["lose_reply"] * 2)[0] != undisturbed[0]


@pytest.mark.slow
def test_work_resumes_unaided_when_redis_comes_back(service, settings, redis, model, posts):
    with service:
        settle(settings, service)
        redis.kill()
        send_posts(settings, posts)
        wait_for(lambda: "shards is waiting on redis" in service.get("/readyz")[1])
        assert service.get("/readyz")[0] == 503
        assert service.get("/healthz")[0] == 200
        redis.start()
        settle(settings, service)
        assert_redis_equals_infer(settings, model, posts)
