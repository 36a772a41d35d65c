"""Fitting and inferring with no servers, on files or data frames."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from hometown.api.sources import Reader, Table
from hometown.batch import pipeline
from hometown.channels import ALL_METHODS
from hometown.errors import SettingsError
from hometown.model.model import Model
from hometown.model.parameters import DEFAULT, Parameters
from hometown.threads import overlapped


def fit(
    *,
    labels: Table | None = None,
    posts: Table | None = None,
    edges: Table | None = None,
    parameters: Parameters = DEFAULT,
) -> Model:
    """Learn a model from whichever inputs there are. `model.expected` is the accuracy to expect."""
    from hometown.fitting.fit import fit_model

    reader = Reader()
    homes, rows = reader.training_set(labels, reader.posts(posts), parameters)
    ties = None if edges is None else reader.edges(edges)
    return fit_model(homes, rows, ties, parameters, forgotten=reader.forgotten())


def infer(
    model: Model,
    posts: Table | None = None,
    *,
    users: Iterable[str] | None = None,
    methods: Iterable[str] = ALL_METHODS,
    min_confidence: float = 0.0,
) -> pl.DataFrame:
    """The answers that the service would give after these posts: one row a user."""
    wanted = None if users is None else pl.Series(users).cast(pl.String)
    return read_and_infer(Reader(), model, posts, wanted, methods, min_confidence).answers


def read_and_infer(
    reader: Reader,
    model: Model,
    posts: Table | None,
    users: pl.Series | None,
    methods: Iterable[str],
    min_confidence: float,
) -> pipeline.Inference:
    as_rows = partial(reader.rows, gazetteer=model.gazetteer, parameters=model.parameters)
    return pipeline.infer(
        model,
        overlapped(as_rows, reader.posts(posts)),
        users=users,
        methods=checked_methods(methods),
        min_confidence=min_confidence,
        forgotten=reader.forgotten,
    )


def checked_methods(names: Iterable[str]) -> frozenset[str]:
    methods = frozenset(name.strip().lower() for name in names)
    if not methods or methods - ALL_METHODS:
        raise SettingsError(f"The methods are one or more of {', '.join(sorted(ALL_METHODS))}.")
    return methods
