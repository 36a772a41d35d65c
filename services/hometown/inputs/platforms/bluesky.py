"""Bluesky Jetstream events."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, convert, field

from hometown.core.notices import Restriction
from hometown.inputs.post import (
    OTHER_NOTICE,
    POST_DELETED,
    Items,
    Notice,
    Post,
    account_notice,
    screened,
)

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"


class _Link(Struct):
    uri: str

    @property
    def author(self) -> str:
        return self.uri.removeprefix("at://").partition("/")[0]


class _Reply(Struct):
    parent: _Link


class _Feature(Struct):
    kind: str = field(name="$type", default="")
    did: str = ""


class _Facet(Struct):
    features: list[_Feature] = []


class _Record(Struct, rename="camel"):
    created_at: str = ""
    text: str = ""
    facets: list[_Facet] | None = None
    reply: _Reply | None = None
    subject: _Link | None = None
    langs: list[str] | None = None


class _Profile(Struct):
    description: str | None = None
    labels: dict[str, Any] = {}


class _Commit(Struct):
    operation: str
    collection: str
    rkey: str
    record: Any = None


class _Account(Struct):
    active: bool = True
    status: str | None = None


class _Event(Struct):
    did: str
    time_us: int | str
    commit: _Commit | None = None
    account: _Account | None = None


def read(record: dict[str, Any]) -> Items | None:
    payload = record.get("payload")
    if isinstance(payload, dict) and "did" in payload and "time" in payload:
        commit = payload if "collection" in payload else None
        record = payload | {"time_us": payload["time"], "commit": commit}
    if "did" not in record or "time_us" not in record:
        return None
    event = convert(record, _Event)
    if event.commit and event.commit.collection == "app.bsky.actor.profile" and event.commit.record:
        profile = convert(event.commit.record, _Profile)
        values = profile.labels.get("values") or ()
        opted_out = {"val": "!no-unauthenticated"} in values
        post = Post(event.did, event.time_us, "", profile_bio=profile.description)
        return screened(post, {Restriction.OPTED_OUT: opted_out})
    return [_item(event)]


def _item(event: _Event) -> Post | Notice:
    commit, account = event.commit, event.account
    if account and account.status not in ("desynchronized", "throttled"):
        is_deleted = not account.active and account.status == "deleted"
        restriction = Restriction.FORGOTTEN if is_deleted else Restriction.SUSPENDED
        return account_notice(event.did, restriction, not account.active, event.time_us)
    if not commit or commit.collection not in (_POST, _REPOST):
        return OTHER_NOTICE
    if commit.operation != "create":
        return POST_DELETED if commit.operation == "delete" else OTHER_NOTICE
    record = convert(commit.record, _Record)
    mentions = [
        feature.did
        for facet in record.facets or ()
        for feature in facet.features
        if feature.kind == "app.bsky.richtext.facet#mention"
    ]
    # Replies and reposts name no account in their text, as they do on other platforms.
    addressed = record.reply.parent if record.reply else record.subject
    if addressed and addressed.author != event.did and addressed.author not in mentions:
        mentions.append(addressed.author)
    return Post(
        event.did,
        _written_at(record.created_at, event.time_us),
        record.text,
        commit.rkey,
        is_repost=commit.collection == _REPOST,
        mentions=list(mentions),
        lang=record.langs[0] if record.langs else None,
    )


def _written_at(claimed: str, received: int | str) -> str | int:
    """Clients set `createdAt` freely. It may be earlier than the server's time, but not later."""
    with suppress(ValueError):
        created = datetime.fromisoformat(claimed)
        received_us = (
            received
            if isinstance(received, int)
            else datetime.fromisoformat(received).timestamp() * 1e6
        )
        if created.tzinfo and created.timestamp() * 1e6 <= received_us:
            return created.isoformat()
    return received
