"""`export` and `infer --located`."""

import csv
import json

import polars as pl
import pytest

from hometown.inputs.messages import encode_posts
from hometown.outputs import read_answers
from tests.support.cluster import client_of


@pytest.fixture
def few(posts, tmp_path):
    few = posts[:600].with_columns(posts["text"][:600].scatter(1, "=cmd|' /C calc'!A0"))
    notice = json.dumps({"user_delete": {"id_str": few["user_id"][0]}}).encode()
    (tmp_path / "p.jsonl").write_bytes(b"\n".join([*encode_posts(few, "json"), notice]))
    return few.filter(pl.col("user_id") != few["user_id"][0])


def test_export_writes_what_infer_does(hometown, few, model_path, redis, tmp_path):
    for name in ("a.jsonl", "a.csv"):
        hometown(f"infer --model {model_path} --posts p.jsonl --out {name}")
    client = client_of(redis)
    client.hset("hometown:user:unanswered", "b", "")
    for line in (tmp_path / "a.jsonl").read_text().splitlines():
        client.hset(f"hometown:user:{json.loads(line)['user_id']}", "location", line)
    assert hometown(f"export --redis {redis.url} --out e.csv")[0] == 0
    assert (tmp_path / "e.csv").read_text() == (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("suffix", "read"), [("parquet", pl.read_parquet), ("jsonl.gz", pl.read_ndjson)]
)
def test_each_post_has_its_authors_answer(hometown, few, model_path, tmp_path, suffix, read):
    line = f"infer --model {model_path} --posts p.jsonl --min-confidence 0.9 --out a.parquet"
    assert hometown(f"{line} --located l.{suffix}")[0] == 0
    located, answers = read(tmp_path / f"l.{suffix}"), read_answers(tmp_path / "a.parquet")
    assert located["id", "user_id", "text"].equals(few["id", "user_id", "text"])
    expected = few.select("user_id").join(answers, "user_id", "left", maintain_order="left")
    assert located["place", "latitude"].equals(expected["place", "latitude"])
    assert 0 < located["place"].null_count() < len(located)


def test_a_panels_posts_stay_text_in_a_spreadsheet(hometown, few, model_path, tmp_path):
    (tmp_path / "u.csv").write_text(f"user_id\n{(author := few['user_id'][0])}\n")
    hometown(
        f"infer --model {model_path} --posts p.jsonl --users u.csv --out a.csv --located l.csv"
    )
    with (tmp_path / "l.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["user_id"] for row in rows} == {author} and rows[0]["text"].startswith("'=cmd")
