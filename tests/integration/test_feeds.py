"""The topics for pipelines, as a stock consumer reads them."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from hometown.core.answer import ANSWER_FIELDS
from hometown.demo.service import Service
from hometown.service.publishing import open_topic
from tests.support.cluster import client_of
from tests.support.deployment import (
    feed_equals_redis,
    read_feed,
    run_command,
    send_posts,
    settle,
    wait_for,
)


@pytest.fixture
def registry():
    """The two calls of a schema registry that a writer and a reader need."""
    schemas = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            schemas.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self._reply(200, {"id": len(schemas), **schemas[-1]})

        def do_GET(self):
            if self.path.startswith("/schemas/ids/"):
                self._reply(200, schemas[int(self.path.partition("?")[0].split("/")[-1]) - 1])
            else:
                self._reply(404, {"error_code": 404, "message": "Not found"})

        def _reply(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["answers", "located"])
def test_the_schemas_have_every_field_of_an_answer(name):
    schema = json.loads((files("hometown") / "schemas" / f"{name}.avsc").read_text())
    assert {field["name"] for field in schema["fields"]} >= set(ANSWER_FIELDS)


@pytest.mark.parametrize("encoding", ["json", "avro"])
@pytest.mark.slow
def test_the_feeds_follow_redis(settings, redis, model_path, posts, registry, encoding, tmp_path):
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": registry}))

    def decode(message):
        if encoding == "json":
            return json.loads(message.value())
        record = deserialize(
            message.value(), SerializationContext(message.topic(), MessageField.VALUE)
        )
        return {k: v for k, v in record.items() if k in ANSWER_FIELDS or v is not None}

    posts = posts[:600].with_columns(user_id="new " + posts["user_id"][:600])
    feeds = {"answers_topic": True, "located_topic": True, "feed_encoding": encoding}
    settings = replace(settings, registry=registry, **feeds)
    with Service(model_path, settings, tmp_path) as service:
        send_posts(settings, posts)
        settle(settings, service)
        wait_for(lambda: feed_equals_redis(settings, decode=decode))
        wait_for(lambda: len(read_feed(settings, "located", decode)) == len(posts))
        located = [post for _, post in read_feed(settings, "located", decode)]
        assert sorted(post["text"] for post in located) == sorted(posts["text"])
        assert sum(post["place"] is not None for post in located) > 0.95 * len(posts)

        forgotten, expired, stale = users = posts["user_id"].unique(maintain_order=True)[:3]
        client_of(redis).delete(f"hometown:user:{expired}")
        run_command("forget", forgotten, "--redis", redis.url)
        outlet = open_topic(replace(settings, kafka_properties={"partitioner": "murmur2_random"}))
        outlet.send(settings.feed_topic("answers"), None, key=stale)
        outlet.flush()
        wait_for(lambda: feed_equals_redis(settings, decode=decode))
        last = dict(read_feed(settings, "answers", decode))
        assert [last[user] is None for user in users] == [True, True, False]
