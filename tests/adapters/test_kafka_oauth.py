"""Logging in to Kafka with tokens from a function that a property names."""

from dataclasses import replace

import pytest
from confluent_kafka import Producer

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


def test_tokens_are_renewed_without_polling_and_after_a_failure(caplog):
    client = make_client(Producer, settings_with("tests.support.tokens:failing_once"))
    wait_for(lambda: len(tokens.calls) >= 3, 60)
    assert tokens.calls[:3] == ["ann"] * 3 and "the token service is away" in caplog.text
    client.close()


@pytest.mark.parametrize("name", ["no_such_module:token", "json:token", "not a name"])
def test_a_wrong_name_is_explained(name):
    with pytest.raises(SettingsError, match="module:function"):
        make_client(Producer, settings_with(name))


def test_the_service_logs_in(apache_only, settings, model, model_path, posts, tmp_path):
    with ApacheKafka(tmp_path / "kafka", secure=True) as kafka:
        properties = {k: v for k, v in kafka.client_properties.items() if "sasl" not in k}
        properties = settings_with("tests.support.tokens:unsigned").kafka_properties | properties
        settings = replace(settings, kafka=kafka.address, kafka_properties=properties)
        send_posts(settings, posts[:2000])
        with Service(model_path, settings, tmp_path) as service:
            settle(settings, service)
            assert_redis_equals_infer(settings, model, posts[:2000])
