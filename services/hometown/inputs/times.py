"""Instants, however they are written, under any locale and time zone."""

import polars as pl

from hometown.inputs.faults import RowFaults
from hometown.inputs.values import only

_YEAR_1_MS, _YEAR_10000_MS = -62_135_596_800_000, 253_402_300_800_000
# Without this check, the parser would take the 22 of 22-04-01 for the year 22.
_YEAR_FIRST = r"^[0-9]{4}-"
_NUMBER = r"^-?[0-9]{1,19}(?:[.,][0-9]+)?$"

# Applied in order, these bring most numeric spellings to `2024-03-31 18:05:00`.
_RESPELLINGS = [
    (r"^(20[0-9]{2})([0-9]{2})([0-9]{2})T?([0-9]{2})([0-9]{2})([0-9]{2})Z?$", "$1-$2-$3 $4:$5:$6"),
    (r"^(20[0-9]{2})([0-9]{2})([0-9]{2})$", "$1-$2-$3"),
    (r"^([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4}),?", "$3-$2-$1"),
    (r"^([0-9]{4})[/.年]([0-9]{1,2})[/.月]([0-9]{1,2})日?", "$1-$2-$3"),
    (r"\s*(?:UTC|GMT|Z)$", ""),
    (r"\s*(?:UTC|GMT)([+-])", "$1"),
    (r"([0-9]) ([+-][0-9:]+)$", "$1$2"),
    (r"^([0-9-]{8,10})T", "$1 "),
    (r"(:[0-9]{2}),([0-9])", "$1.$2"),
]
_DAYS = ["%Y-%m-%d", "%a, %d %b %Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"]
_CLOCKS = [
    " %H:%M:%S%.f",
    " %H:%M:%S%.f%#z",
    " %H:%M",
    " %H:%M%#z",
    " %I:%M:%S %p",
    " %I:%M %p",
    "",
]
_LONGEST_BYTES = 64
_TWITTER = "%a %b %d %H:%M:%S %z %Y"


def parse_times(values: pl.Series, faults: RowFaults) -> pl.Series:
    """Milliseconds since 1970. A time with no zone is UTC."""
    if values.dtype in (pl.Datetime, pl.Date):
        time_ms = values = values.dt.epoch("ms")
    elif values.dtype.is_numeric():
        time_ms = _from_epoch(values)
    else:
        values = values.cast(pl.String)
        time_ms = _from_text(values)
    unread = ~time_ms.is_between(_YEAR_1_MS, _YEAR_10000_MS, closed="left").fill_null(False)
    advice = "cannot be read as one instant. Write it as 2024-03-31T18:05:00Z or as epoch seconds"
    faults.add(values.is_null(), values, "missing_field", "is empty")
    faults.add(unread, values, "bad_timestamp", advice)
    return time_ms


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds: from 1973 on, the size tells which."""
    number = pl.lit(numbers.cast(pl.Int64, strict=False))
    seconds = pl.lit(numbers.cast(pl.Float64))
    time_ms = (
        pl.when(seconds.abs() < 1e11)
        .then((seconds * 1000).round().cast(pl.Int64, strict=False))
        .when(seconds.abs() < 1e14)
        .then(number)
        .when(seconds.abs() < 1e17)
        .then(number // 1000)
        .otherwise(number // 1_000_000)
    )
    return pl.select(time_ms).to_series()


def _from_text(texts: pl.Series) -> pl.Series:
    """The commonest spellings are tried first, and each only on the texts that are left."""
    time_ms = _by_spellings(only(texts, texts.str.contains(_YEAR_FIRST)), "%+")
    for read in (_from_digits, _from_usual_spellings, _from_other_spellings):
        if time_ms.null_count() == texts.null_count():
            break
        unread = time_ms.is_null().arg_true()
        time_ms.scatter(unread, read(texts[unread].str.strip_chars()))
    return time_ms


def _from_digits(texts: pl.Series) -> pl.Series:
    is_epoch = texts.str.contains(_NUMBER) & ~texts.str.contains(r"^20(?:[0-9]{6}){1,2}$")
    texts = only(texts, is_epoch)
    whole = texts.cast(pl.Int64, strict=False)
    if whole.null_count() == texts.null_count():
        return _from_epoch(whole)
    fractional = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return _from_epoch(whole).fill_null(_from_epoch(fractional))


def _from_usual_spellings(texts: pl.Series) -> pl.Series:
    texts = only(texts, texts.str.contains(rf"{_YEAR_FIRST}| [0-9]{{4}}$"))
    return _by_spellings(texts, "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", _TWITTER)


def _from_other_spellings(texts: pl.Series) -> pl.Series:
    texts = only(texts, texts.str.len_bytes() <= _LONGEST_BYTES)
    text = pl.col("text")
    for pattern, replacement in _RESPELLINGS:
        text = text.str.replace(pattern, replacement)
    texts = pl.DataFrame({"text": texts}).select(text).to_series()
    texts = only(texts, texts.str.contains(rf"{_YEAR_FIRST}|[A-Za-z]{{3}}.*[ -][0-9]{{4}}(?: |$)"))
    if not texts.count():
        return texts.cast(pl.Int64)
    spellings = [day + clock for day in _DAYS for clock in _CLOCKS]
    return _by_spellings(texts, *spellings)


def _by_spellings(texts: pl.Series, *spellings: str) -> pl.Series:
    readings = [
        pl.first().str.to_datetime(spelling, time_unit="ms", strict=False).dt.epoch("ms")
        for spelling in spellings
    ]
    return texts.to_frame().select(pl.coalesce(readings)).to_series()
