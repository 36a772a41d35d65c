"""Bluesky Jetstream events."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, convert, field

from hometown.inputs.post import OTHER_NOTICE, POST_DELETED, Items, Notice, Post, account_deleted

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
    time_us: int
    commit: _Commit | None = None
    account: _Account | None = None


def read(record: dict[str, Any]) -> Items | None:
    return [_item(convert(record, _Event))] if "did" in record and "time_us" in record else None


def _item(event: _Event) -> Post | Notice:
    commit, account = event.commit, event.account
    if account and not account.active and account.status == "deleted":
        return account_deleted(event.did)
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
    )


def _written_at(claimed: str, received_us: int) -> str | int:
    """Clients set `createdAt` freely. It may be earlier than the server's time, but not later."""
    with suppress(ValueError):
        created = datetime.fromisoformat(claimed)
        if created.tzinfo and created.timestamp() * 1e6 <= received_us:
            return created.isoformat()
    return received_us
