"""Columns of ids, coordinates, flags and mentions, from whatever type they arrive in."""

import re
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import bounds_of
from hometown.core import limits
from hometown.inputs.cells import structure
from hometown.inputs.faults import RowFaults

Column = dict[int, Any] | pl.Series
"""Values by row. A record that lacks the key has no entry, which is not the same as a null."""

_LARGEST_EXACT_FLOAT = 2.0**53
_MANGLED_ID = r"^(?:[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,2}|[0-9]{17,}[.,]0+)$"
_NOBODY = r"^(?:\[deleted\]|\[removed\]|NA|#?N/A|<NA>|NaN|nan|NULL|null|None|undefined|\\N)$"
_PRINTED_OBJECT = r"""^\{["'].*:"""
_NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "absent", "present"]
_TRUE = ["true", "t", "yes", "y", "1", "1.0"]
_FALSE = ["false", "f", "no", "n", "0", "0.0"]
_ACCOUNT_NAME = r"""[^\s,;|@\[\]{}"'][^\s,;|\[\]{}"']*"""
_R_OR_PANDAS = re.compile(r"^(?:c\(|character\(0)|\)$|(?<=[0-9])\.0$")
_ACCOUNT_KEYS = "id_str", "id", "did", "username", "screen_name"
_AVRO_TYPES = "string", "long", "int", "double", "boolean"


def cells(column: Column) -> dict[int, Any]:
    return dict(enumerate(column.to_list())) if isinstance(column, pl.Series) else column


def plain_values(column: Column) -> Column:
    """Without objects and lists, which are no field's value."""
    if isinstance(column, pl.Series) and not (column.dtype.is_nested() or column.dtype.is_object()):
        return column
    column = cells(column)
    if {dict, list}.isdisjoint(map(type, column.values())):
        return column
    return {r: v for r, held in column.items() if not isinstance(v := _unboxed(held), dict | list)}


def _unboxed(value: Any) -> Any:
    """MongoDB and Avro's JSON name a value's type around it. R boxes it, and writes `{}` for NA."""
    if isinstance(value, dict) and len(value) == 1:
        [(key, inner)] = value.items()
        if key.startswith("$") or key in _AVRO_TYPES:
            return inner.get("$numberLong", value) if isinstance(inner, dict) else inner
    return None if value == {} else value[0] if type(value) is list and len(value) == 1 else value


