"""Archives of posts, in each format and as spreadsheets save them."""

import bz2
import gzip
import json

import fastavro
import polars as pl
import pytest

from hometown.errors import InputError, SettingsError
from hometown.inputs import files, posts
from hometown.inputs.avro import post_schema
from hometown.inputs.posts import ReadReport, read_posts
from tests.inputs.samples import WHEN, WHEN_MS, as_json, frame, post, row, rows_of, write

FIELDS = [
    {"user_id": "007", "text": 'say "hi",\nthen; go', "latitude": 30.5, "longitude": -97.25},
    {"user_id": "zoë", "text": "#東京", "is_repost": True, "mentions": ["ann", "bob"], "id": "1"},
]
ROWS = [row(**fields) for fields in FIELDS]
RECORDS = [post(**fields) for fields in FIELDS]
LINES = b"\n".join(as_json(*RECORDS)) + b"\n"
CSV = (
    "user_id,timestamp,text,latitude,longitude,is_repost,mentions,id\n"
    f'007,{WHEN},"say ""hi"",\nthen; go",30.5,-97.25,,,\n'
    f"zoë,{WHEN},#東京,,,TRUE,@ann @bob,1\n"
)
FROM_A_SPREADSHEET = (
    "\ufeffsep=;\r\nMy posts;;;\r\n\r\n"
    "User ID;Created At;Text;Lat;Lng;is_retweet;Mentions;Tweet ID;\r\n"
    '="007";01.04.2022 23:53:21;"say ""hi"",\nthen; go";30,5;-97,25;0;;;\r\n;;;;;;;;\r\n'
    'zoë;01.04.2022 23:53:21;#東京;;;1;"[""ann"", ""bob""]";1.0;\r\n'
)
SAME_POSTS = {
    "a.jsonl": LINES,
    "windows.jsonl": b"\xef\xbb\xbf\r\n" + LINES.replace(b"\n", b"\r\n \r\n"),
    "a.jsonl.gz": gzip.compress(LINES),
    "a.json.bz2": bz2.compress(LINES),
    "no-suffix": LINES,
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
    "one-after-another.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "a.csv": CSV,
    "utf-16.csv": CSV.encode("utf-16"),
    "a.jsonl.zst": files.zstd.compress(LINES),
    "trailing-comma.json": json.dumps(RECORDS)[:-1] + ",]",
    "nan.json": json.dumps([{"latitude": float("nan")} | record for record in RECORDS]),
    "wrapped.json": json.dumps({"message": "ok", "result": {"items": RECORDS}}, indent=1),
    "keyed.json": json.dumps(dict(enumerate(RECORDS))),
    "A.CSV.GZ": gzip.compress(CSV.encode()),
    "spreadsheet.csv": FROM_A_SPREADSHEET,
}


@pytest.mark.parametrize("name", SAME_POSTS)
def test_text_formats_give_the_same_posts(tmp_path, name):
    report = ReadReport()
    assert rows_of(write(tmp_path / name, SAME_POSTS[name]), report=report) == ROWS
    assert report == ReadReport()


def test_binary_formats_give_the_same_posts(tmp_path):
    frame(*ROWS).write_parquet(tmp_path / "a[1].parquet")
    with (tmp_path / "a.avro").open("wb") as file:
        records = [record | {"timestamp": WHEN_MS} for record in RECORDS]
        fastavro.writer(file, post_schema().parsed, records, codec="deflate")
    assert rows_of(tmp_path / "a[1].parquet") == rows_of(tmp_path / "a.avro") == ROWS


def test_a_folder_is_read_in_order_of_name(tmp_path):
    (tmp_path / "b").mkdir()
    write(tmp_path / "b" / "1.csv", CSV)
    write(tmp_path / "a.json", json.dumps(post()))
    for name in ("_SUCCESS", "._a.json", "README.md"):
        write(tmp_path / name, "no posts")
    report = ReadReport()
    assert rows_of(tmp_path, report=report) == [row(), *ROWS]
    assert report.skipped == {"file_of_unknown_type": 1}


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize("block_bytes", [64, 105, 300])
def test_batches_are_bounded_and_block_edges_change_nothing(
    tmp_path, monkeypatch, name, block_bytes
):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(posts, "BATCH_ROWS", 6)
    content = LINES * 10 if name == "a.jsonl" else CSV + CSV.partition("\n")[2] * 9
    batches = list(read_posts(write(tmp_path / name, content)))
    assert max(map(len, batches)) <= 6
    assert pl.concat(batches).to_dicts() == ROWS * 10


def test_columns_can_be_named(tmp_path):
    table = write(tmp_path / "a.csv", f"id,at,text,words\nu1,{WHEN},no,hello\n")
    assert rows_of(table, columns={"user_id": "id", "timestamp": "at", "text": "words"}) == [row()]
    lines = write(tmp_path / "a.jsonl", b"\n".join(as_json(*[post(id="x", by={"id": "u2"})] * 2)))
    assert rows_of(lines, columns={"user_id": "by.id"}) == [row(user_id="u2", id="x")] * 2
    assert rows_of(lines, columns={"user_id": "id"}) == [row(user_id="x")] * 2
    with pytest.raises(SettingsError, match="'who' is not a field"):
        rows_of(table, columns={"who": "id"})
    with pytest.raises(InputError, match="no column for when"):
        rows_of(table, columns={"user_id": "id", "timestamp": "when"})


def test_a_rare_bad_line_is_skipped_counted_and_shown(tmp_path):
    report = ReadReport()
    path = write(tmp_path / "a.jsonl", LINES * 100 + b'\n{"user_id": "cut\n' + LINES)
    assert len(rows_of(path, report=report)) == 202
    assert report.skipped == {"bad_json": 1}
    assert "a.jsonl, line 202: " in report.examples["bad_json"]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.csv", CSV + "u,soon,a\n", "line 5: timestamp 'soon' cannot be read"),
        ("a.csv", CSV + "9.06E+17,1,a\n" + "u,1,a\n" * 500, "line 5: user_id .* lost digits"),
        ("a.csv", "user_id,timestamp,text\n#u,1,one, two\n", "line 2: 4 cells for 3 columns"),
        ("a.csv", CSV + 'u,1,"never closed\nu,1,a\n', "line 5: a quotation mark"),
        ("a.csv", "who,timestamp,text\n", "no column for user_id. The columns are 'who'"),
        ("a.csv", "user_id,timestamp,text\nzoë,1,a".encode("cp1252"), "line 2: .* not UTF-8"),
        ("a.csv", "", "the file is empty"),
        ("a.jsonl", b'{"a": 1}\n', "line 1: there is no user_id, timestamp, text"),
        ("a.json", '[\n{"a": 1},\n{"a" 1}]', "line 3: the JSON is malformed"),
        ("a.json", json.dumps([post(), post(user_id="")]), "item 2: user_id is empty"),
        ("a.jsonl.gz", gzip.compress(LINES)[:12], "cut off"),
        ("a.jsonl.gz", LINES, "Not a gzipped file"),
        ("a.xlsx", b"PK\x03\x04", "not a workbook"),
    ],
    ids=lambda case: case if isinstance(case, str) and len(case) < 50 else "",
)
def test_a_refusal_names_the_file_the_line_and_the_cause(tmp_path, name, content, complaint):
    with pytest.raises(InputError, match=f"{name}.*{complaint}"):
        rows_of(write(tmp_path / name, content))


def test_a_missing_file_or_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: No such file"):
        rows_of(tmp_path / "a.csv")
    with pytest.raises(InputError, match="the folder holds no"):
        rows_of(tmp_path)
