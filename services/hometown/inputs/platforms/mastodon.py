"""Mastodon statuses, bare or as events of the streaming API."""

import html
import re
from typing import Any

import msgspec
from msgspec import Struct, convert

from hometown.core.notices import Restriction
from hometown.inputs.post import OTHER_NOTICE, POST_DELETED, Items, Notice, Post, screened

_BREAK = re.compile(r"<br\s*/?>|</(?:p|li|blockquote)>")
_TAG = re.compile(r"<[^<>]*>")
_LOCATION_FIELDS = {
    *("location", "home", "city", "based in", "lives in", "📍"),
    *("ort", "wohnort", "standort", "lieu", "ville", "ubicación", "場所", "所在地", "居住地"),
}


class _Field(Struct):
    name: str
    value: str


class _Account(Struct):
    id: str | int
    fields: list[_Field] | None = None
    acct: str | None = None
    note: str | None = None
    bot: bool | None = None
    noindex: bool | None = None
    indexable: bool | None = None
    suspended: bool | None = None


class _Status(Struct):
    id: str | int
    created_at: str
    account: _Account
    content: str
    spoiler_text: str = ""
    visibility: str = "public"
    language: str | None = None
    mentions: list[_Account] = []
    reblog: "_Status | None" = None


def read(record: dict[str, Any]) -> Items | None:
    if isinstance(record.get("account"), dict) and "content" in record:
        return _items(convert(record, _Status))
    if "event" not in record or not record.keys() <= {"stream", "event", "payload"}:
        return None
    if record["event"] != "update":
        return [POST_DELETED if record["event"] == "delete" else OTHER_NOTICE]
    payload = record.get("payload")
    status = msgspec.json.decode(payload) if isinstance(payload, str) else payload
    return _items(convert(status, _Status))


def _items(status: _Status) -> Items:
    account = status.account
    is_stated = account.noindex is not None or account.indexable is not None
    shown = {
        Restriction.OPTED_OUT: (account.noindex or account.indexable is False)
        if is_stated
        else None,
        Restriction.SUSPENDED: bool(account.suspended) if is_stated else account.suspended,
    }
    items = screened(_post(status), shown)
    if status.visibility != "public":
        items[0] = Notice("not_public")
    return items


def _post(status: _Status) -> Post:
    shown = status.reblog or status
    addressed = [status.reblog.account] if status.reblog else status.mentions
    locations = (
        _plain_text(field.value)
        for field in status.account.fields or ()
        if field.name.strip(": ").casefold() in _LOCATION_FIELDS
    )
    return Post(
        status.account.id,
        status.created_at,
        f"{shown.spoiler_text}\n{_plain_text(shown.content)}".strip(),
        status.id,
        profile_location=next(locations, None),
        is_repost=status.reblog is not None,
        mentions=[account.id for account in addressed],
        profile_bio=_plain_text(status.account.note or "").strip(),
        lang=status.language,
        username=status.account.acct,
        is_bot=status.account.bot,
    )


def _plain_text(markup: str) -> str:
    # Other tags leave no space, since links and hashtags are split over several spans.
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", markup)))
