"""Message values in each encoding and framing."""

import io
import json
import uuid
from datetime import UTC, datetime
from importlib.resources import files

import fastavro
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.core import limits
from hometown.core.posts import POST_SCHEMA
from hometown.errors import UnreachableError
from hometown.inputs.messages import MessageDecoder, encode_posts
from tests.inputs.samples import (
    WHEN,
    WHEN_MS,
    as_json,
    avro_body,
    avro_schema,
    decode,
    frame,
    framed,
    post,
    registry,
    row,
)

OUR_SCHEMA = (files("hometown") / "schemas" / "post.avsc").read_text("utf-8")
[AS_JSON], [AS_AVRO] = encode_posts(frame(row()), "json"), encode_posts(frame(row()), "avro")

IDS = st.text(min_size=1, max_size=20)
ROWS = st.builds(
    lambda point, **fields: row(latitude=point[0], longitude=point[1], **fields),
    user_id=IDS,
    time_ms=st.integers(-(10**13), 10**14),
    text=st.text(),
    id=st.none() | IDS,
    point=st.just((None, None)) | st.tuples(st.floats(0.001, 90), st.floats(-180, 180)),
    profile_location=st.none() | IDS,
    is_repost=st.booleans(),
    profile_bio=st.none() | IDS,
    lang=st.none() | st.just("pt"),
    username=st.none() | st.just("Ann"),
    is_bot=st.none() | st.booleans(),
    mentions=st.none() | st.lists(IDS, max_size=3),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROWS, max_size=5))
def test_encoding_loses_nothing(rows):
    for encoding in ("json", "avro"):
        decoded = MessageDecoder().decode(encode_posts(frame(*rows), encoding))
        assert decoded.posts.schema == POST_SCHEMA
        assert decoded.posts.to_dicts() == rows


def test_the_single_object_encoding_never_changes():
    first_release = bytes.fromhex("c30199d345d34ec35fd1") + AS_AVRO[10:-4]
    decoded = MessageDecoder(bare_avro=True).decode([first_release, first_release[10:]])
    assert decoded.posts.to_dicts() == [row()] * 2
    record = fastavro.schemaless_reader(io.BytesIO(AS_AVRO[10:]), json.loads(OUR_SCHEMA))
    assert record["timestamp"] == datetime.fromisoformat(WHEN)


def test_one_topic_carries_every_encoding_in_order():
    theirs = framed(1, avro_body(avro_schema(), post(timestamp=WHEN_MS)))
    values = [theirs, AS_JSON, None, AS_AVRO, b"\xef\xbb\xbf { " + AS_JSON[1:] + b"\r\n", theirs]
    decoded = MessageDecoder(registry(avro_schema())).decode(values)
    assert decoded.posts.to_dicts() == [row()] * 5
    assert decoded.positions.tolist() == [0, 1, 3, 4, 5]
    assert decoded.skipped == {"tombstone": 1}


