"""The figures that `fit` and `evaluate` print."""

from hometown.evaluation.metrics import Evaluation
from hometown.model.model import Model


def describe_expected(model: Model) -> str:
    expected = model.expected
    if not expected.users:
        return "That is too few homes to learn from, so this is the starter model with those homes."
    return (
        f"Expect {expected.accuracy:.0%} of users within 161 km of home, with a median error of "
        f"{_km(expected.median_km)} (measured on {expected.users:,} held-out homes; "
        f"guessing the largest region gives {expected.largest_region_accuracy:.0%})."
    )


def describe_evaluation(result: Evaluation) -> str:
    rows = {
        "test users": f"{result.users:,}",
        **{f"within {each.km:,.0f} km": _share(each.accuracy) for each in result.by_distance},
        "precision": _share(result.precision),
        "coverage": _share(result.coverage),
        "F-measure": f"{result.f_measure:.3f}",
        "median error": _km(result.median_km),
        "mean error of answers": _km(result.mean_km),
        **{f"error at {p}% of answers": _km(km) for p, km in result.percentile_km.items()},
        "calibration error": _share(result.calibration_error),
        "most confident quarter right": _share(result.confident_quarter_accuracy),
        "homes within radius_km": _share(result.radius_coverage),
    }
    return "\n".join([result.design, *(f"  {name:<30}{value:>10}" for name, value in rows.items())])


def _share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.1%}"


def _km(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f} km"
