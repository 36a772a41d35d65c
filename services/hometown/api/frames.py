"""What the Python API takes for users, and the kind of data frame that it gives back."""

import json
import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import polars as pl

from hometown.errors import InputError
from hometown.inputs.tables import read_user_ids

Users = Iterable[str | int] | str | int | os.PathLike[str]
"""One id, many ids, a frame with a `user_id` column, or the `Path` of a file that has one."""
Frame = Any
"""A Polars frame, or a pandas one for a caller who gave pandas."""


def user_ids(users: Users) -> pl.Series:
    """The ids as text.

    >>> user_ids("ann").to_list(), user_ids(range(2)).to_list()
    (['ann'], ['0', '1'])
    """
    if isinstance(users, os.PathLike):
        return read_user_ids(users)
    given: Any = [users] if isinstance(users, str | Integral) else users
    if hasattr(given, "columns"):
        if "user_id" not in given.columns:
            raise InputError("A frame of users needs a column called user_id.")
        given = given["user_id"]
    ids = list(given)
    for each in ids:
        # A float has usually lost an id's last digits already.
        if not isinstance(each, str | Integral):
            raise InputError(f"A user's id is text or a whole number, not {each!r}.")
    return pl.Series("user_id", list(map(str, ids)), pl.String)


def with_explanations(answers: pl.DataFrame, by_user: Mapping[str, Any]) -> pl.DataFrame:
    """Each as JSON text, since its fields depend on the evidence, and every format holds text."""
    texts = [
        json.dumps(by_user[user], ensure_ascii=False) if by_user.get(user) else None
        for user in answers["user_id"]
    ]
    return answers.with_columns(explanation=pl.Series(texts, dtype=pl.String))


def handed_back(frame: pl.DataFrame, *given: object) -> Frame:
    """The frame with its `…_at` columns as datetimes, and as pandas if any of `given` is."""
    frame = frame.with_columns(pl.col("^.*_at$").cast(pl.String).str.to_datetime(time_zone="UTC"))
    if not any(type(each).__module__.partition(".")[0] == "pandas" for each in given):
        return frame
    import pandas as pd

    # Polars' own conversion needs pyarrow, which pandas does not bring.
    def column(values: pl.Series) -> Any:
        if values.dtype == pl.Datetime:
            return pd.to_datetime(values.to_numpy(), utc=True)
        if values.dtype.is_integer():
            return pd.array(values.to_list(), "Int64")
        if values.dtype.is_nested():
            return pd.Series(values.to_list(), dtype=object)
        return values.to_numpy()

    return pd.DataFrame({values.name: column(values) for values in frame})
