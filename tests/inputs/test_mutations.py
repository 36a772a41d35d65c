"""No value, however damaged, stops the decoder or changes how another is read."""

import json
import random

import fastavro
import pytest

from hometown.core.posts import POST_SCHEMA
from hometown.errors import InputError
from hometown.inputs.messages import MessageDecoder, encode_posts
from hometown.inputs.posts import read_posts
from tests.inputs import samples
from tests.inputs.samples import WHEN_MS, avro_body, avro_schema, frame, framed, row

RICH = row(
    id="9", text="é 東京 🌧", latitude=1.5, longitude=2.5, profile_location="x", mentions=["a", "é"]
)
NESTED = avro_schema(tags={"type": "map", "values": {"type": "array", "items": "long"}})
RECORDS = [
    json.loads(encode_posts(frame(RICH | {"is_repost": True}), "json")[0]),
    samples.post(lang="en", lat=3, lng=4),
    samples.post(timestamp=WHEN_MS, lang="en"),
    samples.post(timestamp="1 Apr 2022 23:53"),
    samples.tweet(place=samples.place(*samples.AUSTIN_BOX)),
    samples.tweet(coordinates={"coordinates": [2.5, 1.5]}),
    samples.tweet_v2(),
    samples.jetstream(text="hi", reply={"parent": {"uri": "at://did:plc:b/c/d"}}),
    samples.jetstream_account("deleted"),
    {"data": {"user_delete": {"user": {"id": "5"}}}},
    {"user_delete": {"id": 5}},
    samples.status(),
    {"event": "update", "payload": json.dumps(samples.status())},
]
VALUES = [
    *samples.as_json(*RECORDS),
    *encode_posts(frame(RICH, row()), "avro") * 3,
    framed(1, avro_body(NESTED, samples.post(timestamp=WHEN_MS, tags={"a": [1, 2]}))),
]
ODD_BYTES = [
    b"\xff" * 9 + b"\x01",
    b"\xfe" * 9 + b"\x01",
    b"\xed\xa0\x80",
    b"\xc0\x80",
    b"\0",
    b"\\",
]
ODD_VALUES = [
    *(None, True, 0, 2, -1, 2**63, -(2**63), 10**40, 10**400, 1.5, 1e308, -1e308, float("nan")),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "\udc00",
        "9" * 19,
        "-" + "9" * 19,
        "1e999",
        "inf",
        "nan",
        "x" * 300,
    ),
    *("0000-00-00", "9999-12-31T23:59:60-23:59", "+262143-01-01T00:00:00Z", "2022-04-01T２３:00Z"),
    *("0001-01-01T00:00:00+23:00", "2022-04-01 23:59:60", "true", "12,5", 20220401),
    *([], [[]], [None], [10**30, "a"], [1e308, -1e308], {}, {"id": {}}),
]


def with_damaged_bytes(value, dice):
    start = dice.randrange(len(value))
    stop = dice.choice([start, start + 1, start + 4, len(value)])
    return value[:start] + dice.choice([b"", dice.randbytes(1), *ODD_BYTES]) + value[stop:]


def with_odd_value(value, dice):
    if not isinstance(value, dict | list) or not value or dice.random() < 0.1:
        return dice.choice(ODD_VALUES)
    changed = value.copy()
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = with_odd_value(value[key], dice)
    return changed


def mutants(count, dice):
    damaged = [with_damaged_bytes(dice.choice(VALUES), dice) for _ in range(count // 2)]
    odd = [with_odd_value(dice.choice(RECORDS), dice) for _ in range(count // 2)]
    return damaged + samples.as_json(*odd)


def outcomes(values):
    """For each value: its post, or the reason that it is dead, or None if it was skipped."""
    decoded = MessageDecoder(samples.registry(NESTED)).decode(values)
    found = dict(zip(decoded.positions.tolist(), decoded.posts.rows(), strict=True))
    found |= {index: reason for index, reason, _ in decoded.dead}
    assert decoded.posts.schema == POST_SCHEMA
    assert decoded.positions.tolist() == sorted(decoded.positions)
    assert len(found) == len(decoded.posts) + len(decoded.dead)
    assert len(found) + decoded.skipped.total() == len(values)
    return [found.get(index) for index in range(len(values))]


@pytest.mark.parametrize("seed", range(2))
def test_damaged_values_leave_their_neighbours_untouched(seed):
    dice = random.Random(seed)
    values = VALUES * 20 + mutants(10_000, dice)
    dice.shuffle(values)
    together = dict(zip(values, outcomes(values), strict=True))
    assert [together[value] for value in VALUES] == outcomes(VALUES)
    for value in dice.sample(values, 150):
        assert outcomes([value]) == [together[value]], value


@pytest.mark.parametrize(
    "value",
    [
        b"[" * 100_000,
        b'{"a":' * 40_000,
        b'{"user_id":"u","timestamp":1,"text":"","a":' + b"[" * 50_000 + b"]" * 50_000 + b"}",
        b'{"user_id":' + b"9" * 200_000 + b',"timestamp":1,"text":""}',
        samples.as_json(samples.post(timestamp="1 " * 100_000))[0],
        samples.as_json(samples.status(id="", created_at="", content="<br " * 60_000))[0],
        encode_posts(frame(row()), "avro")[0][:-5] + b"\x02" + b"\xfe" * 8 + b"\x7f",
        framed(1, b"\x02u\x02\x00\x02\x00" + b"\xfe" * 8 + b"\x7f"),
        framed(1, b"\xfe" * 8 + b"\x7f"),
    ],
    ids=range(9),
)
def test_values_that_claim_too_much_are_dead(value):
    good, dead, _ = outcomes([VALUES[0], value, VALUES[0]])
    assert [good] == outcomes(VALUES[:1])
    assert isinstance(dead, str)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "avro", "parquet"])
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, suffix):
    path = tmp_path / f"posts.{suffix}"
    table = frame(RICH, row(text='a "b"\nc')).drop("mentions")
    if suffix == "avro":
        with path.open("wb") as file:
            fastavro.writer(file, avro_schema(), [samples.post(timestamp=WHEN_MS)] * 3)
    else:
        getattr(table, "write_" + suffix.replace("jsonl", "ndjson"))(path)
    whole, dice, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(80):
        path.write_bytes(with_damaged_bytes(whole, dice))
        try:
            assert all(batch.schema == POST_SCHEMA for batch in read_posts(path))
        except InputError as error:
            refused += 1
            assert path.name in str(error)
    assert refused
