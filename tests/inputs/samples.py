"""Small payloads in each platform's documented shape, and helpers to read them."""

import io
import json

import fastavro
import polars as pl

from hometown.core.posts import POST_SCHEMA
from hometown.inputs.messages import MessageDecoder
from hometown.inputs.posts import read_posts

WHEN = "2022-04-01T23:53:21.000Z"
WHEN_MS = 1_648_857_201_000
BIG_ID = "732822797798539264"
AUSTIN_BOX = (-98.0, 30.0, -97.5, 30.5)


def post(**changes):
    return {"user_id": "u1", "timestamp": WHEN, "text": "hello"} | changes


def row(**changes):
    usual = {"user_id": "u1", "time_ms": WHEN_MS, "text": "hello", "is_repost": False}
    return dict.fromkeys(POST_SCHEMA) | usual | changes


def tweet(**changes):
    return {
        "created_at": "Fri Apr 01 23:53:21 +0000 2022",
        "id": 1500000000000000000,
        "id_str": "1500000000000000001",
        "text": "hi @Bob",
        "user": {"id": 732822797798539300, "id_str": BIG_ID, "location": "Austin, TX"},
        "entities": {"user_mentions": [{"screen_name": "Bob", "id": 22, "id_str": "22"}]},
        "geo": None,
        "coordinates": None,
        "place": None,
    } | changes


def place(west, south, east, north, kind="city"):
    ring = [[west, south], [west, north], [east, north], [east, south]]
    return {"place_type": kind, "bounding_box": {"type": "Polygon", "coordinates": [ring]}}


def tweet_v2(**changes):
    data = {
        "id": "15",
        "author_id": BIG_ID,
        "created_at": WHEN,
        "text": "hi @Bob @Cy @Di",
        "edit_history_tweet_ids": ["15"],
        "entities": {
            "mentions": [{"username": "Bob", "id": "22"}, {"username": "cy"}, {"username": "Di"}]
        },
        "geo": {"place_id": "p"},
    }
    users = [
        {"id": BIG_ID, "username": "ann", "location": "Austin, TX"},
        {"id": "33", "username": "Cy"},
    ]
    places = [{"id": "p", "geo": {"type": "Feature", "bbox": AUSTIN_BOX, "properties": {}}}]
    return {"data": data | changes, "includes": {"users": users, "places": places}}


def jetstream(collection="app.bsky.feed.post", operation="create", **record):
    commit = {"rev": "r", "operation": operation, "collection": collection, "rkey": "3k"}
    if operation != "delete":
        commit["record"] = {"$type": collection, "createdAt": WHEN} | record
    return {
        "did": "did:plc:a",
        "time_us": WHEN_MS * 1000 + 5000,
        "kind": "commit",
        "commit": commit,
    }


def jetstream_account(status):
    account = {"active": False, "did": "did:plc:a", "status": status}
    return {"did": "did:plc:a", "time_us": 1, "kind": "account", "account": account}


def status(**changes):
    return {
        "id": "103",
        "created_at": WHEN,
        "visibility": "public",
        "spoiler_text": "",
        "content": '<p>fish &amp; chips<br />at <a href="x">#<span>Leeds</span></a></p><p>ok</p>',
        "reblog": None,
        "account": {"id": "7", "acct": "ann", "fields": [{"name": "Location:", "value": "Leeds"}]},
        "mentions": [{"id": "8", "username": "bob", "acct": "bob@example.org"}],
    } | changes


def frame(*rows):
    return pl.DataFrame(list(rows), POST_SCHEMA, orient="row")


def as_json(*records):
    return [json.dumps(record).encode() for record in records]


def decode(*records):
    return MessageDecoder().decode(as_json(*records))


def avro_body(schema, record):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, record)
    return stream.getvalue()


def avro_schema(**more_fields):
    fields = {"user_id": "string", "timestamp": "long", "text": "string"} | more_fields
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    return {"type": "record", "name": "Theirs", "fields": listed}


def framed(schema_id, body):
    return b"\0" + schema_id.to_bytes(4, "big") + body


def registry(*schemas):
    """Looks up the schemas, which are numbered from 1."""
    return {number: [json.dumps(schema)] for number, schema in enumerate(schemas, 1)}.get


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows_of(path, **options):
    return [found for batch in read_posts(path, **options) for found in batch.to_dicts()]
