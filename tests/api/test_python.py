"""The Python API takes what a notebook has, and gives back what it expects."""

from datetime import UTC

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hometown
from hometown.errors import InputError, InputWarning
from hometown.inputs.messages import encode_posts


@pytest.fixture(scope="module")
def few(posts):
    return posts[:2000]


def test_times_are_datetimes_and_a_path_is_a_model(model, model_path, few):
    answers = hometown.infer(model_path, few)
    assert answers.equals(hometown.infer(model, few))
    newest = answers["updated_at"].max()
    assert newest.utcoffset() == UTC.utcoffset(None)
    assert newest.timestamp() == few["time_ms"].max() // 1000


@pytest.mark.parametrize(
    ("users", "ids"),
    [
        ("user12", ["user12"]),
        (7, ["7"]),
        (np.array(["user1", "user2"]), ["user1", "user2"]),
        (np.array([2**62 + 1]), [str(2**62 + 1)]),
        (pl.DataFrame({"user_id": ["a"], "age": [3]}), ["a"]),
        (iter(["a", 5]), ["a", "5"]),
        ([], []),
    ],
)
def test_users_come_in_any_form(model, redis, users, ids):
    assert hometown.infer(model, users=users)["user_id"].to_list() == ids
    assert hometown.locate(np.array(ids), redis=redis.url)["user_id"].to_list() == ids


@pytest.mark.parametrize("users", [[1.5e18], ["a", None], pl.DataFrame({"name": ["a"]})])
def test_what_is_no_id_is_refused(model, users):
    with pytest.raises(InputError, match=r"user.*id"):
        hometown.infer(model, users=users)


def test_pandas_comes_back_as_pandas(model, few):
    users = [few["user_id"][0], "nobody"]
    expected = hometown.infer(model, few, users=users).row(0, named=True)
    answers = hometown.infer(model, few, users=pd.Series(users))
    assert isinstance(answers, pd.DataFrame) and answers.iloc[0].to_dict() == expected
    assert answers.iloc[1].isna().sum() == len(expected) - 1
    assert answers["geonames_id"].dtype == "Int64" and answers["updated_at"].dt.tz is UTC


def test_events_are_a_frame_in_time_order(model, posts, redis):
    events = hometown.events(model, posts)
    assert events["started_at"].is_sorted() and events["started_at"].dtype == pl.Datetime
    assert events["users"].min() >= 10
    assert hometown.events(redis=redis.url).schema == events.schema


def test_unreadable_rows_give_a_warning_at_the_callers_line(model, few, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(
        b"\n".join([*encode_posts(few, "json"), b"{cut"])
    )
    with pytest.warns(InputWarning, match="Skipped 1: .*line 2001") as warned:
        hometown.infer(model, path)
    assert warned[0].filename == __file__


def test_a_pandas_frame_with_its_own_column_names_goes_in_and_out():
    times = pd.to_datetime(["2026-05-01T12:00Z"])
    posts = pd.DataFrame({"who": [7], "when": times, "said": ["I live in Boise"]})
    answers = hometown.infer(
        posts=posts, columns={"user_id": "who", "timestamp": "when", "text": "said"}
    )
    assert answers[["user_id", "place", "updated_at"]].values.tolist() == [["7", "Boise", times[0]]]
