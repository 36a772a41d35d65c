"""Guarantee 2: every message is applied, skipped or dead-lettered, and harms no other."""

import json
import random
import struct
import threading
from base64 import b64encode
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from polars.testing import assert_frame_equal

import hometown
from hometown.adapters.kafka_backlog import read_backlog
from hometown.api.frames import handed_back
from hometown.demo.servers import free_port
from hometown.demo.service import Service
from hometown.inputs.messages import encode_posts
from hometown.synthetic.world import START_MS
from tests.support.deployment import inferred, run_command, send_values, settle, wait_for

STRANGER = "stranger-with-a-long-id"


def mutate(value, die):
    at = die.randrange(len(value))
    return die.choice(
        [
            value[:at],
            value[at:],
            value[:at] + die.randbytes(die.randint(1, 6)) + value[at + 1 :],
            value[:at] + bytes([value[at] ^ 1 << die.randrange(8)]) + value[at + 1 :],
            value[:at] + b"\xff" * 9 + value[at:],
            value[:at] + value[die.randrange(len(value)) :],
            die.choice([None, b"", b"null", b"[" * 500, b"\x00\x00\x00\x00\x07" + value]),
        ]
    )


def dead_letters(settings):
    return [letter for batch in read_backlog(settings, settings.dead_topic) for letter in batch]


@pytest.mark.slow
def test_mutated_messages_harm_no_one(request, service, settings, model, posts):
    # The embedded broker would drop the oldest of so many.
    count = 100_000 if request.config.getoption("--broker") == "apache" else 15_000
    die = random.Random(0)
    victims = posts.with_columns(user_id=pl.lit(STRANGER), latitude=None, longitude=None)
    victims = victims.with_columns(text=pl.lit("qqq zzz"), profile_location=None).cast(posts.schema)
    originals = [encode_posts(victims, encoding) for encoding in ("json", "avro")]
    values = [(i, value) for i, value in enumerate(encode_posts(posts, "json"))]
    for i in (die.randrange(len(posts)) for _ in range(count)):
        values.append((i, mutate(die.choice(originals)[i], die)))
    send_values(settings, [value for _, value in sorted(values, key=lambda pair: pair[0])])

    with service:
        settle(settings, service)
        assert service.metric("hometown_posts_total") == len(values)
        dead = service.metric("hometown_posts_total", outcome="dead")
    assert len(dead_letters(settings)) == dead > count / 2
    expected = inferred(model, posts).answers
    assert_frame_equal(
        hometown.locate(expected["user_id"], redis=settings.redis),
        handed_back(expected),
        check_exact=True,
    )


@pytest.mark.slow
def test_each_limit_is_a_counted_refusal(service, settings):
    def post(**fields):
        return json.dumps({"user_id": "ann", "timestamp": START_MS, "text": "hi"} | fields)

    refused = [
        post(text="x" * 900_000),
        post(user_id="a" * 257),
        post(text=" ".join(f"w{i}" for i in range(2001))),
        post(text=" ".join(f"@u{i}" for i in range(201))),
    ]
    send_values(settings, [*refused, post()])
    with service:
        settle(settings, service)
        assert service.metric("hometown_posts_total", outcome="applied") == 1
        reasons = {
            dict(each.headers())["hometown-reason"].decode() for each in dead_letters(settings)
        }
        assert [service.metric("hometown_posts_total", reason=each) for each in reasons] == [1] * 4


@pytest.mark.slow
def test_dead_letters_return_once_the_registry_is_known(service, settings, model_path, tmp_path):
    fields = {"user_id": "string", "timestamp": "long", "text": "string", "extra": "int"}
    schema = json.dumps(
        {
            "type": "record",
            "name": "Theirs",
            "fields": [{"name": n, "type": t} for n, t in fields.items()],
        }
    )
    serialise = AvroSerializer(SchemaRegistryClient.new_client({"url": "mock://"}), schema)
    post = {"user_id": "ann", "timestamp": START_MS, "text": "hi", "extra": 1}
    value = serialise(post, SerializationContext(settings.topic, MessageField.VALUE))

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.path == f"/schemas/ids/{struct.unpack('>I', value[1:5])[0]}"
            is_allowed = (
                self.headers["Authorization"] == f"Basic {b64encode(b'ann:s3/cret').decode()}"
            )
            self.send_response(401 if not is_allowed else 200 if is_known else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"schema": schema}).encode())

    send_values(settings, [value])
    with service:
        settle(settings, service)
    assert [letter.value() for letter in dead_letters(settings)] == [value]

    where = ["--kafka", settings.kafka, "--topic", settings.topic]
    assert "Published 1 dead" in run_command("publish", "--dead-letters", *where).stdout
    assert "Published 0 dead" in run_command("publish", "--dead-letters", *where).stdout

    port = free_port()
    settings = replace(settings, registry=f"http://ann:s3%2Fcret@127.0.0.1:{port}")
    with Service(model_path, settings, tmp_path) as second:
        wait_for(lambda: "bucketer is waiting on registry" in second.get("/readyz")[1])
        with HTTPServer(("127.0.0.1", port), Registry) as registry:
            threading.Thread(target=registry.serve_forever, daemon=True).start()
            settle(settings, second)
            registry.shutdown()
        assert second.metric("hometown_posts_total", outcome="applied") == 1
        assert second.metric("hometown_posts_total", outcome="dead") == 0
    assert "cret" not in second.log.read_text()


@pytest.mark.slow
def test_the_service_reads_named_columns_and_stops_at_a_wrong_registry(
    apache_only, model_path, settings, tmp_path
):
    theirs = {"sender": {"id": 7}, "timestamp": START_MS, "text": "hi", "lat": 99, "lon": 1}
    send_values(settings, [json.dumps(theirs).encode()])

    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = replace(settings, registry=f"http://127.0.0.1:{server.server_port}")
        service = Service(model_path, settings, tmp_path)
        service.command += ["--column", "user_id=sender.id"]
        with service:
            settle(settings, service)
            assert service.metric("hometown_posts_total", outcome="applied") == 1
            assert service.metric("hometown_ignored_values_total", field="latitude") == 1
            send_values(settings, [b"\0\0\0\0\1\2u\2\0"])
            assert service.process.wait(120) == 2
        server.shutdown()
    assert "is not a schema registry" in service.log.read_text()
    assert dead_letters(settings) == []
