"""How to read the values that `spellings.py` finds, where a platform has its own way with them."""

import html
import re
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from hometown.inputs.cells import structure
from hometown.inputs.times import ZONE_HOURS
from hometown.inputs.values import is_true

_BREAK = re.compile(r"<br\s*/?>|</(?:p|li|blockquote)>")
_TAG = re.compile(r"<[^<>]*>")
_BARE_LINK = re.compile(r"(?<![\w/@.:-])(?=(?:[a-z0-9-]+\.)+[a-z]{2,}/)")
_GUARDED_ID = re.compile(r"x[0-9]+")
_RFC_3339 = re.compile(r"....-..-..T..:..:..(?:\.[0-9]+)?Z")
_OFFSET = re.compile(r"[+-][0-9]{2}:?[0-9]{2}")
_LOCATION_FIELDS = {
    *("location", "home", "city", "based in", "lives in"),
    *("ort", "wohnort", "standort", "lieu", "ville", "ubicación", "場所", "所在地", "居住地"),
}


def unguarded(id_: Any, other_id: Any) -> str | None:
    """rtweet puts an x before every id, to keep spreadsheets off it."""
    is_guarded = _GUARDED_ID.fullmatch(str(id_)) and _GUARDED_ID.fullmatch(str(other_id))
    return id_[1:] if is_guarded else None


def unguarded_list(ids: Any) -> Any:
    return re.sub(r"\bx(?=[0-9])", "", ids) if isinstance(ids, str) else ids


def after_colon(urn: Any) -> str:
    return str(urn).rpartition(":")[2]


def after_slash(uri: str) -> str:
    return uri.rpartition("/")[2]


def owner(uri: str) -> str:
    return uri.removeprefix("at://").partition("/")[0]


def if_text(id_: Any) -> str | None:
    """pandas turns `id_str` into a number and rounds it, but leaves `id` alone."""
    return id_ if isinstance(id_, str) else None


def written_at(received: Any, claimed: Any) -> Any:
    """Clients set `createdAt` freely. It may be earlier than the server's time, but not later."""
    with suppress(ValueError, TypeError):
        created = datetime.fromisoformat(claimed := str(claimed))
        is_epoch = type(received) is int or str(received).isdigit()
        latest = (
            int(received) / 1e6 if is_epoch else datetime.fromisoformat(str(received)).timestamp()
        )
        if created.tzinfo and created.timestamp() <= latest:
            return claimed if _RFC_3339.fullmatch(claimed) else created.isoformat()
    return received


def with_offset(time: Any, offset: Any) -> str | None:
    """twint ends a time with its zone's name, which may be ambiguous, and has the offset apart."""
    rest, _, zone = str(time).rpartition(" ")
    is_unknown = zone.isalpha() and zone not in (*ZONE_HOURS, "AM", "PM")
    return f"{rest} {offset}" if is_unknown and _OFFSET.fullmatch(str(offset)) else None


def day_and_clock(day: Any, clock: Any, zone: Any) -> str | None:
    clock = str(clock)
    if re.fullmatch(r"[0-9]{1,6}", clock):
        clock = ":".join(re.findall("..", clock.zfill(4 if len(clock) <= 4 else 6)))
    if ":" in str(day) or not re.match(r"[0-9]{1,2}:[0-9]{2}", clock):
        return None
    if "/" in str(zone):
        return datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=ZoneInfo(zone)).isoformat()
    is_zone = _OFFSET.fullmatch(str(zone)) or re.fullmatch(r"[A-Z]{3,4}", str(zone))
    return f"{day} {clock} {zone if is_zone else ''}"


def from_html(markup: str, warning: str | None = None) -> str:
    # Other tags leave no space, since links and hashtags are split over several spans.
    text = html.unescape(_TAG.sub("", _BREAK.sub("\n", markup)))
    return f"{warning or ''}\n{text}".strip()


def with_whole_links(text: str) -> str:
    """Bluesky's app writes links without a scheme, so their parts would pass for words."""
    return _BARE_LINK.sub("https://", text) if text.count("/") else text


def joined(parts: Any) -> str | None:
    """Telegram splits a text wherever its formatting changes."""
    if not isinstance(parts, list):
        return None
    return "".join(part["text"] if isinstance(part, dict) else part for part in parts)


def titled(title: Any, body: Any) -> str:
    return f"{title}\n{body}" if body and body not in ("[removed]", "[deleted]") else str(title)


def location_field(fields: Any) -> str | None:
    for field in structure(fields):
        words = " ".join(re.findall(r"\w+", field["name"].casefold()))
        if words in _LOCATION_FIELDS or (not words and "📍" in field["name"]):
            return from_html(field["value"])
    return None


def is_filled(value: Any) -> bool | None:
    if isinstance(value, dict):
        return any(item is not None for item in value.values()) or None
    return str(value).lower() not in ("false", "0", "nan", "none", "null", "[]", "{}") or None


def is_retweeted(references: Any) -> bool:
    references = structure(references)
    if isinstance(references, list):
        return any(reference["type"] == "retweeted" for reference in references)
    return bool(references == "retweeted")


def addressed(author: Any, facets: Any, *uris: str | None) -> list[str]:
    """Bluesky's replies, reposts and quotes name no account in their text, as others' do."""
    if not facets and not any(uris):
        return []
    facets = structure(facets)
    features = (each for facet in facets or () for each in facet.get("features") or ())
    accounts = [feature["did"] for feature in features if feature.get("did")]
    for uri in filter(None, uris):
        if (account := owner(uri)) not in (author, *accounts):
            accounts.append(account)
    return accounts


def mention_tags(tags: Any) -> list[str]:
    return [tag["href"] for tag in structure(tags) if tag["type"] == "Mention"]


def names(accounts: Any) -> Any:
    if not isinstance(listed := structure(accounts), list):
        return accounts
    keys = "acct", "screen_name", "username"
    return [
        next(filter(None, map(a.get, keys)), None) if isinstance(a, dict) else a for a in listed
    ]


def is_inactive(is_active: Any, status: Any) -> bool | None:
    """Two statuses speak of the account's server, and deletion is a restriction of its own."""
    return None if status in ("desynchronized", "throttled", "deleted") else not is_true(is_active)


def is_hidden(labels: Any) -> bool:
    return any(a["val"] == "!no-unauthenticated" and not a.get("neg") for a in structure(labels))


def not_public(audience: Any) -> str | None:
    """An unlisted note has the public in `cc`, not in `to`."""
    return None if "Public" in str(audience) else "not_public"
