"""Fitting, inferring and evaluating with no servers, on files or data frames."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from hometown.api.frames import Frame, Users, handed_back, user_ids, with_explanations
from hometown.api.sources import Reader, Table
from hometown.arrays import Array, Ragged
from hometown.batch import pipeline
from hometown.channels import ALL_METHODS
from hometown.core.rows import Rows
from hometown.errors import InputWarning, SettingsError
from hometown.model.folder import load_model, version_of
from hometown.model.model import Model
from hometown.model.parameters import DEFAULT, Parameters
from hometown.model.starter import starter_model
from hometown.records.answers import Answerer
from hometown.records.records import Records
from hometown.threads import overlapped

if TYPE_CHECKING:
    from hometown.evaluation.metrics import Evaluation

_LABEL_SOURCES = {
    "file": "the label file",
    "model": "the old model",
    "geotags": "geotags",
    "profile": "profiles",
}

ModelOrPath = Model | str | os.PathLike[str]
Columns = Mapping[str, str] | None
"""Our field names, and what the posts call them: `{"text": "body"}`."""


def fit(
    *,
    labels: Table | None = None,
    posts: Table | None = None,
    edges: Table | None = None,
    columns: Columns = None,
    parameters: Parameters | None = None,
    update: ModelOrPath | None = None,
    accept_worse: bool = False,
) -> Model:
    """Learn a model from whichever inputs there are. `model.expected` is the accuracy to expect.

    With `update`, that model's labels and parameters are kept, and a worse model is refused.

    >>> model = hometown.fit(labels=labels[:200], posts=posts)
    >>> model.expected.accuracy > model.expected.largest_region_accuracy
    True
    """
    old = None if update is None else model_of(update)
    parameters = parameters or (old.parameters if old else DEFAULT)
    with reading(columns) as reader:
        batches = reader.posts(posts)
        return read_and_fit(
            reader, labels, batches, edges, parameters, old=old, accept_worse=accept_worse
        )


def infer(
    model: ModelOrPath | None = None,
    posts: Table | None = None,
    *,
    users: Users | None = None,
    columns: Columns = None,
    methods: Iterable[str] | str = ALL_METHODS,
    min_confidence: float = 0.0,
    explain: bool = False,
) -> Frame:
    """The answers that the service would give after these posts: one row a user.

    >>> post = {"user_id": "ann", "timestamp": "2026-05-01T12:00Z", "text": "I live in Boise"}
    >>> hometown.infer(posts=[post]).select("user_id", "place").rows()
    [('ann', 'Boise')]
    """
    wanted = None if users is None else user_ids(users)
    with reading(columns) as reader:
        found = read_and_infer(
            reader, model_of(model), posts, wanted, methods, min_confidence, explain=explain
        )
    return handed_back(found.answers, posts, users)


def evaluate(
    *,
    labels: Table | None = None,
    posts: Table | None = None,
    edges: Table | None = None,
    columns: Columns = None,
    parameters: Parameters = DEFAULT,
    folds: int = 10,
    test_share: float | None = None,
    truth: Table | None = None,
    unseen: bool = False,
    methods: Iterable[str] | str = ALL_METHODS,
    min_confidence: float = 0.0,
) -> "Evaluation":
    """Accuracy and calibration on homes that are held back, as `hometown evaluate --json` gives.

    >>> result = hometown.evaluate(labels=labels[:200], posts=posts[:3000], test_share=0.25)
    >>> result.design
    '25% of the labels'
    """
    from hometown.evaluation import holdout

    chosen_methods = checked_methods(methods)
    with reading(columns) as reader:
        homes, rows = reader.training_set(labels, reader.posts(posts), parameters)
        return holdout.evaluate(
            homes.drop("source"),
            rows,
            partial(reader.edges, edges),
            parameters,
            folds=folds,
            truth=None if truth is None else reader.labels(truth),
            test_share=test_share,
            unseen=unseen,
            methods=chosen_methods,
            min_confidence=min_confidence,
            forgotten=reader.forgotten(),
        )


def read_and_fit(
    reader: Reader,
    labels: Table | None,
    posts: Iterable[pl.DataFrame],
    edges: Table | None,
    parameters: Parameters,
    *,
    old: Model | None,
    accept_worse: bool,
    on_step: Callable[[str], None] = lambda _: None,
    say: Callable[[str], None] = lambda _: None,
) -> Model:
    from hometown.evaluation.updating import check_update, with_old_homes
    from hometown.fitting.fit import fit_model

    homes, rows = reader.training_set(labels, posts, parameters)
    forgotten = reader.forgotten()
    homes = with_old_homes(homes, old, forgotten) if old else homes
    say(describe_labels(homes, rows))

    def fit_to(some: pl.DataFrame, chosen: Parameters) -> Model:
        ties = reader.edges(edges)
        model = fit_model(some, rows, ties, chosen, forgotten=forgotten, on_step=on_step)
        usernames = reader.usernames.owned_by(model.tables["mentions"].keys)
        model = replace(model, usernames=usernames)
        return replace(model, version=version_of(model))

    model = fit_to(homes, parameters)
    if old and not accept_worse:
        say(check_update(old, model, homes, rows, fit_to))
    return model


def describe_labels(homes: pl.DataFrame, rows: Rows | None) -> str:
    counts = dict(homes["source"].value_counts().iter_rows())
    sources = [
        f"{counts[key]:,} from {name}" for key, name in _LABEL_SOURCES.items() if key in counts
    ]
    found = f"found {len(homes):,} known homes" + (f": {', '.join(sources)}." if sources else ".")
    return f"Read {len(rows):,} posts and {found}" if rows else found.capitalize()


def read_and_infer(
    reader: Reader,
    model: Model,
    posts: Table | None,
    users: pl.Series | None = None,
    methods: Iterable[str] | str = ALL_METHODS,
    min_confidence: float = 0.0,
    *,
    on_posts: Callable[[pl.DataFrame], None] = lambda _: None,
    on_rows: Callable[[Rows], None] = lambda _: None,
    observe: pipeline.Observer | None = None,
    explain: bool = False,
    everyone: bool = False,
    incidents: bool = False,
) -> pipeline.Inference:
    def batches() -> Iterator[pl.DataFrame]:
        for batch in reader.posts(posts):
            on_posts(batch)
            yield batch

    def as_rows(batch: pl.DataFrame) -> Rows:
        rows = reader.rows(batch, model.gazetteer, model.parameters)
        on_rows(rows)
        return rows

    answerer, explanations = Answerer(model, checked_methods(methods)), {}

    def explain_each(user_id: Ragged, keys: Array, records: Records) -> None:
        for position, each in enumerate(user_id.to_strings()):
            explanations[each] = answerer.explain(keys, records, position)

    found = pipeline.infer(
        model,
        overlapped(as_rows, batches()),
        users=users,
        methods=answerer.methods,
        observe=explain_each if explain else observe,
        min_confidence=min_confidence,
        restrictions=reader.restrictions,
        everyone=everyone or posts is None,
        incidents=incidents,
    )
    if explain:
        found.answers = with_explanations(found.answers, explanations)
    return found


def model_of(model: ModelOrPath | None) -> Model:
    if model is None:
        return starter_model()
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise SettingsError(f"A model is what `fit` gives, or its folder, not a {type(model)}.")
    return load_model(model)


def checked_methods(names: Iterable[str] | str) -> frozenset[str]:
    listed = names.split(",") if isinstance(names, str) else names
    methods = frozenset(name.strip().lower() for name in listed)
    if not methods or methods - ALL_METHODS:
        raise SettingsError(f"The methods are one or more of {', '.join(sorted(ALL_METHODS))}.")
    return methods


@contextmanager
def reading(columns: Columns) -> Iterator[Reader]:
    """A reader that warns at the end of the rows that it could not read."""
    reader = Reader(columns)
    yield reader
    for loss in reader.report.losses(faults_only=True):
        warnings.warn(loss, InputWarning, stacklevel=4)
