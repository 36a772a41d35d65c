"""Logging in to Kafka with tokens from a function that a property names."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AclBinding, AdminClient

from hometown.adapters.kafka_client import make_client
from hometown.demo.service import Service
from hometown.errors import SettingsError
from hometown.settings import Settings
from tests.support import tokens
from tests.support.deployment import assert_redis_equals_infer, send_posts, settle, wait_for
from tests.support.kafka import ApacheKafka


def settings_with(function):
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"}
    named = {"oauth_cb": function, "sasl.oauthbearer.config": "ann"}
    return Settings(kafka="", kafka_properties=login | named)


@pytest.mark.slow
def test_tokens_are_renewed_without_polling_and_after_a_failure(caplog):
    client = make_client(Producer, settings_with("tests.support.tokens:failing_once"))
    wait_for(lambda: len(tokens.calls) >= 3, 60)
    assert tokens.calls[:3] == ["ann"] * 3 and "the token service is away" in caplog.text
    client.close()


@pytest.mark.parametrize("name", ["no_such_module:token", "json:token", "not a name"])
def test_a_wrong_name_is_explained(name):
    with pytest.raises(SettingsError, match="module:function"):
        make_client(Producer, settings_with(name))


def grant_the_documented_acls(address, topic):
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    rows = re.findall(r"\| (topic|group)s? `(.*?)` \| (literal|prefixed) \| (.*) \|", page)
    acls = [
        AclBinding(
            kind,
            name.replace("posts", topic),
            pattern,
            "User:ann",
            "*",
            re.sub("(?<=.)(?=[A-Z])", "_", operation),
            "allow",
        )
        for kind, name, pattern, operations in rows
        for operation in re.findall(r"[A-Z]\w+", operations)
    ]
    admin = AdminClient({"bootstrap.servers": address})
    for granted in admin.create_acls(acls).values():
        granted.result()
    return len(rows)


def test_the_service_logs_in_and_needs_only_the_documented_acls(
    apache_only, settings, model, model_path, posts, tmp_path
):
    with ApacheKafka(tmp_path / "kafka", secure=True) as kafka:
        properties = {k: v for k, v in kafka.client_properties.items() if "sasl" not in k}
        properties = settings_with("tests.support.tokens:unsigned").kafka_properties | properties
        settings = replace(settings, kafka=kafka.address, kafka_properties=properties)
        assert grant_the_documented_acls(kafka.admin_address, settings.topic) == 3
        send_posts(settings, posts[:2000])
        with Service(model_path, settings, tmp_path) as service:
            settle(settings, service)
            assert_redis_equals_infer(settings, model, posts[:2000])
