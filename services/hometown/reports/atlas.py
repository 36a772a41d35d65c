"""What every map has beneath its marks: coasts, borders and large cities."""

from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from hometown.geo.gazetteer import world
from hometown.reports.coasts import outlines
from hometown.reports.markup import tag

_SMALLEST_CITY_SHOWN = 150_000
_BUTTONS = {"in": ("+", "Zoom in"), "out": ("−", "Zoom out"), "all": ("All", "Show everything")}


def base_map() -> dict[str, Any]:
    cities = world().towns.filter(
        pl.col("population") >= _SMALLEST_CITY_SHOWN, pl.col("city_id") == pl.col("geonames_id")
    )
    largest_first = cities.sort("population", "geonames_id", descending=True)
    named = largest_first.select("place", pl.col("latitude", "longitude").round(2))
    return {"outlines": outlines(), "cities": named.rows()}


def map_frame(description: str) -> Element:
    """The element that `atlas.js` draws in."""
    buttons = (
        tag("button", sign, type="button", data_zoom=action, aria_label=meaning)
        for action, (sign, meaning) in _BUTTONS.items()
    )
    label = f"{description} Arrow keys move the map; plus and minus zoom it."
    return tag(
        "div",
        tag("div", id="atlas", class_="plot", tabindex="0", role="application", aria_label=label),
        tag("div", *buttons, class_="zoom"),
        class_="frame",
    )


def full_name(place: str, state: str | None, country: str) -> str:
    return ", ".join(filter(None, (place, state, country)))
