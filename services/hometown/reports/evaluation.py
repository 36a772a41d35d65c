"""The page that shows an evaluation."""

from collections.abc import Sequence
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

from hometown.evaluation.metrics import LEAST_USERS_A_TOWN, AtTime, Evaluation, TownScore
from hometown.geo.distance import NEAR_KM
from hometown.reports.atlas import Mark, draw_map, full_name
from hometown.reports.charts import Axis, Line, amount_axis, line_chart, share_axis
from hometown.reports.markup import counted, legend, page, panel, table, tag

_NEAR = f"{NEAR_KM:.0f} km"
_GRADES = [
    (0.75, "main", "75% or more right"),
    (0.5, "middle", "50% to 75%"),
    (0.0, "second", "Under 50%"),
]


def evaluation_page(result: Evaluation) -> str:
    summary = (
        f"{counted(result.users, 'test user')} ({result.design}). "
        f"An answer is right within {_NEAR} of home."
    )
    charts = [_by_distance(result), _trade_off(result), _reliability(result)]
    if result.over_time:
        charts += [_error_over_time(result.over_time), _accuracy_over_time(result.over_time)]
    return page(
        "How good the answers are",
        summary,
        _headlines(result),
        tag("div", *charts, _errors(result), class_="charts"),
        _towns(result.towns),
    )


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
    return tag("dl", *(tag("div", tag("dt", k), tag("dd", v)) for k, v in figures.items()))


def _by_distance(result: Evaluation) -> Element:
    points = [
        (each.km, each.accuracy, f"{each.accuracy:.1%} within {_km(each.km)}")
        for each in result.by_distance
    ]
    chart = line_chart(
        Axis("Distance from home, km", [1, 10, 100, 1000, 10_000], "{:,}".format, True),
        share_axis("Test users"),
        Line(points),
        guide=[(NEAR_KM, 0), (NEAR_KM, 1)],
    )
    note = f"The share of all test users placed this close to home. The dashes mark {_NEAR}."
    return panel("Accuracy by distance", note, chart)


def _trade_off(result: Evaluation) -> Element:
    points = [
        (
            each.coverage,
            each.precision,
            f"--min-confidence {each.min_confidence:.2f}: "
            f"{each.coverage:.1%} answered, {each.precision:.1%} of them right",
        )
        for each in result.trade_off
    ]
    chart = line_chart(share_axis("Users answered"), share_axis("Answers right"), Line(points))
    note = "What is left when less confident answers are dropped. Point at a dot for its threshold."
    return panel("Precision against coverage", note, chart)


def _reliability(result: Evaluation) -> Element:
    points = [
        (
            each.confidence,
            each.accuracy,
            f"{counted(each.users, 'answer')}: "
            f"{each.confidence:.1%} confident, {each.accuracy:.1%} right",
        )
        for each in result.reliability
    ]
    axes = share_axis("Stated confidence"), share_axis("Answers right")
    note = "Below the dashes, confidence promises too much. Point at a dot for its sample size."
    return panel("Reliability", note, line_chart(*axes, Line(points), guide=[(0, 0), (1, 1)]))


def _error_over_time(steps: Sequence[AtTime]) -> Element:
    points = [
        (step.posts, step.median_km, f"{_moment(step)}: {_km(step.median_km)}")
        for step in steps
        if step.median_km is not None
    ]
    errors = amount_axis("Median error, km", max((km for _, km, _ in points), default=0))
    note = "As posts are read in time order. There is no median until half the users are answered."
    return panel("Error over time", note, line_chart(_posts_axis(steps), errors, Line(points)))


def _accuracy_over_time(steps: Sequence[AtTime]) -> Element:
    answered = [(s.posts, s.coverage, f"{_moment(s)}: {s.coverage:.1%} answered") for s in steps]
    right = [(s.posts, s.accuracy, f"{_moment(s)}: {s.accuracy:.1%} right") for s in steps]
    lines = Line(answered, "middle"), Line(right)
    chart = line_chart(_posts_axis(steps), share_axis("Test users"), *lines)
    note = f"From {_date(steps[0])} to {_date(steps[-1])} UTC."
    return panel(
        "Accuracy over time", note, chart, legend(("middle", "Answered"), ("main", "Right"))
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


def _towns(towns: Sequence[TownScore]) -> Element:
    rows = [
        (full_name(t.place, t.state, t.country), f"{t.users:,}", f"{t.accuracy:.0%}") for t in towns
    ]
    marks = [
        Mark(
            town.latitude,
            town.longitude,
            town.place,
            detail=f"{name}: {users} users placed here, {right} right",
            users=town.users,
            style=next(style for least, style, _ in _GRADES if town.accuracy >= least),
        )
        for town, (name, users, right) in zip(towns, rows, strict=True)
    ]
    key = legend(*((style, meaning) for _, style, meaning in _GRADES))
    privacy = f"Towns with fewer than {LEAST_USERS_A_TOWN} users are hidden."
    return tag(
        "div",
        panel("Map", "Where test users were placed, and how often rightly.", draw_map(marks), key),
        panel("Towns", privacy, table(["Town", "Users", "Right"], rows, figures=2)),
        class_="beside",
    )


def _posts_axis(steps: Sequence[AtTime]) -> Axis:
    return amount_axis("Posts read", steps[-1].posts)


def _date(step: AtTime) -> str:
    return f"{datetime.fromtimestamp(step.time_ms / 1000, UTC):%Y-%m-%d %H:%M}"


def _moment(step: AtTime) -> str:
    return f"{_date(step)} UTC, after {counted(step.posts, 'post')}"


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"


def _km(km: float | None) -> str:
    return "none" if km is None else f"{km:,.0f} km"
