"""Schemas from a registry on loopback, and named columns on the topic."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest

from hometown.adapters.registry import decoder_for
from hometown.errors import InputError, SettingsError, UnreachableError
from hometown.inputs.messages import encode_posts
from hometown.settings import Settings
from tests.inputs.samples import WHEN_MS, as_json, avro_body, avro_schema, frame, framed, post, row

GUID = uuid.UUID(int=7)
GEO = {
    "type": "record",
    "name": "Geo",
    "fields": [{"name": n, "type": "double"} for n in ("lat", "lon")],
}
REFERRING = {
    "schema": json.dumps(avro_schema(geo="Geo")),
    "references": [{"name": "Geo", "subject": "geo", "version": 1}],
}
REPLIES = {
    "/schemas/ids/1": (200, REFERRING),
    f"/schemas/guids/{GUID}": (200, REFERRING),
    "/subjects/geo/versions/1": (
        200,
        {"subject": "geo", "version": 1, "id": 9, "schema": json.dumps(GEO)},
    ),
    "/schemas/ids/2": (404, {"error_code": 40403, "message": "Schema not found"}),
    "/busy/schemas/ids/1": (503, "Try later"),
    "/page/schemas/ids/1": (200, "<html>"),
    "/other/schemas/ids/1": (200, {"status": "ok"}),
    "/proxy/schemas/ids/1": (404, "<html>"),
}
BODY = avro_body(
    fastavro.parse_schema(avro_schema(geo=GEO)), post(timestamp=WHEN_MS, geo={"lat": 1, "lon": 2})
)


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        unknown = 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        status, reply = REPLIES.get(self.path.partition("?")[0], unknown)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def url():
    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_schema_with_references_is_found_by_its_id_or_its_guid(url):
    values = [framed(1, BODY), b"\x01" + GUID.bytes + BODY, framed(2, BODY)]
    decoded = decoder_for(Settings(registry=url)).decode(values)
    assert decoded.posts.to_dicts() == [row(latitude=1, longitude=2)] * 2
    assert [fault[:2] for fault in decoded.dead] == [(2, "unknown_schema")]


@pytest.mark.parametrize("path", ["/wrong", "/page", "/other", "/proxy"])
def test_a_wrong_address_stops_the_run_and_kills_no_message(url, path):
    with pytest.raises(SettingsError, match="is not a schema registry"):
        decoder_for(Settings(registry=url + path)).decode([framed(1, BODY)])


def test_a_registry_in_trouble_is_waited_for(url):
    with pytest.raises(UnreachableError):
        decoder_for(Settings(registry=f"{url}/busy")).decode([framed(1, BODY)])


def test_columns_can_be_named_on_the_topic_and_a_mistyped_one_stops_the_run():
    theirs = as_json(post(sender={"id": 7})) * 100
    ours = encode_posts(frame(row()), "avro")
    decoded = decoder_for(Settings(columns={"user_id": "sender.id"})).decode(theirs + ours)
    assert decoded.posts["user_id"].to_list() == ["7"] * 100 + ["u1"]
    with pytest.raises(InputError, match=r"no post has sendr\.id"):
        decoder_for(Settings(columns={"user_id": "sendr.id"})).decode(theirs)
