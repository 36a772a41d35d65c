"""The records inside envelopes, pages of results and other wrappers."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from hometown.inputs.cells import structure
from hometown.inputs.faults import MALFORMED
from hometown.inputs.mapping import Layout, plain_name

# Where one of these holds records, whatever stands beside it is only their context.
_ENVELOPES = "data payload after fullDocument _source statuses post tweet value children properties"
_DEEPEST = 8
_NO_POST = {"meta": True}


def unwrap(value: Any, layout: Layout, depth: int = 0) -> list[Any]:
    """The records that a value holds, or else the value itself."""
    if isinstance(value, list) and depth < _DEEPEST:
        return [each for item in value for each in unwrap(item, layout, depth + 1)] or [_NO_POST]
    if type(value) is not dict or not value or depth >= _DEEPEST:
        return [value]
    if not (missing := _count_missing(layout, tuple(value))):
        return _by_row(value) if type(next(iter(value.values()))) in (dict, list) else [value]
    if value.keys() <= {"stream", "event", "payload"} and value.get("event", "update") != "update":
        return [value]
    for key in _ENVELOPES.split():
        if key in value and isinstance(inner := structure(value[key]), dict | list):
            return unwrap(_in_context(inner, value, layout), layout, depth + 1)
    # What lacks only one field may be a faulty post, and a lone post inside it a quoted one.
    inner = (v for key, v in value.items() if key != "before")  # A row that Debezium saw deleted.
    inner = (v for v in inner if missing > 1 or isinstance(v, list))
    lists = [v for v in inner if _holds_posts(v, layout, depth + 1)]
    return unwrap(lists, layout, depth) if lists else [value]


def unflattened(row: dict[str, Any]) -> dict[str, Any]:
    """A table's row with its envelope made whole, from columns such as `data.text` or from JSON."""
    record: dict[str, Any] = {}
    for name, value in row.items():
        outer, _, inner = name.partition(".")
        if value is not None and inner and isinstance(record.setdefault(outer, {}), dict):
            record[outer][inner] = value
        elif value is not None:
            record[name] = structure(value)
    return record


def wraps_records(rows: Iterable[dict[str, Any]], layout: Layout) -> bool:
    inner = (record for row in rows for record in unwrap(unflattened(row), layout))
    return any(isinstance(each, dict) and not layout.missing(tuple(each)) for each in inner)


@lru_cache(maxsize=256)
def _count_missing(layout: Layout, keys: tuple[str, ...]) -> int:
    return len(layout.missing(keys))


def _holds_posts(value: Any, layout: Layout, depth: int) -> bool:
    if isinstance(value, dict) and not _count_missing(layout, tuple(value)):
        return True
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < _DEEPEST and any(_holds_posts(item, layout, depth + 1) for item in items)


def _by_row(table: dict[str, Any]) -> list[Any]:
    """pandas writes `{column: {row: value}}` and R `{column: [value]}`. Else it is one record."""
    columns = [dict(enumerate(c)) if isinstance(c, list) else c for c in table.values()]
    if not all(type(column) is dict and column.keys() == columns[0].keys() for column in columns):
        return [table]
    rows = ([column[row] for column in columns] for row in columns[0])
    return [dict(zip(table, row, strict=True)) for row in rows] or [table]


def _in_context(inner: Any, outer: dict[str, Any], layout: Layout) -> Any:
    """What an envelope holds, with what the envelope says of it."""
    items = inner if isinstance(inner, list) else [inner]
    with suppress(*MALFORMED):
        if "geometry" in outer:  # A GeoJSON feature.
            items = [{"geometry": outer["geometry"]} | inner]
        elif "replies" in outer:  # A Bluesky thread.
            items = [inner, *outer["replies"]]
        elif "columns" in outer:  # pandas' `orient="split"`.
            items = [dict(zip(outer["columns"], row, strict=True)) for row in items]
        elif "includes" in outer:
            _expand(items, outer["includes"])
        elif "data" in outer and len(inner) == 1 and type(*inner.values()) is dict:
            items = [inner | _NO_POST]  # One of Twitter's compliance events, known or not.
    named = {plain_name(path.partition(".")[0]) for path in layout.chosen.values()}
    if context := named and {k: v for k, v in outer.items() if plain_name(k) in named}:
        return [context | item if isinstance(item, dict) else item for item in items]
    return items


def _expand(tweets: list[Any], includes: dict[str, Any]) -> None:
    """Twitter's API v2 lists the users and places of a page beside its tweets."""
    users, places = (
        {str(each.get("id")): each for each in structure(includes.get(kind)) or ()}
        for kind in ("users", "places")
    )
    ids = {str(user.get("username")).lower(): id_ for id_, user in users.items()}
    for tweet in tweets:
        with suppress(*MALFORMED):
            tweet["author"] = tweet.get("author") or users.get(str(tweet.get("author_id")))
            if place := places.get(str((tweet.get("geo") or {}).get("place_id"))):
                tweet["geo"] |= place
            for content in (tweet, tweet.get("note_tweet") or tweet.get("note_post") or {}):
                for user in (content.get("entities") or {}).get("mentions") or ():
                    user["id"] = user.get("id") or ids.get(str(user.get("username")).lower())
