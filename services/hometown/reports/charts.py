"""Line charts."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from hometown.reports.markup import picture, tag

_WIDTH, _HEIGHT = 420, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 394, 10, 234


@dataclass(frozen=True)
class Axis:
    """It runs from its first tick to its last."""

    title: str
    ticks: Sequence[float]
    spell: Callable[[float], str]
    is_logarithmic: bool = False

    def fraction(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        if self.is_logarithmic:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


@dataclass(frozen=True)
class Line:
    points: Sequence[tuple[float, float, str]]
    """x, y, and what to show under the pointer."""
    style: str = "main"


def share_axis(title: str) -> Axis:
    return Axis(title, [0, 0.25, 0.5, 0.75, 1], "{:.0%}".format)


def amount_axis(title: str, largest: float) -> Axis:
    largest = max(largest, 5)
    step = round_step(largest / 5)
    return Axis(title, [step * i for i in range(math.ceil(largest / step) + 1)], "{:,.0f}".format)


def round_step(least: float) -> float:
    """The first of ..., 1, 2, 5, 10, 20, ... that is at least this large."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def line_chart(
    x: Axis, y: Axis, *lines: Line, guide: Sequence[tuple[float, float]] = ()
) -> Element:
    """`guide` is a dashed line to compare with."""

    def spot(across: float, up: float) -> tuple[float, float]:
        return _across(x, across), _up(y, up)

    def through(spots: Sequence[tuple[float, float]], style: str) -> Element:
        return tag("polyline", class_=style, points=" ".join(f"{a:.1f},{b:.1f}" for a, b in spots))

    shapes = [*_axes(x, y), through([spot(*point) for point in guide], "guide")]
    for line in lines:
        spots = [spot(across, up) for across, up, _ in line.points]
        shapes.append(through(spots, f"line {line.style}"))
        shapes += [
            tag("circle", tag("title", detail), class_=f"point {line.style}", cx=cx, cy=cy, r=2.8)
            for (cx, cy), (_, _, detail) in zip(spots, line.points, strict=True)
        ]
    return picture(f"{y.title} against {x.title}", _WIDTH, _HEIGHT, *shapes)


def _across(axis: Axis, value: float) -> float:
    return _LEFT + axis.fraction(value) * (_RIGHT - _LEFT)


def _up(axis: Axis, value: float) -> float:
    return _BOTTOM - axis.fraction(value) * (_BOTTOM - _TOP)


def _axes(x: Axis, y: Axis) -> Iterator[Element]:
    for tick in x.ticks:
        at = _across(x, tick)
        yield tag("line", class_="grid", x1=at, x2=at, y1=_TOP, y2=_BOTTOM)
        yield tag("text", x.spell(tick), x=at, y=_BOTTOM + 18, text_anchor="middle")
    for tick in y.ticks:
        at = _up(y, tick)
        yield tag("line", class_="grid", x1=_LEFT, x2=_RIGHT, y1=at, y2=at)
        yield tag("text", y.spell(tick), x=_LEFT - 6, y=at + 4, text_anchor="end")
    yield tag("text", x.title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle")
    upright = f"translate(11 {(_TOP + _BOTTOM) // 2}) rotate(-90)"
    yield tag("text", y.title, transform=upright, text_anchor="middle")
