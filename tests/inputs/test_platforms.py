"""Platforms' payloads, on the topic and in files."""

import json

import pytest

from hometown.inputs.posts import ReadReport
from tests.inputs.samples import (
    AUSTIN_BOX,
    BIG_ID,
    WHEN_MS,
    as_json,
    decode,
    jetstream,
    jetstream_account,
    place,
    row,
    rows_of,
    status,
    tweet,
    tweet_v2,
    write,
)

ANN = {"user_id": BIG_ID, "profile_location": "Austin, TX"}
TWEET = row(**ANN, id="1500000000000000001", text="hi @Bob", mentions=["22"])
IN_AUSTIN = {"latitude": 30.25, "longitude": -97.75}
TWEET_V2 = row(
    **ANN, username="ann", **IN_AUSTIN, id="15", text="hi @Bob @Cy @Di", mentions=["22", "33", "Di"]
)
SKEET = row(user_id="did:plc:a", id="3k", mentions=[])
TOOT = row(
    user_id="7",
    id="103",
    text="fish & chips\nat #Leeds\nok",
    profile_location="Leeds",
    mentions=["8"],
    username="ann",
)
LONG = {"full_text": "all of it", "entities": {"user_mentions": []}}
MENTION = {"features": [{"$type": "app.bsky.richtext.facet#mention", "did": "did:plc:b"}]}
LINK = {"features": [{"$type": "app.bsky.richtext.facet#link", "uri": "https://example.org"}]}
THEIR_POST = {"uri": "at://did:plc:c/app.bsky.feed.post/1", "cid": "x"}

POSTS = {
    "tweet": (tweet(), TWEET),
    "extended": (tweet(extended_tweet=LONG), TWEET | {"text": "all of it", "mentions": []}),
    "retweet": (tweet(retweeted_status=tweet()), TWEET | {"is_repost": True}),
    "geo is latitude first": (tweet(geo={"coordinates": [30.25, -97.75]}), TWEET | IN_AUSTIN),
    "coordinates are not": (tweet(coordinates={"coordinates": [-97.75, 30.25]}), TWEET | IN_AUSTIN),
    "town box": (tweet(place=place(*AUSTIN_BOX)), TWEET | IN_AUSTIN),
    "large box": (tweet(place=place(-106.6, 25.8, -93.5, 36.5)), TWEET),
    "small state": (tweet(place=place(*AUSTIN_BOX, kind="admin")), TWEET),
    "box on the date line": (
        tweet(place=place(179.875, -17, -179.625, -16.5)),
        TWEET | {"latitude": -16.75, "longitude": -179.875},
    ),
    "v2": (tweet_v2(), TWEET_V2),
    "v2 point": (
        tweet_v2(geo={"place_id": "p", "coordinates": {"type": "Point", "coordinates": [2, 1]}}),
        TWEET_V2 | {"latitude": 1, "longitude": 2},
    ),
    "v2 retweet": (
        tweet_v2(referenced_tweets=[{"type": "retweeted", "id": "1"}]),
        TWEET_V2 | {"is_repost": True},
    ),
    "v2 quote": (tweet_v2(referenced_tweets=[{"type": "quoted", "id": "1"}]), TWEET_V2),
    "v2 long": (tweet_v2(note_tweet={"text": "all"}), TWEET_V2 | {"text": "all", "mentions": None}),
    "v2 bare": (
        tweet_v2()["data"],
        row(user_id=BIG_ID, id="15", text=TWEET_V2["text"], mentions=["22", "cy", "Di"]),
    ),
    "bluesky": (jetstream(text="hello"), SKEET),
    "bluesky reply": (
        jetstream(text="hello", facets=[LINK, MENTION], reply={"parent": THEIR_POST}),
        SKEET | {"mentions": ["did:plc:b", "did:plc:c"]},
    ),
    "bluesky repost": (
        jetstream("app.bsky.feed.repost", subject=THEIR_POST),
        SKEET | {"text": "", "is_repost": True, "mentions": ["did:plc:c"]},
    ),
    "bluesky post-dated": (
        jetstream(text="hello", createdAt="2099-01-01T00:00:00Z"),
        SKEET | {"time_ms": WHEN_MS + 5},
    ),
    "mastodon": (status(), TOOT),
    "mastodon boost": (
        status(content="", reblog=status(account={"id": "9"})),
        TOOT | {"is_repost": True, "mentions": ["9"]},
    ),
    "mastodon event": ({"stream": ["a"], "event": "update", "payload": json.dumps(status())}, TOOT),
}
NOTICES = [
    ({"delete": {"status": {"id_str": "1", "user_id_str": "3"}}}, "post_deleted"),
    ({"limit": {"track": 12}}, "limit_notice"),
    ({"data": {"delete": {"tweet": {"id": "1", "author_id": "3"}}}}, "post_deleted"),
    ({"meta": {"result_count": 0}}, "other_notice"),
    (jetstream(operation="delete"), "post_deleted"),
    (jetstream("app.bsky.feed.like", subject=THEIR_POST), "other_notice"),
    (jetstream_account("throttled"), "other_notice"),
    ({"event": "delete", "payload": "103"}, "post_deleted"),
    (status(visibility="direct"), "not_public"),
    (status(visibility="unlisted"), "not_public"),
]


def from_a_file(tmp_path, *payloads):
    report = ReadReport()
    path = write(tmp_path / "a.jsonl", b"\n".join(as_json(*payloads)))
    return rows_of(path, report=report), report


@pytest.mark.parametrize(("payload", "expected"), POSTS.values(), ids=POSTS)
def test_a_payload_gives_the_same_row_from_the_topic_and_a_file(tmp_path, payload, expected):
    assert decode(payload).posts.to_dicts() == [expected]
    assert from_a_file(tmp_path, payload)[0] == [expected]


@pytest.mark.parametrize(("payload", "reason"), NOTICES)
def test_notices_are_skipped_and_counted(tmp_path, payload, reason):
    decoded = decode(payload)
    assert (decoded.skipped, decoded.notices) == ({reason: 1}, [])
    assert from_a_file(tmp_path, payload) == ([], ReadReport(decoded.skipped))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (tweet_v2() | {"data": [tweet_v2()["data"]] * 2}, TWEET_V2),
        ({"statuses": [tweet()] * 2, "search_metadata": {}}, TWEET),
        ([status()] * 2, TOOT),
    ],
)
def test_a_page_is_split_in_a_file_and_dead_on_the_topic(tmp_path, page, expected):
    assert from_a_file(tmp_path, page, page)[0] == [expected] * 4
    assert decode(page).dead[0][1] == "many_posts"


def test_a_v2_tweet_without_the_needed_fields_says_which():
    [(_, _, detail)] = decode({"data": {"id": "1", "text": "a"}}).dead
    assert "author_id" in detail