@pytest.mark.parametrize("offset", [0, 1, 2])
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "empty"),
        (b"hello", "unknown_format"),
        (AS_JSON[:-3], "bad_json"),
        (AS_JSON.replace(b"hello", b"\xff"), "invalid_utf8"),
        (AS_JSON.replace(b'"text"', b'"note"'), "missing_field"),
        (AS_JSON.replace(b'"hello"', b'{"a": 1}'), "missing_field"),
        (AS_JSON.replace(b"hello", b"a" * limits.MESSAGE_BYTES), "too_large"),
        (b"[1]", "not_a_record"),
        (AS_AVRO[:-8], "bad_avro"),
        (AS_AVRO + b"\0", "bad_avro"),
        (AS_AVRO.replace(b"hello", b"he\xed\xa0\x80"), "invalid_utf8"),
        (AS_AVRO[:2] + b"12345678" + AS_AVRO[10:], "unknown_schema"),
        (framed(99, AS_AVRO[10:]), "unknown_schema"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_an_unreadable_value_is_dead_with_its_cause(value, reason, offset):
    values = [AS_JSON, AS_AVRO]
    values.insert(offset, value)
    decoded = MessageDecoder(registry()).decode(values)
    assert [fault[:2] for fault in decoded.dead] == [(offset, reason)]
    assert decoded.posts.to_dicts() == [row()] * 2


@pytest.mark.parametrize("options", [{}, {"schema.id.serializer": header_schema_id_serializer}])
def test_messages_from_confluents_serializer_are_read(options):
    client = SchemaRegistryClient.new_client({"url": "mock://"})
    headers = []
    context = SerializationContext("posts", MessageField.VALUE, headers)
    record = post(timestamp=datetime.fromtimestamp(WHEN_MS / 1000, UTC), mentions=["a"])
    value = AvroSerializer(client, OUR_SCHEMA, conf=options)(record, context)
    assert bool(headers) == bool(options)

    def fetch(schema_id):
        if isinstance(schema_id, uuid.UUID):
            return [client.get_schema_by_guid(str(schema_id)).schema_str]
        return [client.get_schema(schema_id).schema_str]

    decoded = MessageDecoder(fetch).decode([value], lambda _: headers)
    assert decoded.posts.to_dicts() == [row(mentions=["a"])]


@pytest.mark.parametrize(
    ("fields", "values", "expected"),
    [
        ({"lang": ["string", "null"], "likes": "int"}, {"lang": "en", "likes": 3}, {"lang": "en"}),
        ({"tags": {"type": "map", "values": "long"}}, {"tags": {"a": 1}}, {}),
        ({"user_id": "long", "timestamp": "string"}, post(user_id=7), {"user_id": "7"}),
        (
            {"lat": "float", "lon": ["null", "float"]},
            {"lat": 1.5, "lon": -2.5},
            {"latitude": 1.5, "longitude": -2.5},
        ),
        (
            {"timestamp": {"type": "long", "logicalType": "timestamp-micros"}},
            {"timestamp": 5000},
            {"time_ms": 5},
        ),
    ],
)
def test_other_writers_schemas_are_read(fields, values, expected):
    schema = avro_schema(**fields)
    value = framed(1, avro_body(schema, post(timestamp=WHEN_MS) | values))
    assert MessageDecoder(registry(schema)).decode([value]).posts.to_dicts() == [row(**expected)]


def test_a_list_may_come_in_several_blocks_that_state_their_size():
    value = AS_AVRO[:-5] + b"\x02" + b"\x01\x04\x02a" + b"\x04\x02b\x02c" + b"\0" * 5
    assert MessageDecoder().decode([value]).posts["mentions"].to_list() == [["a", "b", "c"]]


@pytest.mark.parametrize(
    "schema",
    [
        avro_schema(more={"type": "array", "items": "null"}),
        avro_schema(more=["null", "Theirs"]),
        "syntax = proto3",
    ],
)
def test_a_schema_that_could_stall_the_reader_or_is_not_avro_is_refused(schema):
    decoded = MessageDecoder(registry(schema)).decode(
        [framed(1, b"\x02u\x02\0\xfe\xff\xff\xff\x7f")]
    )
    assert decoded.dead[0][1] == "bad_schema"


def test_a_decimal_is_read_unless_it_is_long_enough_to_stall_the_reader():
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 1}
    bodies = (
        avro_body(avro_schema(lat="bytes", lon="int"), post(timestamp=1, lat=digits, lon=2))
        for digits in (b"\x0f", b"\x0f" * 200_000)
    )
    decoder = MessageDecoder(registry(avro_schema(lat=decimal, lon="int")))
    decoded = decoder.decode([framed(1, body) for body in bodies])
    assert decoded.posts["latitude"].to_list() == [1.5]
    assert decoded.dead[0][:2] == (1, "too_large")


def test_bare_avro_is_a_setting():
    values = encode_posts(frame(row(user_id="5 bit"), row(user_id="x" * 16)), "avro")
    values = [AS_JSON, *(value[10:] for value in values)]
    assert len(MessageDecoder(bare_avro=True).decode(values).posts) == 3
    assert len(MessageDecoder().decode(values).dead) == 2


def test_a_registry_that_is_down_kills_no_message_and_is_asked_once_when_back():
    answers = [UnreachableError("down"), [OUR_SCHEMA]]

    def fetch(_):
        if isinstance(answers[0], Exception):
            raise answers.pop(0)
        return answers.pop(0)

    decoder, values = MessageDecoder(fetch), [framed(1, AS_AVRO[10:])] * 3
    with pytest.raises(UnreachableError):
        decoder.decode(values)
    assert [len(decoder.decode(values).posts) for _ in range(2)] == [3, 3]


def test_keys_seen_earlier_do_not_change_how_a_later_post_is_read():
    records = post(lang="en"), post(lang="fr", Lat=1, lng=2), post(lang={"a": 1})
    decoder = MessageDecoder()
    for _ in range(2):
        assert decoder.decode(as_json(*records)).posts["latitude"].to_list() == [None, 1, None]
    assert decode(*records[::-1]).posts["latitude"].to_list() == [None, 1, None]
