"""Files as collectors and data tools really write them."""

import json
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from hometown.errors import InputError
from hometown.inputs.report import ReadReport
from hometown.inputs.tables import read_edges, read_labels
from tests.inputs.samples import rows_of, status, write

CASES = Path(__file__).parent / "cases"


def at(time):
    return {"time_ms": round(datetime.fromisoformat(time).timestamp() * 1000)}


def by(user_id, **fields):
    return {"user_id": user_id} | fields


WHEN = at("2024-03-31T18:05Z")
ANN = by("1001") | WHEN
GEOTAG = {"latitude": 30.27, "longitude": -97.74}
PROFILE = {"profile_location": "Austin, TX"}
BOB = {"mentions": ["2002"]}
REPOST = {"is_repost": True}
SKEET = by("did:plc:aaaa", id="3k1", username="ann.example.org") | WHEN

POSTS = {
    "academictwitter_empty_objects.json": [ANN | {"latitude": None, "is_repost": False}],
    "academictwitter_folder": [ANN | PROFILE | {"latitude": 30.315, "longitude": -97.755}],
    "bigquery_wkt.csv": [ANN | GEOTAG],
    "bluesky_post_view.jsonl": [SKEET],
    "bluesky_search_posts.json": [SKEET],
    "connect_envelope.jsonl": [by("1001", text="Tacos")],
    "cut_last_line.jsonl": [ANN, by("1002")],
    "data_wrapper.json": [by("ann") | WHEN],
    "date_and_hhmm_columns.csv": [ANN, at("2024-04-01T09:30Z")],
    "date_and_time_columns.csv": [ANN],
    "excel_zero_ids.csv": [WHEN] * 3,
    "gnip_activity.jsonl": [ANN | GEOTAG | PROFILE | {"id": "501", "username": "ann"}],
    "half_emoji.jsonl": [ANN, {"text": "Cut in the middle "}, {"profile_bio": "likes tacos "}],
    "jetstream_profile_follow_quote.jsonl": [
        by("did:plc:aaaa", text="", id=None, profile_bio="Baker. 📍 Austin, TX"),
        {"mentions": ["did:plc:bbbb"], "text": "see https://news.example.com/2026/chicago/..."},
    ],
    "jetstream_v2.jsonl": [by("did:plc:aaaa", text="Rain again") | at("2026-09-09T19:46:02Z")],
    "js_date.jsonl": [ANN],
    "mangled_post_id.csv": [by("ann", id=None), by("bob", id=None)],
    "mastodon_direct_column.jsonl": [],
    "mastodon_flat_direct.csv": [ANN | BOB | {"text": "Fog #boston"}],
    "mastodon_outbox.json": [
        by("https://social.example.org/users/ann", text="Tacos by the river") | WHEN
    ],
    "mastodon_pin_field.jsonl": [by("1001") | PROFILE],
    "mongo_long_id.jsonl": [ANN | {"id": "1774500000000000001"}],
    "pandas_bare_cr.csv": [ANN | GEOTAG | {"text": "Tacos\rin Austin"}, *[WHEN] * 120],
    "pandas_default.json": [ANN | GEOTAG | {"mentions": ["bob"]}, by("1002")],
    "pandas_json_normalize.csv": [ANN | GEOTAG | BOB | {"is_repost": False}, by("1002") | REPOST],
    "pandas_v1_nested.parquet": [ANN | GEOTAG | {"is_repost": False}, by("1002")],
    "pandas_v1_records.jsonl": [ANN | GEOTAG | {"id": "1774500000000000001"}, by("1002") | REPOST],
    "posts.tar.gz": [{}, {}],
    "powershell_utf16.jsonl": [ANN, by("1002")],
    "r_na_ids.csv": [by("1003", text="", profile_location=None)],
    "reddit_comments.zst": [by("ann")],
    "reddit_deleted_author.jsonl": [by("ann")],
    "reddit_submission.jsonl": [by("ann", text="Best tacos in Austin?\nNear the river") | WHEN],
    "rtweet.csv": [ANN | GEOTAG | PROFILE | BOB | {"id": "501"}],
    "sentiment140_pdt.csv": [by("ann") | WHEN],
    "snscrape.jsonl": [ANN | GEOTAG | PROFILE | BOB],
    "snscrape_pandas.csv": [ANN | GEOTAG | PROFILE, by("1001", latitude=None)],
    "spark_escapes.csv": [ANN | {"text": 'She said "tacos", twice'}],
    "stream_grab.tar": [ANN],
    "tags_sheet.csv": [ANN | GEOTAG | PROFILE | {"username": "ann"}],
    "telegram_result.json": [by("user1001", text="Tacos in Austin") | WHEN],
    "tsv_leading_quote.tsv": [
        ANN | {"text": '"Best tacos in town'},
        *map(by, ["1002", "1003", "1004"]),
    ],
    "tsv_quoted_words.tsv": [ANN | {"text": '"Best tacos" says my aunt'}, by("1002")],
    "twarc_csv_geo.csv": [
        ANN
        | GEOTAG
        | PROFILE
        | {"text": "Lunch downtown\nAustin is warm @bob", "mentions": ["bob"]},
        by("1002", latitude=37.765, longitude=-122.435, username="bob", is_repost=False),
        by("1003") | REPOST,
    ],
    "tweepy_bytes_text.csv": [ANN | {"text": "Café in São Paulo\nAustin next"}],
    "tweet_harvest.csv": [ANN | PROFILE],
    "twint_mentions.csv": [ANN | GEOTAG | BOB],
    "twint_mentions.jsonl": [ANN | GEOTAG | BOB],
    "twint_zone_name.csv": [ANN],
    "v1_timeline_user_id.jsonl": [ANN | GEOTAG],
    "v1_with_added_keys.jsonl": [ANN | GEOTAG | PROFILE | BOB],
    "x_renamed_fields.jsonl": [by("1001", text="The start and the rest") | REPOST],
    "x_transparency.csv": [ANN | PROFILE | {"latitude": None}],
    "zeeschuimer.ndjson": [ANN | PROFILE | {"username": "ann", "id": "501"}],
}
LOSSES = {
    "cut_last_line.jsonl": "Skipped 1: cut off",
    "excel_zero_ids.csv": "end in zeros after 15 digits",
    "jetstream_profile_follow_quote.jsonl": "Skipped 1: follow",
    "jetstream_v2.jsonl": "Skipped 1: account deleted",
    "mangled_post_id.csv": "Ignored 2: unreadable id",
    "mastodon_direct_column.jsonl": "Skipped 1: not public",
    "mastodon_flat_direct.csv": "Skipped 1: not public",
    "r_na_ids.csv": "Skipped 2: no user",
    "reddit_deleted_author.jsonl": "Skipped 2: no user",
    "stream_grab.tar": "Skipped 1: post deleted",
}
BY_NUMBER = {"user_id": "1", "timestamp": "2", "latitude": "4", "longitude": "5", "text": "6"}


