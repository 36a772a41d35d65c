"""Hide some users' homes, fit and infer as a user of the product would, and score the answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.batch.pipeline import infer
from hometown.channels import ALL_METHODS
from hometown.core.rows import Rows
from hometown.errors import InputError, SettingsError
from hometown.evaluation.metrics import AtTime, Evaluation, errors_km, median_km, summarise
from hometown.fitting.fit import NO_KEYS, fit_model
from hometown.geo.distance import NEAR_KM
from hometown.model.model import Model
from hometown.model.parameters import Parameters
from hometown.text.hashing import user_keys

Edges = Callable[[], Iterable[pl.DataFrame]]
"""Reads the edges afresh for each fit."""

_EARLY_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
"""Error over time is measured after these shares of the posts, and after all of them."""


@dataclass(frozen=True)
class Split:
    """Two tables of `user_id, latitude, longitude`, with no user in both."""

    train: pl.DataFrame
    test: pl.DataFrame


def evaluate(
    labels: pl.DataFrame,
    rows: Rows | None,
    edges: Edges | None,
    parameters: Parameters,
    *,
    folds: int = 10,
    truth: pl.DataFrame | None = None,
    test_share: float | None = None,
    unseen: bool = False,
    methods: frozenset[str] = ALL_METHODS,
    min_confidence: float = 0.0,
    forgotten: Array = NO_KEYS,
    on_step: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    """Score the users of `truth`, else a share of the labels, else every label in folds.

    With `unseen`, the test users' posts are hidden from `fit`, as if they were new on a stream.
    The users whose keys are in `forgotten` are neither learned from nor scored.
    """
    labels = labels.filter(~np.isin(user_keys(labels["user_id"]), forgotten))
    truth = (
        None if truth is None else truth.filter(~np.isin(user_keys(truth["user_id"]), forgotten))
    )
    rows = rows and rows.where(~np.isin(rows.user, forgotten))
    splits, design = split_labels(labels, folds=folds, truth=truth, test_share=test_share)
    moments = _moments(rows)
    scored: list[list[pl.DataFrame]] = []
    for number, split in enumerate(splits, 1):
        on_step(f"Fitting {number} of {len(splits)}")
        model = fit_split(split, rows, edges, parameters, unseen=unseen, forgotten=forgotten)
        posts = rows and without_geotags(rows, split.test)
        on_step(f"Scoring {number} of {len(splits)}")
        streams = (posts and posts.where(posts.time_ms <= time_ms) for time_ms, _ in moments)
        scored.append(
            [
                score(model, stream, split.test, methods=methods, min_confidence=min_confidence)
                for stream in (streams if moments else [None])
            ]
        )
    stages = [pl.concat(stage) for stage in zip(*scored, strict=True)]
    over_time = [_at_time(*moment, stage) for moment, stage in zip(moments, stages, strict=False)]
    if unseen:
        design += ", their posts unseen by fit"
    return summarise(stages[-1], design, over_time)


def split_labels(
    labels: pl.DataFrame,
    *,
    folds: int = 10,
    truth: pl.DataFrame | None = None,
    test_share: float | None = None,
) -> tuple[list[Split], str]:
    """The splits, which depend only on which users there are, and their description."""
    if truth is not None:
        if test_share is not None:
            raise SettingsError("give either a table of true homes or a test share, not both")
        if truth.is_empty():
            raise InputError("the table of true homes is empty")
        return [Split(labels.join(truth, "user_id", "anti"), truth)], "users with separate homes"

    shuffled = labels.sort("user_id")[np.random.default_rng(0).permutation(len(labels))]
    if test_share is not None:
        if not 0 < test_share < 1:
            raise SettingsError(f"the test share must be between 0 and 1, not {test_share}")
        count = round(test_share * len(labels))
        if not 0 < count < len(labels):
            raise InputError(f"{len(labels)} labels are too few to test on {test_share:.0%}")
        return [Split(shuffled[count:], shuffled[:count])], f"{test_share:.0%} of the labels"

    if folds < 2:
        raise SettingsError(f"there must be at least 2 folds, not {folds}")
    if folds > len(labels):
        raise InputError(f"{len(labels)} labels are too few for {folds} folds")
    fold = np.arange(len(labels)) % folds
    splits = [Split(shuffled.filter(fold != i), shuffled.filter(fold == i)) for i in range(folds)]
    return splits, f"{folds} folds of the labels"


def fit_split(
    split: Split,
    rows: Rows | None,
    edges: Edges | None,
    parameters: Parameters,
    *,
    unseen: bool,
    forgotten: Array = NO_KEYS,
) -> Model:
    if rows is not None and unseen:
        rows = rows.where(~np.isin(rows.user, user_keys(split.test["user_id"])))
    return fit_model(split.train, rows, edges() if edges else None, parameters, forgotten=forgotten)


def score(
    model: Model,
    rows: Rows | None,
    test: pl.DataFrame,
    *,
    methods: frozenset[str] = ALL_METHODS,
    min_confidence: float = 0.0,
) -> pl.DataFrame:
    """Each test user's answer, with its `error_km`, which is infinite where there is none."""
    answers = infer(
        model,
        [rows] if rows else [],
        users=test["user_id"],
        methods=methods,
        min_confidence=min_confidence,
    ).answers
    points, homes = (table.select("latitude", "longitude").to_numpy() for table in (answers, test))
    return answers.with_columns(error_km=errors_km(points, homes))


def without_geotags(rows: Rows, test: pl.DataFrame) -> Rows:
    """A test user's home may have been taken from their geotags, which would give it away."""
    is_tested = np.isin(rows.user, user_keys(test["user_id"]))
    return rows.without_geotags(is_tested)


def _moments(rows: Rows | None) -> list[tuple[int, int]]:
    """Distinct times, the last of which ends the posts, and how many posts there are by each."""
    if not rows:
        return []
    time_ms = np.sort(rows.time_ms)
    times = np.unique(np.quantile(time_ms, [*_EARLY_SHARES, 1], method="lower"))
    return [(int(each), int(np.searchsorted(time_ms, each, "right"))) for each in times]


def _at_time(time_ms: int, posts: int, answers: pl.DataFrame) -> AtTime:
    error_km = answers["error_km"].to_numpy()
    coverage, accuracy = np.isfinite(error_km).mean(), np.mean(error_km <= NEAR_KM)
    return AtTime(time_ms, posts, float(coverage), float(accuracy), median_km(error_km))
