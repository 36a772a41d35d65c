"""Towns and events drawn on the land, which is itself traced from the gazetteer's towns."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from hometown.arrays import Array
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.geo.gazetteer import world
from hometown.reports.charts import round_step
from hometown.reports.markup import picture, tag

_WIDTH, _HEIGHT, _MARGIN = 960, 560, 56
_KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)
_LEAST_SPAN_DEGREES = 0.8
_WHOLE_WORLD = np.array([[-45.0, -160.0], [0.0, -60.0], [0.0, 60.0], [65.0, 175.0]])
_LAND_AROUND_A_TOWN_KM = 55
_SMALLEST_RADIUS, _LARGEST_RADIUS, _RADIUS_OF_ALL, _EVENT_RADIUS = 2, 22, 80, 7
_MOST_TOWN_NAMES, _MOST_EVENT_NAMES = 40, 8
_LETTER_WIDTH, _LINE_HEIGHT = 7, 14
_Box = tuple[float, float, float]
"""The x and y of its centre, and half its width. It is one line high."""


@dataclass(frozen=True)
class Mark:
    latitude: float
    longitude: float
    name: str
    """Written beside the mark, where there is room."""
    detail: str
    """Shown under the pointer."""
    users: int
    style: str = "main"


def full_name(place: str, state: str | None, country: str) -> str:
    """Outside a few countries a state is only a number, which tells a reader nothing."""
    return f"{place}, {state}, {country}" if state and state.isalpha() else f"{place}, {country}"


def draw_map(towns: Sequence[Mark], events: Sequence[Mark] = ()) -> Element:
    """Circles by users for towns and diamonds for events. Earlier marks are named first."""
    marked = _degrees([*towns, *events])
    view = _View(marked if len(marked) else _WHOLE_WORLD)
    town_spots, event_spots = np.split(view.project(marked), [len(towns)])
    radii = _radii(np.array([town.users for town in towns]))
    circles = [
        tag("circle", tag("title", town.detail), class_=f"town {town.style}", cx=x, cy=y, r=radius)
        for town, (x, y), radius in zip(towns, town_spots, radii, strict=True)
    ]
    r = _EVENT_RADIUS
    diamond = f"m0 -{r}l{r} {r}l-{r} {r}l-{r} -{r}z"
    diamonds = [
        tag("path", tag("title", event.detail), class_="event", d=f"M{x:.1f} {y:.1f}{diamond}")
        for event, (x, y) in zip(events, event_spots, strict=True)
    ]
    to_name = [
        *list(zip(events, event_spots, [r] * len(events), strict=True))[:_MOST_EVENT_NAMES],
        *list(zip(towns, town_spots, radii, strict=True))[:_MOST_TOWN_NAMES],
    ]
    blank = tag("rect", class_="blank", width=_WIDTH, height=_HEIGHT, rx=6)
    shapes = [blank, *_land(view), *circles, *diamonds, *_names(to_name), *_scale_bar(view)]
    return picture("A map of the towns in the table", _WIDTH, _HEIGHT, *shapes)


class _View:
    """An equirectangular projection that holds some points, true to scale at their middle."""

    def __init__(self, degrees: Array) -> None:
        # The map is cut in the widest gap, so that Fiji and Samoa stay neighbours.
        east = np.sort(degrees[:, 1])
        gaps = np.diff(east, append=east[0] + 360)
        south, north = degrees[:, 0].min(), degrees[:, 0].max()
        self._centre = np.array([(south + north) / 2, east[gaps.argmax()] + gaps.max() / 2 + 180])
        self._narrowing = max(math.cos(math.radians(self._centre[0])), 0.2)
        self.pixels_per_degree = min(
            (_WIDTH - 2 * _MARGIN) / max((360 - gaps.max()) * self._narrowing, _LEAST_SPAN_DEGREES),
            (_HEIGHT - 2 * _MARGIN) / max(north - south, _LEAST_SPAN_DEGREES),
        )

    def project(self, degrees: Array) -> Array:
        north, east = (degrees - self._centre).T
        offsets = np.stack([((east + 180) % 360 - 180) * self._narrowing, -north], axis=1)
        spots: Array = offsets * self.pixels_per_degree + (_WIDTH / 2, _HEIGHT / 2)
        return spots


def _degrees(marks: Sequence[Mark]) -> Array:
    return np.array([(mark.latitude, mark.longitude) for mark in marks]).reshape(-1, 2)


def _radii(users: Array) -> Array:
    """Areas in proportion to users, as large as one circle and all circles together may be."""
    area_per_user = min(
        _LARGEST_RADIUS**2 / users.max(initial=1), _RADIUS_OF_ALL**2 / users.sum(initial=1)
    )
    radii: Array = np.maximum(np.sqrt(users * area_per_user), _SMALLEST_RADIUS)
    return radii


def _land(view: _View) -> list[Element]:
    """Discs round the towns run together into the shape of settled land."""
    spots = view.project(world().towns.select("latitude", "longitude").to_numpy())
    spots = spots[((spots >= 0) & (spots <= (_WIDTH, _HEIGHT))).all(axis=1)]
    width = np.clip(2 * _LAND_AROUND_A_TOWN_KM * view.pixels_per_degree / _KM_PER_DEGREE, 7, 44)
    return [
        tag("path", class_="land", stroke_width=width, d=_dots(spots, width / 4)),
        tag("path", class_="settled", d=_dots(spots, 3)),
    ]


def _dots(spots: Array, apart: float) -> str:
    """A path with one dot for each cell of a grid that holds a spot, which keeps pages small."""
    _, first = np.unique(spots // apart, axis=0, return_index=True)
    return "".join(f"M{x:.0f} {y:.0f}h0" for x, y in spots[first].tolist())


def _names(marks: Sequence[tuple[Mark, Array, float]]) -> Iterator[Element]:
    """A name covers no other name and no earlier mark, and later marks only if it must."""
    names: list[_Box] = []
    spots: list[_Box] = [(x, y, radius) for _, (x, y), radius in marks]
    for number, (mark, (x, y), radius) in enumerate(marks):
        letters = sum(1 + (unicodedata.east_asian_width(each) == "W") for each in mark.name)
        half, gap = letters * _LETTER_WIDTH / 2, radius + 2
        across, down = gap + half, gap + _LINE_HEIGHT / 2
        sides = [
            (x + dx, y + dy, half) for dx, dy in [(across, 0), (-across, 0), (0, -down), (0, down)]
        ]
        free = [
            box
            for box in sides
            if half <= box[0] <= _WIDTH - half and not _touches(box, names + spots[:number])
        ]
        if free:
            names.append(next((b for b in free if not _touches(b, spots[number + 1 :])), free[0]))
            at_x, at_y, _ = names[-1]
            style = f"name {mark.style}"
            yield tag("text", mark.name, class_=style, x=at_x, y=at_y + 4, text_anchor="middle")


def _touches(box: _Box, others: list[_Box]) -> bool:
    x, y, half = box
    return any(abs(x - a) < half + reach and abs(y - b) < _LINE_HEIGHT for a, b, reach in others)


def _scale_bar(view: _View) -> list[Element]:
    pixels_per_km = view.pixels_per_degree / _KM_PER_DEGREE
    km = round_step(_WIDTH / 16 / pixels_per_km)
    bar = f"M16 {_HEIGHT - 20}v5h{km * pixels_per_km:.1f}v-5"
    return [tag("path", class_="scale", d=bar), tag("text", f"{km:,.0f} km", x=21, y=_HEIGHT - 21)]