def assert_read_as(expected, name, **options):
    report = ReadReport()
    rows = rows_of(CASES / name, report=report, **options)
    assert len(rows) == len(expected)
    for found, wanted in zip(rows, expected, strict=True):
        rounded = {k: round(v, 6) if isinstance(v, float) else v for k, v in found.items()}
        assert {name: rounded[name] for name in wanted} == wanted
    return report


@pytest.mark.parametrize("name", POSTS)
def test_a_file_is_read_with_no_flags_and_any_loss_is_told(name):
    losses = list(assert_read_as(POSTS[name], name).losses())
    assert len(losses) == (name in LOSSES)
    assert all(LOSSES[name] in loss for loss in losses)


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        (
            "v1_column_override.jsonl",
            {"user_id": "user.screen_name"},
            [by("ann1", mentions=None) | GEOTAG | PROFILE],
        ),
        ("v1_column_override.jsonl", {"latitude": "geo.coordinates.0"}, [ANN | GEOTAG | BOB]),
        ("v1_column_override.jsonl", {"position": ""}, [ANN | PROFILE | {"latitude": None}]),
        ("v1_column_override.jsonl", {"latitude": ""}, [ANN | PROFILE | {"latitude": None}]),
        (
            "v1_column_override.jsonl",
            {"profile_location": ""},
            [GEOTAG | {"profile_location": None}],
        ),
        ("mastodon_direct_column.jsonl", {"user_id": "account.acct"}, []),
        (
            "mastodon_flat_direct.csv",
            {"user_id": "account.username"},
            [by("ann", mentions=["bob"])],
        ),
        ("mastodon_pin_field.jsonl", {"text": "content"}, [{"text": "Tacos"}]),
        ("x_renamed_fields.jsonl", {"text": "data.text"}, [by("1001", text="The start…")]),
    ],
)
def test_a_named_column_changes_one_field_and_leaves_the_rest(name, columns, expected):
    assert_read_as(expected, name, columns=columns)


