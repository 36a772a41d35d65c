"""The page that shows an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element

from hometown.evaluation.metrics import LEAST_USERS_A_TOWN, AtTime, Evaluation, TownScore
from hometown.geo.distance import NEAR_KM
from hometown.reports.atlas import base_map, full_name, map_frame
from hometown.reports.markup import counted, legend, page, panel, table, tag

_NEAR = f"{NEAR_KM:.0f} km"
_GRADES = [
    (0.75, "main", "75% or more right"),
    (0.5, "middle", "50% to 75%"),
    (0.0, "second", "Under 50%"),
]

Points = Sequence[tuple[float, float, str]]
"""Across, up, and the same in words."""


@dataclass(frozen=True)
class _Chart:
    title: str
    note: str
    x: dict[str, Any]
    y: dict[str, Any]
    """Plotly's axes."""
    lines: dict[str, Points]
    """By colour."""
    guide: dict[str, list[float]] | None = None
    key: Sequence[tuple[str, str]] = ()

    def panel(self, number: int) -> Element:
        said = ". ".join(words for points in self.lines.values() for *_, words in points)
        picture = tag("div", class_="plot", data_chart=str(number), role="img", aria_label=said)
        return panel(self.title, self.note, picture, *([legend(*self.key)] if self.key else []))

    def data(self) -> dict[str, Any]:
        lines = [
            {"colour": colour}
            | {name: [point[i] for point in points] for i, name in enumerate(("x", "y", "details"))}
            for colour, points in self.lines.items()
        ]
        return {"x": self.x, "y": self.y, "lines": lines, "guide": self.guide}


def evaluation_page(result: Evaluation, about: Mapping[str, str]) -> str:
    """`about` names the data and the model, each under a heading."""
    summary = (
        f"{counted(result.users, 'test user')} ({result.design}). "
        f"An answer is right within {_NEAR} of home."
    )
    charts = [_trade_off(result), _by_distance(result), _reliability(result)]
    if result.over_time:
        charts += [_error_over_time(result.over_time), _accuracy_over_time(result.over_time)]
    first, *rest = (chart.panel(number) for number, chart in enumerate(charts))
    marks = [_mark(town) for town in result.towns]
    return page(
        "How good the answers are",
        summary,
        _definitions(about, "about"),
        _headlines(result),
        tag("div", first, _thresholds(result), *rest, _errors(result), class_="charts"),
        _towns(result.towns),
        script="evaluation.js",
        data={**base_map(), "charts": [chart.data() for chart in charts], "towns": marks},
    )


def _definitions(values: Mapping[str, str], style: str) -> Element:
    pairs = (tag("div", tag("dt", name), tag("dd", value)) for name, value in values.items())
    return tag("dl", *pairs, class_=style)


def _headlines(result: Evaluation) -> Element:
    calibration = result.calibration_error
    figures = {
        f"Right within {_NEAR}": _percent(result.accuracy),
        "Median error": _km(result.median_km),
        "Coverage": _percent(result.coverage),
        "Precision": _percent(result.precision),
        "F-measure": f"{result.f_measure:.3f}",
        "Calibration error": "none" if calibration is None else f"{calibration:.3f}",
    }
    return _definitions(figures, "headlines")


def _by_distance(result: Evaluation) -> _Chart:
    points = [
        (each.km, each.accuracy, f"{each.accuracy:.1%} within {_km(each.km)}")
        for each in result.by_distance
    ]
    return _Chart(
        "Accuracy by distance",
        f"The share of all test users placed this close to home. The dashes mark {_NEAR}.",
        _axis("Distance from home, km", type="log", dtick=1, tickformat=","),
        _share_axis("Test users"),
        {"main": points},
        guide={"x": [NEAR_KM, NEAR_KM], "y": [0, 1]},
    )


def _trade_off(result: Evaluation) -> _Chart:
    points = [
        (
            each.coverage,
            each.precision,
            f"From {each.min_confidence:.3f}: "
            f"{each.coverage:.1%} answered, {each.precision:.1%} of them right",
        )
        for each in result.trade_off
    ]
    return _Chart(
        "Precision against coverage",
        "What is left when less confident answers are dropped. Each dot is a threshold.",
        _share_axis("Users answered"),
        _share_axis("Answers right"),
        {"main": points},
    )


