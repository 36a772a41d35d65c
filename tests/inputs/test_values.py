"""Ids, times and coordinates, in the forms that users bring them."""

import time
from datetime import UTC, date, datetime

import polars as pl
import pytest

from hometown.core import limits
from hometown.core.posts import POST_SCHEMA
from hometown.errors import InputError
from hometown.inputs.posts import read_posts
from tests.inputs.samples import BIG_ID, WHEN_MS, decode, frame, post, row, rows_of, write


def conform_posts(table, **options):
    return pl.concat([POST_SCHEMA.to_frame(), *read_posts(table, **options)])


def reasons(*records):
    return [reason for _, reason, _ in decode(*records).dead]


def test_ids_keep_every_digit_as_numbers_or_strings():
    ids = [int(BIG_ID), BIG_ID, "007", 7, 7.0, "1e5"]
    read = decode(*(post(user_id=user_id) for user_id in ids)).posts["user_id"]
    assert read.to_list() == [BIG_ID, BIG_ID, "007", "7", "7", "1e5"]


def test_ids_keep_every_digit_in_a_column_with_blanks(tmp_path):
    text = f"user_id,timestamp,text,id\n {BIG_ID} ,1,a,\n007,1,b,{BIG_ID}\n12.0,1,c,1\xa0002\n"
    rows = rows_of(write(tmp_path / "a.csv", text))
    assert [(r["user_id"], r["id"]) for r in rows] == [
        (BIG_ID, None),
        ("007", BIG_ID),
        ("12", "1002"),
    ]


@pytest.mark.parametrize("mangled", ["9.06e+17", "9,06E+17", "9E+17", 9.06e17, f"{BIG_ID}.0"])
def test_an_id_that_lost_digits_is_refused(mangled):
    assert reasons(post(user_id=mangled)) == ["mangled_id"]


def test_ids_are_bounded_in_bytes():
    longest = "é" * (limits.ID_BYTES // 2)
    records = post(user_id=longest), post(user_id=longest + "a"), post(user_id="")
    assert reasons(*records) == ["id_too_long", "missing_field"]


@pytest.fixture
def clock_set_to_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "written",
    [
        *("2022-04-01T23:53:21.000Z", "2022-04-01T23:53:21Z", "2022-04-02T08:53:21+09:00"),
        *("2022-04-01 23:53:21", "2022-04-01T23:53:21", " 2022-04-01 23:53:21 UTC "),
        *("2022-04-01 18:53:21 -0500", "2022-04-01 23:53:21+00", "2022/4/1 23:53:21"),
        *("Fri Apr 01 18:53:21 -0500 2022", "Fri, 01 Apr 2022 23:53:21 GMT", "20220401235321"),
        *("01.04.2022 23:53:21", "April 1, 2022 11:53:21 PM", "2022年4月1日 23:53:21"),
        *(WHEN_MS // 1000, WHEN_MS / 1000, WHEN_MS, str(WHEN_MS), WHEN_MS * 1000, WHEN_MS * 10**6),
    ],
)
def test_a_time_is_the_same_instant_however_written(written, clock_set_to_tokyo):
    assert decode(post(timestamp=written)).posts["time_ms"].to_list() == [WHEN_MS]


def test_implausible_times_pass_through():
    times = [0, "1970-01-01T00:00:01Z", "2999-01-01T00:00:00Z", 1648857201.25]
    read = decode(*(post(timestamp=written) for written in times)).posts["time_ms"]
    assert read.to_list() == [0, 1000, 32_472_144_000_000, WHEN_MS + 250]


@pytest.mark.parametrize(
    "written", ["01/02/2024", "22-04-01 23:53:21", "1.65E+12", "2022-02-30", "yesterday", "23:53"]
)
def test_a_time_that_is_not_one_instant_is_refused(written):
    assert reasons(post(timestamp=written)) == ["bad_timestamp"]


@pytest.mark.parametrize("dates", [("4/1/2022", "4/13/2022"), ("01/04/2022", "13/04/2022")])
def test_a_column_of_slashed_dates_shows_which_number_is_the_day(tmp_path, dates):
    lines = ["user_id,timestamp,text", *(f"u,{day} 23:53:21,a" for day in dates)]
    assert rows_of(write(tmp_path / "a.csv", "\n".join(lines)))[0]["time_ms"] == WHEN_MS
    with pytest.raises(InputError, match=r"a\.csv, line 2: timestamp .* Write it as"):
        rows_of(write(tmp_path / "a.csv", "\n".join(lines[:2])))


def test_a_spreadsheets_day_numbers_are_not_taken_for_1970(tmp_path):
    with pytest.raises(InputError, match="day numbers"):
        rows_of(write(tmp_path / "a.csv", "user_id,timestamp,text\nu,44652.995,a\n"))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ((0, 0), (None, None)),
        ((float("nan"), float("nan")), (None, None)),
        ((30.5, None), (None, None)),
        (("NA", ""), (None, None)),
        ((0, 10), (0.0, 10.0)),
        (("30,5", "−97,25"), (30.5, -97.25)),
        (("33.5° S", "151.25 E"), (-33.5, 151.25)),
    ],
)
def test_coordinates_are_valid_or_both_absent(written, meant):
    posts = decode(post(latitude=written[0], longitude=written[1])).posts
    assert posts.select("latitude", "longitude").rows() == [meant]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"latitude": -97, "longitude": 30}, "latitude"),
        ({"latitude": 30, "longitude": 181}, "longitude"),
        ({"latitude": "north", "longitude": 1}, "latitude"),
        ({"id": "9.06E+17"}, "id"),
        ({"is_repost": "perhaps"}, "is_repost"),
        ({"account": {"fields": [1]}}, "profile_location"),
    ],
)
def test_a_bad_optional_value_costs_only_itself(bad, field):
    decoded = decode(post(**bad))
    assert decoded.posts.to_dicts() == [row()]
    assert [fault[:2] for fault in decoded.ignored] == [(0, field)]


def test_a_data_frame_may_have_other_names_and_types():
    theirs = pl.DataFrame(
        {
            "Author ID": [int(BIG_ID)],
            "created_at": [datetime(2022, 4, 1, 23, 53, 21, tzinfo=UTC)],
            "text": pl.Series(["hello"], dtype=pl.Categorical),
            "lat": [30],
            "lng": [-97],
            "mentions": [[5]],
        }
    ).with_columns(pl.col("created_at").dt.convert_time_zone("Asia/Tokyo"))
    posts = conform_posts(theirs)
    assert posts.schema == POST_SCHEMA
    assert posts.to_dicts() == [row(user_id=BIG_ID, latitude=30, longitude=-97, mentions=["5"])]


def test_a_conforming_data_frame_is_unchanged():
    posts = frame(row(time_ms=5000, mentions=[]), row(is_repost=True, id="1"))
    assert conform_posts(posts).equals(posts)
    assert conform_posts(posts.clear()).schema == POST_SCHEMA


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"user_id": ["a", None]}, "row 1: user_id is empty"),
        ({"user_id": [1.0, 9.06e17]}, "row 1: user_id .* lost digits"),
        ({"text": [{"a": 1}] * 2}, "row 0: there is no text"),
    ],
)
def test_a_bad_data_frame_is_refused_with_the_cause(change, complaint):
    columns = {"user_id": ["a", "b"], "timestamp": [date(2022, 4, 1)] * 2, "text": ["", ""]}
    with pytest.raises(InputError, match=complaint):
        conform_posts(pl.DataFrame(columns | change))
