"""Files of answers."""

import csv
import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.core.answer import NEWER_FIELDS
from hometown.errors import InputError, SettingsError
from hometown.inputs.tables import read_user_ids
from hometown.outputs import ANSWER_SCHEMA, read_answers, write_answers
from tests.inputs.samples import BIG_ID, WHEN, write

ANSWER = ("u1", 30.25, -97.75, "Austin", "", "US", 4671654, 0.75, 12, "words", WHEN, "0123")
ANSWER += ("Travis County", "48453", "US-TX", 0.5, 0.75, 0.875)
RISKY_IDS = ["=1+1", "+1", "-1", "@a", "\ta", "007", "1e5", "3/4", "7.0", "'a", '="007"', " a "]
OTHER_IDS = ["a\nb", "a\r\nb", 'a,"b"', "<script>", "{*}", "#a", "null", "東京", BIG_ID]


def answers_for(ids):
    unanswered = [(user_id, *[None] * (len(ANSWER) - 1)) for user_id in ids]
    return pl.DataFrame([ANSWER, *unanswered], ANSWER_SCHEMA, orient="row")


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet", "geojson"])
def test_answers_come_back_exactly(tmp_path, suffix):
    path = tmp_path / f"answers.{suffix}"
    for answers in (answers_for([]).clear(), answers_for(RISKY_IDS + OTHER_IDS)):
        write_answers(answers, path)
        assert read_answers(path).equals(answers)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_from_before_the_county_and_codes_is_read(tmp_path):
    answers_for([]).drop(NEWER_FIELDS).write_csv(tmp_path / "old.csv")
    assert read_answers(tmp_path / "old.csv").select("place", "county").rows() == [("Austin", None)]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text("01.,e'=\" \n\r\t#;a", min_size=1, max_size=5), unique=True))
def test_any_id_survives_a_csv_file(tmp_path_factory, ids):
    ids = [user_id for user_id in ids if "e" not in user_id[2:]]  # 1.0e1 is refused as mangled.
    path = tmp_path_factory.getbasetemp() / "answers.csv"
    write_answers(answers_for(ids), path)
    assert read_answers(path)["user_id"].to_list() == ["u1", *ids]
    assert read_user_ids(path).to_list() == ["u1", *ids]


def test_a_spreadsheet_is_told_which_ids_are_text(tmp_path):
    write_answers(answers_for(RISKY_IDS + OTHER_IDS), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        cells = [line["user_id"] for line in csv.DictReader(file)]
    assert cells == ["u1", *(f"'{user_id}" for user_id in RISKY_IDS), *OTHER_IDS]


def test_geojson_has_longitude_first_and_no_geometry_for_no_answer(tmp_path):
    write_answers(answers_for(["u2"]), tmp_path / "a.geojson")
    collection = json.loads((tmp_path / "a.geojson").read_bytes())
    assert collection["type"] == "FeatureCollection"
    assert [feature["geometry"] for feature in collection["features"]] == [
        {"type": "Point", "coordinates": [-97.75, 30.25]},
        None,
    ]


@pytest.mark.parametrize(
    ("name", "complaint"), [("a.xlsx", "must end in"), ("b/a.csv", "no folder")]
)
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, complaint):
    with pytest.raises(SettingsError, match=complaint):
        write_answers(answers_for([]), tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "user_id\na\n"), ("a.jsonl", '{"user_id":"a"}'), ("a.geojson", "[]")],
)
def test_another_file_is_not_taken_for_answers(tmp_path, name, text):
    with pytest.raises(InputError, match="not a file of answers"):
        read_answers(write(tmp_path / name, text))
