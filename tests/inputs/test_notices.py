"""What platforms say of their accounts."""

import pytest

from hometown.core.notices import AccountNotice, Restriction
from hometown.inputs.messages import MessageDecoder, encode_notice
from hometown.inputs.report import ReadReport
from tests.inputs.samples import (
    WHEN,
    WHEN_MS,
    as_json,
    decode,
    jetstream,
    post,
    rows_of,
    status,
    tweet,
    tweet_v2,
    write,
)

FORGOTTEN, PROTECTED, SUSPENDED, OPTED_OUT, SCRUBBED = Restriction
TWITTER_EVENTS = {
    "user_delete": (FORGOTTEN, True),
    "user_protect": (PROTECTED, True),
    "user_unprotect": (PROTECTED, False),
    "user_suspend": (SUSPENDED, True),
    "user_unsuspend": (SUSPENDED, False),
    "scrub_geo": (SCRUBBED, True),
}
BLUESKY_STATUSES = {
    "deleted": (FORGOTTEN, True),
    "takendown": (SUSPENDED, True),
    "suspended": (SUSPENDED, True),
    "deactivated": (SUSPENDED, True),
    None: (SUSPENDED, False),
}
HIDDEN = {"$type": "com.atproto.label.defs#selfLabels", "values": [{"val": "!no-unauthenticated"}]}


def events():
    for kind, meant in TWITTER_EVENTS.items():
        user = {"user_id": 3, "user_id_str": "3"} if kind == "scrub_geo" else {"id": 3}
        yield {kind: user | {"timestamp_ms": str(WHEN_MS)}}, meant
        yield {"data": {kind: {"user": {"id": "3"}, "event_at": WHEN}}}, meant
    for name, meant in BLUESKY_STATUSES.items():
        account = {"active": False, "status": name} if name else {"active": True}
        yield {"did": "3", "time_us": WHEN_MS * 1000, "kind": "account", "account": account}, meant
        yield {"$type": "message", "payload": {"did": "3", "time": WHEN, "account": account}}, meant


def profile(**record):
    event = jetstream("app.bsky.actor.profile", "update", description="Baker", **record)
    return event | {"did": "3", "time_us": WHEN_MS * 1000}


def by_v2(**user):
    return tweet_v2(author_id="3") | {"includes": {"users": [{"id": "3"} | user]}}


@pytest.mark.parametrize(("payload", "meant"), list(events()))
def test_an_account_event_gives_a_notice(tmp_path, payload, meant):
    decoded, report = decode(payload), ReadReport()
    assert decoded.notices == [AccountNotice("3", *meant, WHEN_MS)]
    assert decoded.skipped == {"account_deleted" if FORGOTTEN in meant else "account_notice": 1}
    assert rows_of(write(tmp_path / "a.jsonl", *as_json(payload)), report=report) == []
    assert report.notices == decoded.notices


@pytest.mark.parametrize(
    ("payload", "shown"),
    [
        (tweet(user={"id": 3, "protected": True}), {PROTECTED: True}),
        (tweet(user={"id": 3, "protected": False}), {PROTECTED: False}),
        (by_v2(protected=True), {PROTECTED: True}),
        (by_v2(protected=False), {PROTECTED: False}),
        (status(account={"id": "3", "noindex": True}), {OPTED_OUT: True, SUSPENDED: False}),
        (status(account={"id": "3", "indexable": False}), {OPTED_OUT: True, SUSPENDED: False}),
        (status(account={"id": "3", "indexable": True}), {OPTED_OUT: False, SUSPENDED: False}),
        (status(account={"id": "3", "suspended": True}), {SUSPENDED: True}),
        (profile(labels=HIDDEN), {OPTED_OUT: True}),
        (profile(), {OPTED_OUT: False}),
        (tweet(), {}),
        (post(), {}),
    ],
)
def test_a_post_shows_its_authors_restrictions_and_is_skipped_under_one(payload, shown):
    decoded = decode(payload)
    assert set(decoded.notices) == {AccountNotice("3", *each, WHEN_MS) for each in shown.items()}
    assert len(decoded.posts) == (not any(shown.values()))
    assert +decoded.skipped == ({"restricted_account": 1} if any(shown.values()) else {})


def test_a_post_with_no_time_lifts_nothing():
    assert decode(tweet(created_at="soon", user={"id": 3, "protected": False})).notices == []


def test_of_repeated_notices_the_newest_is_kept():
    public = [tweet(created_at=at, user={"id": 3, "protected": False}) for at in (5, 9, 7)]
    assert decode(*public).notices == [AccountNotice("3", PROTECTED, False, 9000)]


def test_encoded_notices_are_read_back_in_order():
    notices = [AccountNotice("é", kind, kind != PROTECTED, WHEN_MS) for kind in Restriction]
    notices += [AccountNotice("007", FORGOTTEN), AccountNotice("007", SUSPENDED, False)]
    assert MessageDecoder().decode(list(map(encode_notice, notices))).notices == notices
