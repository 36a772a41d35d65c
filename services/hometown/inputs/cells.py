"""What spreadsheets and scripts do to the values in CSV cells, and how to prevent or undo it."""

import ast
import re
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

# What a spreadsheet would run, or turn into a number or a date, and what reading would trim.
# Plain integers are left alone, for the sake of programs that join on them.
_NEEDS_GUARD = r"""^[=+\-@'\s＝＋－＠]|\s$|^0[0-9]|^[0-9]+[.,:/eE+\-\xa0][0-9.,:/eE+\-\xa0]*$"""
_GUARD = "'"
_PRINTED = re.compile(r"[\[{]|[A-Z]\w+\(\w+=")
_PRINTED_BYTES = r"""^b(?:'.*'|".*")$"""
_UNUSUAL = r"^['=\s]|\s$|[.,]0+$|[,\xa0][0-9]{3}$"
_IN_THOUSANDS = r"^[0-9]{1,3}(?:[,\xa0][0-9]{3})+$"


def guard_text(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe, the spreadsheets' mark of text, before the cells that need one."""
    return pl.when(cells.str.contains(_NEEDS_GUARD)).then(_GUARD + cells).otherwise(cells)


def read_id_cells(cells: pl.Series) -> pl.Series:
    """Undo `guard_text`, and the spaces, `="007"`, `1,001` and `123.0` of other programs."""
    if not cells.str.contains(_UNUSUAL).any():
        return cells
    cell = pl.lit(cells)
    unguarded = cell.str.strip_prefix(_GUARD)
    is_guarded = cell.str.starts_with(_GUARD) & (
        unguarded.str.contains(_NEEDS_GUARD) | unguarded.str.contains(r"^[0-9]+$")
    )
    tidied = cell.str.strip_chars().str.replace(r'^="(.*)"$|^([0-9]{1,15})[.,]0$', "$1$2")
    digits = tidied.str.replace_all("[^0-9]", "")
    tidied = pl.when(tidied.str.contains(_IN_THOUSANDS)).then(digits).otherwise(tidied)
    ids = pl.when(is_guarded).then(unguarded).otherwise(tidied).alias(cells.name)
    return pl.select(ids).to_series()


def read_text_cells(cells: pl.Series, *, has_escaped_breaks: bool) -> pl.Series:
    """Undo Python's `b'caf\\xc3\\xa9'`, and the `\\n` that twarc-csv writes for a line break."""
    if len(printed := cells.str.contains(_PRINTED_BYTES).arg_true()):
        pairs = ((_evaluate(text), text) for text in cells[printed])
        texts = [
            raw.decode(errors="replace") if type(raw) is bytes else text for raw, text in pairs
        ]
        cells = cells.clone().scatter(printed, texts)
    return cells.str.replace_all("\\n", "\n", literal=True) if has_escaped_breaks else cells


def structure(value: Any) -> Any:
    """The object or list that a cell holds as JSON or as Python prints it, else the value."""
    if type(value) is not str or not _PRINTED.match(value):
        return value
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(value)
    return _evaluate(value)


def _evaluate(source: str) -> Any:
    def value_of(node: ast.expr | None) -> Any:
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            return {str(value_of(key)): value_of(value) for key, value in pairs}
        if isinstance(node, ast.List | ast.Tuple):
            return list(map(value_of, node.elts))
        if isinstance(node, ast.Call):  # A data class or a Spark row. Nothing is ever run.
            return {str(keyword.arg): value_of(keyword.value) for keyword in node.keywords}
        value = ast.literal_eval(node) if isinstance(node, ast.Constant | ast.UnaryOp) else None
        return value.encode(errors="ignore").decode() if isinstance(value, str) else value

    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return value_of(ast.parse(source, mode="eval").body) if len(source) < 1 << 18 else source
    return source
