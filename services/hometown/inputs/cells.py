"""Ids in CSV cells: written so that a spreadsheet keeps them as text, and read back exactly."""

import polars as pl

# What a spreadsheet would run, or turn into a number or a date, and what reading would trim.
# Plain integers are left alone, for the sake of programs that join on them.
_NEEDS_GUARD = r"""^[=+\-@'\s＝＋－＠]|\s$|^0[0-9]|^[0-9]+[.,:/eE+\-][0-9.,:/eE+\-]*$"""
_GUARD = "'"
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
