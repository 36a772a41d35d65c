"""The page of people by area and of incidents. It shows counts, never a person."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import msgspec
import polars as pl

from hometown.counting.areas import FEWEST_USERS
from hometown.reports.atlas import base_map, full_name, map_frame
from hometown.reports.markup import counted, legend, page, panel, table, tag

LEVELS = {"country": "countries", "state": "states", "town": "towns"}
_AREA_COLUMNS = ["code", "name", "latitude", "longitude", "users", "users_low", "users_high"]

Entries = Sequence[Mapping[str, Any]]


class People(msgspec.Struct, frozen=True):
    users: int
    by_level: Mapping[str, pl.DataFrame]
    """A count for each of `LEVELS`, with each area's middle. Pooled rows have no `code`."""
    notes: Sequence[str]
    """How they were counted, which stands under the map, then who was left out."""


class Content(msgspec.Struct, frozen=True):
    """All that the page shows, as `map.js` takes it."""

    summary: str
    notes: list[str]
    areas: list[dict[str, Any]]
    incidents: list[dict[str, Any]]


def map_content(people: People, incidents: Entries = (), events: Entries = ()) -> Content:
    """Areas with fewer than ten users leave no trace, not even in the map's extent."""
    areas, pooled = [], []
    for level, counts in people.by_level.items():
        named = counts.filter(pl.col("code").is_not_null()).select(_AREA_COLUMNS)
        areas += named.with_columns(level=pl.lit(level)).to_dicts()
        if hidden := round(counts.filter(pl.col("code").is_null())["users"].sum()):
            pooled.append(f"{counted(hidden, 'user')} in such {LEVELS[level]}")
    notes = [*people.notes, f"Areas with fewer than {FEWEST_USERS} users are hidden"]
    notes[-1] += f": {'; '.join(pooled)}." if pooled else "."

    standing = [each for each in incidents if each.get("status") != "retracted"]
    if retracted := len(incidents) - len(standing):
        notes.append(f"Left out: {counted(retracted, 'retracted incident')}.")
    notes.append("The times filter incidents and events, not people.")

    totals = [counted(people.users, "user")]
    totals += [counted(len(standing), "incident")] if incidents or not events else []
    totals += [counted(len(events), "event")] if events else []
    return Content(
        f"{', '.join(totals)}.",
        notes,
        sorted(areas, key=lambda area: (-area["users"], area["name"])),
        sorted(map(_shown, [*standing, *events]), key=lambda each: -each["users"]),
    )


def map_page(content: Content, *, is_live: bool = False) -> str:
    key = legend(
        ("main", "People who live in an area"), ("second ring", "People posting about an incident")
    )
    drawing = panel(
        "Map",
        "A mark's area shows its people. Drag to move; zoom in for states and towns.",
        map_frame("A map of the people and incidents that the two tables list."),
        key,
        tag("p", id="method"),
        tag("p", id="crowded", role="status"),
    )
    areas = _list("areas", "People", table(["Area", "People", "90% interval"], [], figures=2))
    headings = ["Place and terms", "Began (UTC)", "Curve", "People"]
    return page(
        "Where people live, and what happens there",
        content.summary,
        *([tag("p", id="live")] if is_live else []),
        _filters(),
        tag("div", drawing, areas, class_="beside"),
        _list("incidents", "Incidents", table(headings, [], figures=1)),
        panel("What is counted, and what is left out", "", tag("ul", id="notes")),
        script="map.js",
        data={**base_map(), "content": content, "isLive": is_live},
        is_live=is_live,
    )


def _shown(incident: Mapping[str, Any]) -> dict[str, Any]:
    """An event is shown as an incident with no curve."""
    same = ("latitude", "longitude", "started_at", "ended_at", "terms", "users")
    return {field: incident[field] for field in same} | {
        "name": full_name(incident["place"], incident["state"], incident["country"]),
        "status": incident.get("status", "event"),
        "radius_km": incident.get("radius_km", 0),
        "towns": [town["place"] for town in incident.get("towns", ())],
        "series": [(step["time"], step["users"]) for step in incident.get("series", ())],
    }


def _list(name: str, title: str, rows: Element) -> Element:
    more = tag("button", "Show more", type="button", class_="more")
    return panel(title, "", rows, more, id=name)


def _filters() -> Element:
    levels = [tag("option", "as the zoom suits", value="")]
    levels += [tag("option", level, value=level) for level in LEVELS]
    fields = {
        "Search": tag("input", id="search", type="search", placeholder="A place or a term"),
        "People by": tag("select", *levels, id="level"),
        "From (UTC)": tag("input", id="from", type="datetime-local"),
        "Until (UTC)": tag("input", id="until", type="datetime-local"),
        "Single events too": tag("input", id="events", type="checkbox"),
    }
    labelled = (tag("label", name, field) for name, field in fields.items())
    return tag("form", *labelled, tag("button", "Zoom to these"), id="filters", role="search")