def test_a_file_with_no_header_is_read_by_the_numbers_of_its_columns():
    expected = [by("USER_0000aaaa") | at("2010-03-03T04:15:26Z") | GEOTAG]
    assert_read_as(expected, "geotext_full_text.txt", encoding="latin-1", columns=BY_NUMBER)


def test_a_cut_archive_gives_the_posts_before_the_cut_and_a_warning():
    report = ReadReport()
    assert rows_of(CASES / "cut_stream.jsonl.gz", report=report)
    assert ["cut off" in loss for loss in report.losses()] == [True]


def test_jetstream_gives_follows_and_deletions():
    [follows] = assert_read_as([{}, {}], "jetstream_profile_follow_quote.jsonl").follows
    assert follows.rows() == [("did:plc:aaaa", "did:plc:cccc")]
    [notice] = assert_read_as([{}], "jetstream_v2.jsonl").notices
    assert notice[:3] == ("did:plc:bbbb", "forgotten", True)


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("twitter_archive_tweets.js", {}, "a personal archive from X"),
        ("geotext_full_text.txt", {}, "not UTF-8.* --encoding"),
        ("geotext_full_text.txt", {"encoding": "latin-1"}, "by its number if there is no header"),
        (
            "snscrape.jsonl",
            {"columns": {"user_id": "user.id", "text": "tweet.full_txt"}},
            "no tweet.full_txt",
        ),
        ("snscrape.jsonl", {"columns": {"lang": "user.langauge"}}, "no post has user.langauge"),
        ("rtweet.csv", {"columns": {"profile_location": "place"}}, "no post has place"),
    ],
)
def test_a_refusal_names_the_real_cause(name, options, complaint):
    with pytest.raises(InputError, match=complaint):
        rows_of(CASES / name, **options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("e_pandas_index_120.csv", [(str(1000 + i), str(2000 + i)) for i in range(120)]),
        ("e_id1.csv", [("1", "2"), ("2", "3")]),
        ("e_matrix_market.mtx", [("1", "2"), ("2", "3")]),
        ("e_user_follower.csv", [("bob", "ann"), ("cy", "ann")]),
    ],
)
def test_edges(name, expected):
    assert pl.concat(read_edges(CASES / name)).rows() == expected


def test_labels_need_no_header_but_must_not_be_swapped():
    assert read_labels(CASES / "l_noheader.tsv").rows() == [
        ("ann", 30.27, -97.74),
        ("bob", 40.71, -74.01),
    ]
    with pytest.raises(InputError, match="latitude and longitude are swapped"):
        read_labels(CASES / "labels_swapped_east_coast.csv")


