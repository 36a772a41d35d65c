"""What spreadsheets do to the ids and times in CSV cells, and how to prevent or undo it."""

from pathlib import Path

import polars as pl

from hometown.errors import InputError

# What a spreadsheet would run, or turn into a number or a date, and what reading would trim.
# Plain integers are left alone, for the sake of programs that join on them.
_NEEDS_GUARD = r"""^[=+\-@'\s＝＋－＠]|\s$|^0[0-9]|^[0-9]+[.,:/eE+\-][0-9.,:/eE+\-]*$"""
_GUARD = "'"
_SLASHED_DATE = r"^\s*([0-9]{1,2})/([0-9]{1,2})/([0-9]{4}),?"
_UNUSUAL = r"^['=\s]|\s$|[.,]0+$"


def guard_text(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe, the spreadsheets' mark of text, before the cells that need one."""
    return pl.when(cells.str.contains(_NEEDS_GUARD)).then(_GUARD + cells).otherwise(cells)


def read_id_cells(cells: pl.Series) -> pl.Series:
    """Undo `guard_text`, and the padding, `="007"` and `123.0` that other programs write."""
    if not cells.str.contains(_UNUSUAL).any():
        return cells
    cell = pl.lit(cells)
    unguarded = cell.str.strip_prefix(_GUARD)
    is_guarded = cell.str.starts_with(_GUARD) & (
        unguarded.str.contains(_NEEDS_GUARD) | unguarded.str.contains(r"^[0-9]+$")
    )
    tidied = cell.str.strip_chars().str.replace(r'^="(.*)"$|^([0-9]{1,15})[.,]0$', "$1$2")
    ids = pl.when(is_guarded).then(unguarded).otherwise(tidied).alias(cells.name)
    return pl.select(ids).to_series()


def read_time_cells(cells: pl.Series, path: Path) -> pl.Series:
    """Put the year first in dates such as 3/31/2024, if the column shows which part is the day."""
    if cells.count() and cells.str.contains(r"^[3-5][0-9]{4}(?:[.,][0-9]+)?$").all():
        raise InputError(
            f"{path}: times such as {cells.drop_nulls()[0]} are a spreadsheet's day numbers. "
            "Give the column the format yyyy-mm-dd hh:mm:ss and save it again."
        )
    if not cells.str.contains(_SLASHED_DATE).any():
        return cells
    day_first, day_second = (
        (cells.str.extract(_SLASHED_DATE, group).cast(pl.Int8) > 12).any() for group in (1, 2)
    )
    if day_first == day_second:
        return cells
    return cells.str.replace(_SLASHED_DATE, "$3-$2-$1" if day_first else "$3-$1-$2")
