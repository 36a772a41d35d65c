"""Passwords and TLS for every server, and no secret in any output."""

from dataclasses import replace

import pytest

from hometown.adapters.redis_client import REQUIRED_ACL
from hometown.demo.servers import PrivateRedis, free_port
from hometown.demo.service import Service
from tests.support.certificates import make_certificate
from tests.support.deployment import assert_redis_equals_infer, run_command, send_posts, settle
from tests.support.kafka import ApacheKafka

PASSWORD = "correct-horse-battery"


@pytest.fixture
def secure_redis_url(tmp_path):
    certificate, key = make_certificate(tmp_path / "redis")
    port = free_port()
    tls = f"--tls-port {port} --tls-cert-file {certificate} --tls-key-file {key}"
    tls += " --tls-auth-clients no"
    users = f"--user default off --user hometown on >{PASSWORD} {REQUIRED_ACL}"
    with PrivateRedis(tmp_path / "redis", *tls.split(), *users.split()):
        yield f"rediss://hometown:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={certificate}"


@pytest.mark.slow
def test_redis_with_tls_and_the_documented_acl(
    secure_redis_url, settings, model, model_path, posts, tmp_path
):
    settings = replace(settings, redis=secure_redis_url)
    send_posts(settings, posts)
    with Service(model_path, settings, tmp_path) as service:
        settle(settings, service)
        assert_redis_equals_infer(settings, model, posts)
        assert PASSWORD not in service.get("/metrics")[1] + service.log.read_text()
    assert run_command("forget", "user1", "--redis", secure_redis_url).returncode == 0

    refused = run_command("locate", "user1", "--redis", secure_redis_url.replace("horse", "mule"))
    assert refused.returncode == 2 and "refused the user name or password" in refused.stderr
    assert "mule" not in refused.stderr


def test_kafka_with_sasl_and_tls(apache_only, settings, model, model_path, posts, tmp_path):
    with ApacheKafka(tmp_path / "kafka", secure=True) as kafka:
        settings = replace(settings, kafka=kafka.address, kafka_properties=kafka.client_properties)
        send_posts(settings, posts[:2000])
        with Service(model_path, settings, tmp_path) as service:
            settle(settings, service)
            assert_redis_equals_infer(settings, model, posts[:2000])
            said = service.get("/metrics")[1] + service.log.read_text()
        assert kafka.client_properties["sasl.password"] not in said

        wrong = replace(
            settings, kafka_properties=kafka.client_properties | {"sasl.password": PASSWORD}
        )
        with Service(model_path, wrong, tmp_path, "elim") as refused:
            assert refused.process.wait(60) != 0
        assert "Authentication failed" in refused.log.read_text()
        assert PASSWORD not in refused.log.read_text()