ISO = "2024-03-31T18:05:00Z"
FLAT = {"user_id": 1001, "created_at": ISO, "text": "hi"}
VIEW = {"uri": "at://a/b/c", "author": {"did": "1001"}, "record": {"text": "x", "createdAt": ISO}}
BOX = {"latitude": 30.25, "longitude": -97.75}
MORE = {
    "twitteR": (
        '"","text","created","id","screenName","isRetweet","longitude","latitude"\n'
        '"1","hi",2024-03-31 18:05:00,"501","ann",TRUE,"-97.74","30.27"\n',
        [by("ann") | WHEN | GEOTAG | REPOST],
    ),
    "twitwi": (
        "id,timestamp_utc,user_screen_name,text,user_id,user_name,retweeted_id,place_type,"
        "place_coordinates,mentioned_ids\n"
        "5,1711908300,ann,hi,1001,Ann A,7,city,-98|30|-97.5|30.5,2|3\n",
        [ANN | BOX | REPOST | {"username": "ann", "mentions": ["2", "3"]}],
    ),
    "4CAT": (
        "id,timestamp,body,author,author_id,language_guess,is_retweet,mentions,long_lat\n"
        '5,2024-03-31 18:05:00,hi,ann,1001,en,yes,"bob,cy","-97.74,30.27"\n',
        [ANN | GEOTAG | REPOST | {"username": "ann", "lang": "en", "mentions": ["bob", "cy"]}],
    ),
    "rtweet's box": (
        "user_id,created_at,text,mentions_user_id,bbox_coords\n"
        f'1001,{ISO},hi,"c(""2002"")",-98 -97.5 -97.5 -98 30 30 30.5 30.5\n',
        [ANN | BOX | BOB],
    ),
    "PostGIS": (
        "user_id,created_at,text,is_retweet,mentions,geom\n1001,2024-03-31 18:05:00+00,hi,t,{2002},"
        "0101000020E61000008FC2F5285C6F58C085EB51B81E453E40\n",
        [ANN | GEOTAG | BOB | REPOST],
    ),
    "a column of JSON": ("n\tdoc\n1\t" + json.dumps(FLAT) + "\n", [ANN]),
    "joined files": (f"user_id,timestamp,text\n1001,{ISO},a\n" * 2, [ANN] * 2),
    "a zone's column": (
        "user_id,date,time,timezone,text\n1001,2024-03-31,20:05,Europe/Paris,a\n",
        [ANN],
    ),
    "MongoDB": (FLAT | {"created_at": {"$date": {"$numberLong": "1711908300000"}}}, [ANN]),
    "pandas, split": ({"columns": list(FLAT), "data": [list(FLAT.values())]}, [ANN]),
    "R's columns": ({name: [value] * 2 for name, value in FLAT.items()}, [ANN] * 2),
    "Debezium": ([{"payload": {"before": FLAT, "after": a}} for a in (FLAT, None)], [ANN]),
    "GeoJSON": (
        {"features": [{"geometry": {"coordinates": [-97.74, 30.27]}, "properties": FLAT}]},
        [ANN | GEOTAG],
    ),
    "Bluesky's feed": ({"feed": [{"post": VIEW, "reply": {"parent": VIEW}}]}, [ANN]),
    "Bluesky's thread": ({"thread": {"post": VIEW, "replies": [{"post": VIEW}]}}, [ANN] * 2),
    "Mastodon's search": ({"accounts": [{"id": "1"}], "statuses": [status()]}, [by("7")]),
    "an API's reply": ({"message": "ok", "timestamp": 1, "items": [FLAT]}, [ANN]),
    "Reddit's listing": ({"data": {"after": "t3_x", "children": [{"data": FLAT}]}}, [ANN]),
}


@pytest.mark.parametrize(("content", "expected"), MORE.values(), ids=MORE)
def test_more_forms_are_read_with_no_flags(tmp_path, content, expected):
    text = content if isinstance(content, str) else json.dumps(content)
    assert_read_as(expected, write(tmp_path / "posts", text))


@pytest.mark.parametrize(
    "text",
    [
        "node1,node2\na,b\n",
        '"V1" "V2"\n"1" a b\n',
        '"","V1","V2"\n"1",a,b\n',
        "from,to\na,b\nfrom,to\n",
    ],
)
def test_neither_a_header_nor_a_row_number_is_an_edge(tmp_path, text):
    assert pl.concat(read_edges(write(tmp_path / "edges", text))).rows() == [("a", "b")]
