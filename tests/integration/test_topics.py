"""The posts topic may grow, lose its offsets or be created anew, and no post goes unnoticed."""

from dataclasses import replace

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

from hometown.demo.service import Service
from hometown.errors import StateError
from tests.support.deployment import assert_redis_equals_infer, send_posts, settle, wait_for


@pytest.fixture
def admin(apache_only, settings):
    return AdminClient({"bootstrap.servers": settings.kafka})


def done(futures):
    return [future.result() for future in futures.values()]


def create_anew(admin, topic, partitions):
    done(admin.delete_topics([topic]))
    wait_for(lambda: not admin.create_topics([NewTopic(topic, partitions)])[topic].exception())


def test_a_topic_that_is_created_anew_or_grows_is_read(admin, service, settings, model, posts):
    send_posts(settings, posts[:6000])
    with service:
        settle(settings, service)
    create_anew(admin, settings.topic, 2)
    send_posts(settings, posts[6000:7000])
    with service:
        settle(settings, service)
        create_anew(admin, settings.topic, 3)
        send_posts(settings, posts[7000:10_000])
        settle(settings, service)
        done(admin.create_partitions([NewPartitions(settings.topic, 7)]))
        wait_for(
            lambda: len(admin.list_topics(settings.topic).topics[settings.topic].partitions) == 7
        )
        send_posts(settings, posts[10_000:])
        settle(settings, service, timeout_s=60)
        assert_redis_equals_infer(settings, model, posts)
    assert "created anew" in service.log.read_text()

    for topic in (settings.dead_topic, settings.inner_topic("inbox"), settings.forgotten_topic):
        (config,) = done(admin.describe_configs([ConfigResource("topic", topic)]))
        assert config["segment.ms"].value == "3600000"
    assert config["cleanup.policy"].value == "compact"


def test_posts_lost_to_retention_stop_the_run_though_the_offsets_expired_too(
    admin, service, settings, model_path, posts, tmp_path
):
    send_posts(settings, posts[:500])
    with service:
        settle(settings, service)
    send_posts(settings, posts[500:1000])
    done(admin.delete_records([TopicPartition(settings.topic, 0, -1)]))
    done(admin.delete_consumer_groups([settings.consumer_group("bucketer")]))

    with Service(model_path, settings, tmp_path, "bucketer") as refusing:
        assert refusing.process.wait(60) == StateError.exit_code
    assert "--skip-lost" in refusing.log.read_text()
    with Service(model_path, replace(settings, skip_lost=True), tmp_path) as going_on:
        settle(settings, going_on)
        assert 0 < going_on.metric("hometown_posts_total") < 500

    create_anew(admin, settings.inner_topic("windows"), 4)
    with Service(model_path, settings, tmp_path, "elim") as refusing:
        assert refusing.process.wait(60) == StateError.exit_code
    assert "inner topic was deleted" in refusing.log.read_text()
