"""Columns of ids, coordinates, flags and mentions, from whatever type they arrive in."""

from types import NoneType
from typing import Any

import polars as pl

from hometown.arrays import Array, bounds_of
from hometown.core import limits
from hometown.inputs.faults import RowFaults

_LARGEST_EXACT_FLOAT = 2.0**53
_MANGLED_ID = r"^(?:[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,2}|[0-9]{17,}[.,]0+)$"
_NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"]
_TRUE = ["true", "t", "yes", "y", "1", "1.0"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", *_NO_VALUE]


def column_of(values: list[Any], usual: Any = str) -> pl.Series:
    """Python values as a column of their usual type or, if any has another, of strings."""
    if values.count(None) == len(values):
        return pl.Series(dtype=usual).clear(len(values))
    if set(map(type, values)) <= {usual, NoneType}:
        return pl.Series(values, dtype=usual)
    return pl.Series([v if v is None else str(_whole(v)) for v in values], dtype=pl.String)


def _whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole and abs(value) < _LARGEST_EXACT_FLOAT else value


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


def null_if_empty(texts: pl.Series) -> pl.Series:
    return only(texts, texts != "")


def parse_ids(values: pl.Series, faults: RowFaults, *, required: bool = True) -> pl.Series:
    ids = as_text(values)
    size = ids.str.len_bytes()
    if required:
        faults.add(size.fill_null(0) == 0, ids, "missing_field", "is empty")
    faults.add(size > limits.ID_BYTES, ids, "id_too_long", f"is over {limits.ID_BYTES} bytes")
    faults.add(
        ids.str.contains(_MANGLED_ID),
        ids,
        "mangled_id",
        "has lost digits, as ids do in a spreadsheet. Export the column again, as text",
    )
    return ids if required else null_if_empty(ids)


def parse_coordinates(
    latitudes: pl.Series, longitudes: pl.Series, faults: RowFaults
) -> tuple[pl.Series, pl.Series]:
    """Latitudes and longitudes. Both are null where either is absent, and at 0,0."""
    north, east = _parse_degrees(latitudes, faults), _parse_degrees(longitudes, faults)
    if not north.count() and not east.count():
        return north, east
    swapped = "is beyond 90. Are latitude and longitude swapped?"
    faults.add(north.abs() > 90, north, "bad_coordinates", swapped)
    faults.add(east.abs() > 180, east, "bad_coordinates", "is beyond 180")
    placed = (north.abs() + east.abs() > 0).fill_null(False)
    return only(north, placed), only(east, placed)


def _parse_degrees(values: pl.Series, faults: RowFaults) -> pl.Series:
    degrees = values.cast(pl.Float64, strict=False)
    if degrees.null_count() > values.null_count():
        written = values.str.strip_chars().str.to_lowercase()
        signed = written.str.replace(r"^([0-9.,°\s]+)[sw]$", "-$1").str.replace(r"[°\s]*[ne]?$", "")
        degrees = signed.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
        unread = degrees.is_null() & ~written.is_in(_NO_VALUE)
        faults.add(unread, values, "bad_coordinates", "is not a number of degrees")
    return only(degrees, degrees.is_not_nan())


def parse_flags(values: pl.Series, faults: RowFaults) -> pl.Series:
    if values.dtype == pl.Boolean or values.null_count() == len(values):
        return values.cast(pl.Boolean, strict=False).fill_null(False)
    written = as_text(values).str.strip_chars().str.to_lowercase()
    faults.add(~written.is_in(_TRUE + _FALSE), values, "bad_field", "is neither true nor false")
    return written.is_in(_TRUE).fill_null(False)


def parse_mentions(values: pl.Series) -> pl.Series:
    """Lists stay lists. A cell such as `@ann bob` or `["ann", "bob"]` becomes one."""
    if values.dtype != pl.String:
        return values.cast(pl.List(pl.String))
    names = values.str.extract_all(r"""[^\s,;|@\[\]"'][^\s,;|\[\]"']*""")
    return only(names, ~values.str.to_lowercase().is_in(_NO_VALUE))


def lists_of(items: pl.Series, lengths: Array) -> pl.Series:
    """Cut a column into lists of the given lengths. A negative length gives null."""
    listed = pl.Series(lengths >= 0)
    lengths = lengths.clip(0)
    pieces = pl.lit(items.implode()).list.slice(
        pl.lit(pl.Series(bounds_of(lengths)[:-1])), pl.lit(pl.Series(lengths))
    )
    return pl.select(pl.when(listed).then(pieces)).to_series()
