"""The page of users by town and of recent events. It shows counts, never a person."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from hometown.evaluation.metrics import LEAST_USERS_A_TOWN
from hometown.reports.atlas import Mark, draw_map, full_name
from hometown.reports.markup import counted, legend, page, panel, table, tag


def map_page(town_counts: pl.DataFrame, events: Sequence[Mapping[str, Any]]) -> str:
    """`town_counts` has one row a town: its gazetteer columns and `users`.

    Towns with fewer than ten users leave no trace, not even in the map's extent.
    """
    shown = town_counts.filter(pl.col("users") >= LEAST_USERS_A_TOWN)
    towns = shown.sort("users", "geonames_id", descending=[True, False]).to_dicts()
    newest_first = sorted(events, key=_start_of, reverse=True)
    users = int(shown["users"].sum())
    hidden = int(town_counts["users"].sum()) - users

    summary = f"{counted(users, 'user')} in {counted(len(towns), 'town')}"
    summary += f", and {counted(len(events), 'event')}."
    privacy = f"Towns with fewer than {LEAST_USERS_A_TOWN} users are hidden"
    privacy += f" ({counted(hidden, 'user')} in all)." if hidden else "."
    drawing = draw_map([_town_mark(town) for town in towns], [_event_mark(e) for e in newest_first])
    key = legend(("main", "A town; its area shows its users"), ("event", "An event"))
    rows = ((_name_of(town), f"{town['users']:,}") for town in towns)
    return page(
        "Where users live",
        summary,
        tag(
            "div",
            panel(
                "Map",
                "Point at a mark for its figures. Grey is settled land.",
                drawing,
                key,
            ),
            panel("Towns", privacy, table(["Town", "Users"], rows, figures=1)),
            class_="beside",
        ),
        _events_panel(newest_first),
    )


def _events_panel(events: Sequence[Mapping[str, Any]]) -> Element:
    if not events:
        return panel("Events", "No events to show.")
    headings = ["Began (UTC)", "Town", "Terms", "Posts", "Users"]
    rows = (
        (_began(e), _name_of(e), ", ".join(e["terms"]), f"{e['posts']:,}", f"{e['users']:,}")
        for e in events
    )
    note = "Bursts of posts about one thing in one place, newest first."
    return panel("Events", note, table(headings, rows, figures=2))


def _town_mark(town: Mapping[str, Any]) -> Mark:
    detail = f"{_name_of(town)}: {town['users']:,} users"
    return Mark(town["latitude"], town["longitude"], town["place"], detail, town["users"])


def _event_mark(event: Mapping[str, Any]) -> Mark:
    detail = f"{_name_of(event)}, {_began(event)} UTC: {', '.join(event['terms'])}"
    name = next(iter(event["terms"]), "")
    return Mark(event["latitude"], event["longitude"], name, detail, event["users"], "event")


def _name_of(town: Mapping[str, Any]) -> str:
    return full_name(town["place"], town["state"], town["country"])


def _start_of(event: Mapping[str, Any]) -> datetime:
    return datetime.fromisoformat(event["started_at"])


def _began(event: Mapping[str, Any]) -> str:
    return f"{_start_of(event):%Y-%m-%d %H:%M}"
