"""The figures of an evaluation, on answers small enough to score by hand."""

import math

import msgspec
import numpy as np
import polars as pl
import pytest

from hometown.evaluation.metrics import Evaluation, errors_km, summarise


def answers(*scored):
    """Each of `scored` is (error_km, confidence, town), or None for a user with no answer."""
    error_km, confidence, town = zip(*(s or (math.inf, None, None) for s in scored), strict=True)
    return pl.DataFrame(
        {
            "user_id": [f"person{i}" for i in range(len(scored))],
            "error_km": pl.Series(error_km, dtype=pl.Float64),
            "confidence": pl.Series(confidence, dtype=pl.Float64),
            "geonames_id": pl.Series(town, dtype=pl.Int32),
        }
    ).with_columns(
        radius_km=100.0,
        latitude=1.0,
        longitude=2.0,
        place=pl.lit("Town"),
        state=pl.lit("ST"),
        country=pl.lit("US"),
    )


def test_every_user_counts_and_precision_counts_only_answers():
    scored = answers((10, 1.0, 1), (161, 0.9, 1), (500, 0.55, 1), (30, 0.25, 1), None)
    result = summarise(scored, "by hand", [])

    assert (result.users, result.answered) == (5, 4)
    assert (result.accuracy, result.precision, result.coverage) == (0.6, 0.75, 0.8)
    assert result.f_measure == pytest.approx(2 * 0.75 * 0.8 / 1.55)
    assert (result.mean_km, result.median_km, result.percentile_km[50]) == (175.25, 161, 95.5)
    assert {each.km: each.accuracy for each in result.by_distance}[25] == 0.2
    assert result.radius_coverage == 0.5
    assert result.confident_quarter_accuracy == 1.0
    assert [(each.low, each.users) for each in result.reliability] == [(0.2, 1), (0.5, 1), (0.9, 2)]
    assert result.calibration_error == pytest.approx((0.75 + 0.55 + 2 * 0.05) / 4)
    trade_off = [(each.coverage, each.precision) for each in result.trade_off]
    assert trade_off == [(0.2, 1.0), (0.4, 1.0), (0.6, 2 / 3), (0.8, 0.75)]


def test_no_answers_at_all_still_give_valid_json():
    result = summarise(answers(None, None), "by hand", [])
    assert (result.accuracy, result.precision, result.median_km) == (0, None, None)
    assert msgspec.json.decode(msgspec.json.encode(result), type=Evaluation) == result


def test_the_result_names_no_user_and_no_small_town():
    result = summarise(answers(*[(5, 0.9, 1)] * 9, (900, 0.9, 1), *[(5, 0.9, 2)] * 9), "", [])
    assert [(t.geonames_id, t.users, t.accuracy) for t in result.towns] == [(1, 10, 0.9)]
    assert b"person" not in msgspec.json.encode(result)


def test_errors_cross_the_180th_meridian_and_are_infinite_for_no_answer():
    errors = errors_km(np.array([[0, 179.5], [np.nan, np.nan]]), np.array([[0, -179.5], [0, 0]]))
    assert errors.tolist() == pytest.approx([111.2, math.inf], abs=0.01)
