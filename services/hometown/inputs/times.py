"""Instants, however they are written, under any locale and time zone."""

import re
from contextlib import suppress

import polars as pl
from dateutil import parser

from hometown.errors import SettingsError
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
    (r" \(.*\)$|\[.*\]$| ·", ""),
    (r"\s*(?:UTC|GMT|Z)$", ""),
    (r"\s*(?:UTC|GMT)([+-])", "$1"),
    (r"([0-9]) ([+-][0-9:]+)$", "$1$2"),
    (r"^([0-9-]{8,10})T", "$1 "),
    (r"(:[0-9]{2}),([0-9])", "$1.$2"),
]
ZONE_HOURS = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
ZONE_HOURS |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
"""Names such as CST, IST and BST are left out, since each means several zones."""
# The parser would fill in whatever part is missing, and guess which number is the day.
_WHOLE_DATE = re.compile(
    r"^[0-9]{4}-[0-9]+-[0-9]"
    r"|(?:\b[0-9]{1,2}[ -][A-Za-z]{3,}|[A-Za-z]{3} [0-9]{1,2}\b).*\b[0-9]{4}\b"
)
_SLASHED_DATE = r"^\s*([0-9]{1,2})/([0-9]{1,2})/([0-9]{4}),?"
_LONGEST_BYTES = 64
_TWITTER = "%a %b %d %H:%M:%S %z %Y"


def parse_times(values: pl.Series, faults: RowFaults, time_format: str | None) -> pl.Series:
    """Milliseconds since 1970. A time with no zone is UTC."""
    if values.dtype in (pl.Datetime, pl.Date):
        time_ms = values = values.dt.epoch("ms")
    elif time_format:
        time_ms = _by_spellings(values.cast(pl.String).str.strip_chars(), time_format)
    elif values.dtype.is_numeric():
        time_ms = _from_epoch(values)
    else:
        values = values.cast(pl.String)
        time_ms = _from_text(values)
    unread = ~time_ms.is_between(_YEAR_1_MS, _YEAR_10000_MS, closed="left").fill_null(False)
    advice = "cannot be read as one instant. Write it as 2024-03-31T18:05:00Z, or give its form"
    advice += ", as in --time-format '%d/%m/%Y %H:%M'"
    faults.add(values.is_null(), values, "missing_field", "is empty")
    faults.add(unread, values, "bad_timestamp", advice)
    return time_ms


def checked_format(time_format: str | None) -> str | None:
    try:
        _by_spellings(pl.Series(["0"]), time_format or "%F")
    except pl.exceptions.PolarsError as error:
        raise SettingsError(f"--time-format {time_format}: {error}") from None
    return time_format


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
    numeric = only(texts, texts.str.contains(_YEAR_FIRST))
    time_ms = _by_spellings(
        numeric, "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M"
    )
    left = texts.filter(time_ms.is_null()).drop_nulls().unique()
    parsed = pl.Series(list(map(_from_words, left)), dtype=pl.Int64)
    return time_ms.fill_null(
        texts.replace_strict(left, parsed, default=None, return_dtype=pl.Int64)
    )


def _from_words(text: str) -> int | None:
    def offset_s(name: str, stated_s: int | None) -> int:
        return ZONE_HOURS[name or "UTC"] * 3600 if stated_s is None else stated_s

    with suppress(ValueError, KeyError, ArithmeticError):
        if _WHOLE_DATE.search(text):
            return round(parser.parse(text, tzinfos=offset_s).timestamp() * 1e6) // 1000  # type: ignore[arg-type]
    return None


def is_day_first(texts: pl.Series) -> bool | None:
    """Whether dates such as 31/3/2024 begin with the day. None if they do not show it."""
    first, second = ((texts.str.extract(_SLASHED_DATE, i).cast(pl.Int8) > 12).any() for i in (1, 2))
    return None if first == second else first


def has_slashed_dates(texts: pl.Series) -> bool:
    return texts.dtype == pl.String and texts.str.contains(_SLASHED_DATE).any()


def year_first(texts: pl.Series, *, day_first: bool) -> pl.Series:
    return texts.str.replace(_SLASHED_DATE, "$3-$2-$1" if day_first else "$3-$1-$2")


def _by_spellings(texts: pl.Series, *spellings: str) -> pl.Series:
    readings = [
        pl.first().str.to_datetime(spelling, time_unit="ms", strict=False).dt.epoch("ms")
        for spelling in spellings
    ]
    return texts.to_frame().select(pl.coalesce(readings)).to_series()