def column_of(values: list[Any], usual: Any = str) -> pl.Series:
    """Python values as a column of their usual type or, if any has another, of strings."""
    if set(map(type, values)) <= {usual, NoneType}:
        return pl.Series(values, dtype=usual)
    return pl.Series([v if v is None else _text(v) for v in values], dtype=pl.String)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT_FLOAT:
        value = int(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_text(values: pl.Series) -> pl.Series:
    """Any column as strings. Tables with blanks turn integers into floats; this undoes it."""
    if not values.dtype.is_float():
        return values.cast(pl.String)
    exact_below = 2.0**24 if values.dtype == pl.Float32 else _LARGEST_EXACT_FLOAT
    values = values.fill_nan(None)
    whole = (values.abs() < exact_below) & (values == values.floor())
    digits = values.cast(pl.Int64, strict=False).cast(pl.String)
    return digits.zip_with(whole.fill_null(False), values.cast(pl.String))


def only(values: pl.Series, wanted: pl.Series) -> pl.Series:
    """The wanted values, and null in place of the others."""
    if wanted.all():
        return values
    return values.zip_with(wanted.fill_null(False), values.clear(len(values)))


def parse_text(values: pl.Series, _: RowFaults) -> pl.Series:
    texts = as_text(values)
    return only(texts, texts != "")


def parse_language(values: pl.Series, _: RowFaults) -> pl.Series:
    tags = as_text(values)
    if not tags.str.contains(r"^[a-z]{2,3}$").all():
        tags = tags.str.to_lowercase().str.extract(r"^([a-z]{2,3})(?:[-_]|$)")
    return tags


def parse_ids(values: pl.Series, faults: RowFaults, *, required: bool = False) -> pl.Series:
    ids = as_text(values)
    size = ids.str.len_bytes()
    if required:
        faults.add(size.fill_null(0) == 0, ids, "missing_field", "is empty")
    is_odd = ids.str.contains(f"{_MANGLED_ID}|{_NOBODY}|{_PRINTED_OBJECT}|^$") | (
        size > limits.ID_BYTES
    )
    if not is_odd.any():
        return ids
    if required:
        faults.skip(ids.str.contains(_NOBODY), "no_user")
    mangled = "has lost digits, as ids do in a spreadsheet. Export the column again, as text"
    for failing, reason, why in (
        (size > limits.ID_BYTES, "id_too_long", f"is over {limits.ID_BYTES} bytes"),
        (ids.str.contains(_MANGLED_ID), "mangled_id", mangled),
        (ids.str.contains(_PRINTED_OBJECT), "bad_field", "is an object, not an id"),
    ):
        faults.add(failing, ids, reason if required else None, why)
    return only(ids, ~is_odd)


def parse_coordinates(
    latitudes: pl.Series, longitudes: pl.Series, faults: RowFaults, reason: str | None
) -> tuple[pl.Series, pl.Series]:
    """Latitudes and longitudes. Both are null where either is absent or impossible, and at 0,0."""
    north, east = (_parse_degrees(values, faults, reason) for values in (latitudes, longitudes))
    faults.add(north.abs() > 90, north, reason, "is beyond 90. Are latitude and longitude swapped?")
    faults.add(east.abs() > 180, east, reason, "is beyond 180")
    placed = ((north.abs() + east.abs() > 0) & (north.abs() <= 90) & (east.abs() <= 180)).fill_null(
        False
    )
    return only(north, placed), only(east, placed)


def _parse_degrees(values: pl.Series, faults: RowFaults, reason: str | None) -> pl.Series:
    values = values if values.dtype.is_numeric() else values.cast(pl.String)
    degrees = values.cast(pl.Float64, strict=False)
    if degrees.null_count() > values.null_count():
        written = values.str.strip_chars().str.to_lowercase()
        signed = written.str.replace(r"^([0-9.,°\s]+)[sw]$", "-$1").str.replace(r"[°\s]*[ne]?$", "")
        degrees = signed.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
        unread = degrees.is_null() & ~written.is_in(_NO_VALUE)
        faults.add(unread, values, reason, "is not a number of degrees")
    return only(degrees, degrees.is_not_nan())


def is_true(value: Any) -> bool:
    return str(value).lower() in _TRUE


def parse_flags(values: pl.Series, faults: RowFaults) -> pl.Series:
    if values.dtype == pl.Boolean:
        return values
    written = as_text(values).str.strip_chars().str.to_lowercase()
    is_stated = written.is_in(_TRUE + _FALSE)
    faults.add(~is_stated & ~written.is_in(_NO_VALUE), values, None, "is neither true nor false")
    return only(written.is_in(_TRUE), is_stated)


def mention_lists(values: list[Any]) -> pl.Series:
    """From lists of ids or of accounts, and from cells such as `@ann bob` or `["ann", "bob"]`."""
    if not {list, NoneType}.issuperset(map(type, values)):
        values = list(map(_listed, values))
    lengths = np.array([len(names) if names else 0 for names in values], np.int64)
    accounts = list(chain.from_iterable(filter(None, values)))
    if not {str}.issuperset(map(type, accounts)):
        accounts = list(map(_account, accounts))
    pieces = pl.lit(as_text(column_of(accounts)).str.strip_prefix("@").implode()).list.slice(
        pl.lit(pl.Series(bounds_of(lengths)[:-1])), pl.lit(pl.Series(lengths))
    )
    is_listed = pl.Series([names is not None for names in values], dtype=pl.Boolean)
    return pl.select(pl.when(is_listed).then(pieces)).to_series()


def _listed(value: Any) -> list[Any] | None:
    if isinstance(value, str) and ("{'" in value or '{"' in value or "=" in value):
        value = structure(value)
    elif isinstance(value, str):
        value = _R_OR_PANDAS.sub("", value)
    if value is None or isinstance(value, dict | list):
        return value if isinstance(value, list) else [value] if value else None
    return None if (text := _text(value)).lower() in _NO_VALUE else re.findall(_ACCOUNT_NAME, text)


def _account(account: Any) -> Any:
    if type(account) is dict and type(id_ := account.get("id_str")) is str and id_:
        return id_
    if isinstance(account := _unboxed(account), dict):
        account = _unboxed(next(filter(None, map(account.get, _ACCOUNT_KEYS)), None))
    return None if isinstance(account, dict | list) else account