def _thresholds(result: Evaluation) -> Element:
    rows = (
        (f"{each.min_confidence:.3f}", f"{each.precision:.1%}", f"{each.coverage:.1%}")
        for each in result.trade_off
    )
    note = "What each --min-confidence buys: answers that are right, and users who get one."
    return panel("Thresholds", note, table(["Threshold", "Precision", "Coverage"], rows, figures=2))


def _reliability(result: Evaluation) -> _Chart:
    points = [
        (
            each.confidence,
            each.accuracy,
            f"{counted(each.users, 'answer')}: "
            f"{each.confidence:.1%} confident, {each.accuracy:.1%} right",
        )
        for each in result.reliability
    ]
    return _Chart(
        "Reliability",
        "Below the dashes, confidence promises too much.",
        _share_axis("Stated confidence"),
        _share_axis("Answers right"),
        {"main": points},
        guide={"x": [0, 1], "y": [0, 1]},
    )


def _error_over_time(steps: Sequence[AtTime]) -> _Chart:
    points = [
        (step.posts, step.median_km, f"{_moment(step)}: {_km(step.median_km)}")
        for step in steps
        if step.median_km is not None
    ]
    return _Chart(
        "Error over time",
        "As posts are read in time order. There is no median until half the users are answered.",
        _axis("Posts read", rangemode="tozero"),
        _axis("Median error, km", rangemode="tozero"),
        {"main": points},
    )


def _accuracy_over_time(steps: Sequence[AtTime]) -> _Chart:
    answered = [(s.posts, s.coverage, f"{_moment(s)}: {s.coverage:.1%} answered") for s in steps]
    right = [(s.posts, s.accuracy, f"{_moment(s)}: {s.accuracy:.1%} right") for s in steps]
    return _Chart(
        "Accuracy over time",
        f"From {_date(steps[0])} to {_date(steps[-1])} UTC.",
        _axis("Posts read", rangemode="tozero"),
        _share_axis("Test users"),
        {"middle": answered, "main": right},
        key=[("middle", "Answered"), ("main", "Right")],
    )


def _errors(result: Evaluation) -> Element:
    rows = [
        *((f"{share}% are within", _km(km)) for share, km in result.percentile_km.items()),
        ("Mean error", _km(result.mean_km)),
        ("Right in the most confident quarter", _percent(result.confident_quarter_accuracy)),
        ("Home within radius_km (aim: 80%)", _percent(result.radius_coverage)),
    ]
    note = f"Over {counted(result.answered, 'answer')}."
    return panel("Errors", note, table(["Measure", "Value"], rows, figures=1))


def _mark(town: TownScore) -> dict[str, Any]:
    figures = f"{town.users:,} users placed here, {town.accuracy:.0%} right"
    return {
        "latitude": town.latitude,
        "longitude": town.longitude,
        "users": town.users,
        "label": town.place,
        "detail": [full_name(town.place, town.state, town.country), figures],
        "colour": next(colour for least, colour, _ in _GRADES if town.accuracy >= least),
    }


def _towns(towns: Sequence[TownScore]) -> Element:
    rows = [
        (full_name(t.place, t.state, t.country), f"{t.users:,}", f"{t.accuracy:.0%}") for t in towns
    ]
    key = legend(*((colour, meaning) for _, colour, meaning in _GRADES))
    note = "Where test users were placed, and how often rightly."
    privacy = f"Towns with fewer than {LEAST_USERS_A_TOWN} users are hidden."
    return tag(
        "div",
        panel("Map", note, map_frame("A map of the towns in the table."), key),
        panel("Towns", privacy, table(["Town", "Users", "Right"], rows, figures=2)),
        class_="beside",
    )


def _axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **more}


def _share_axis(title: str) -> dict[str, Any]:
    return _axis(title, range=[0, 1], tickformat=".0%")


def _date(step: AtTime) -> str:
    return f"{datetime.fromtimestamp(step.time_ms / 1000, UTC):%Y-%m-%d %H:%M}"


def _moment(step: AtTime) -> str:
    return f"{_date(step)} UTC, after {counted(step.posts, 'post')}"


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"


def _km(km: float | None) -> str:
    return "none" if km is None else f"{km:,.0f} km"
