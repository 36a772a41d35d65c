"""CSV and its kin, as people and spreadsheets save them, in bounded batches of text cells."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core import limits
from hometown.errors import InputError
from hometown.inputs.cells import read_id_cells, read_time_cells
from hometown.inputs.columns import Layout
from hometown.inputs.faults import Fault
from hometown.inputs.files import decode_text, read_block

_SEPARATORS = ",\t;| "
_LINES_BEFORE_HEADER = 50
_ID_FIELDS = ("user_id", "id", "follower", "followee")
_COMMENT_MARKS = ("#", "%")

csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MESSAGE_BYTES))


@dataclass(frozen=True, slots=True)
class Batch:
    """Some rows of a table, with their columns named as in a layout."""

    where: str
    """What to call a position: "labels.csv, line"."""
    fields: pl.DataFrame
    positions: Array
    faults: list[Fault]


@dataclass(frozen=True, slots=True)
class _Shape:
    separator: str
    width: int
    found: dict[str, int]
    lines_before_rows: int
    comment_marks: tuple[str, ...]


def read_delimited(stream: BufferedReader, path: Path, layout: Layout) -> Iterator[Batch]:
    block = read_block(stream)
    head = list(islice(_lines(decode_text(block, path)), _LINES_BEFORE_HEADER))
    shape = _find_header(head, layout) or _shape_without_header(head, path, layout)
    block = block[len("".join(head[: shape.lines_before_rows]).encode()) :]
    first_line = shape.lines_before_rows + 1
    while block := block or read_block(stream):
        if (cells := _split_regular(block, shape)) is not None:
            numbers, faults, line_count = np.arange(len(cells)), list[Fault](), len(cells)
        else:
            cells, numbers, faults, line_count = _split_irregular(
                block, stream, shape, path, first_line
            )
        wanted = _holds_data(cells, shape.comment_marks)
        columns = {name: cells.to_series(position) for name, position in shape.found.items()}
        fields = pl.DataFrame(
            {n: read_id_cells(c) if n in _ID_FIELDS else c for n, c in columns.items()}
        )
        if not wanted.all():
            fields, numbers = fields.filter(wanted), numbers[wanted]
        if "timestamp" in fields:
            fields = fields.with_columns(read_time_cells(fields["timestamp"], path))
        yield Batch(f"{path}, line", fields, numbers + first_line, faults)
        block, first_line = b"", first_line + line_count


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline="")


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _find_header(head: list[str], layout: Layout) -> _Shape | None:
    """The first line that names the required columns. Titles and notes may stand above it."""
    comment_marks = _COMMENT_MARKS if layout.is_edge_list else ()
    for number, line in enumerate(head, 1):
        if line.startswith(comment_marks):
            continue
        for separator in _SEPARATORS:
            names = _cells(line, separator)
            # Only a line of nothing but names is split at spaces, or any title could be a header.
            is_prose = separator == " " and len(layout.find(names)) < len(names)
            if not layout.missing(names) and not is_prose:
                return _Shape(separator, len(names), layout.find(names), number, comment_marks)
    return None


def _shape_without_header(head: list[str], path: Path, layout: Layout) -> _Shape:
    """Edge lists seldom have a header. Any other table is refused for want of one."""
    filled = [line for line in head if line.strip() and not line.startswith(_COMMENT_MARKS)]
    if not filled:
        raise InputError(f"{path}: the file is empty.")
    separator = next((mark for mark in _SEPARATORS if mark in filled[-1].strip()), ",")
    widest = max((_cells(line, separator) for line in filled), key=len)
    first = _cells(filled[0], separator)
    if not layout.is_edge_list or len(widest) < len(layout.required) or layout.find(first):
        layout.require(first if len(first) > 1 else widest, str(path))
    found = {name: position for position, name in enumerate(layout.required)}
    return _Shape(separator, len(widest), found, 0, _COMMENT_MARKS)


def _split_regular(block: bytes, shape: _Shape) -> pl.DataFrame | None:
    """A row for each line, at many times the `csv` module's speed, where the two would agree."""
    # A full first line tells polars how wide the table is, even if the block begins with a blank.
    header = shape.separator.join(map(str, range(shape.width))).encode()
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n {shape.separator}][^"\r\n{shape.separator}]*)'
    # Two spaces are one separator, where two commas have an empty cell between them.
    separated = f"{cell} " if shape.separator == " " else f"{cell}?[{shape.separator}]"
    line = f"(?:{separated})*{cell}?"
    with suppress(pl.exceptions.ComputeError):
        if pl.Series([block]).cast(pl.String).str.contains(rf"^(?:{line}\r?\n)*{line}$").item():
            data = header + b"\n" + block
            return pl.read_csv(data, separator=shape.separator, infer_schema=False)
    return None


def _split_irregular(
    block: bytes, stream: BufferedReader, shape: _Shape, path: Path, first_line: int
) -> tuple[pl.DataFrame, Array, list[Fault], int]:
    """Cells, the line of each row within the block, faults, and the count of lines read."""
    lines = list(_lines(decode_text(block, path, first_line)))
    # A quoted cell may run on past the end of the block.
    beyond = (decode_text(line, path, first_line + len(lines)) for line in stream)
    reader = csv.reader(
        chain(lines, beyond), delimiter=shape.separator, skipinitialspace=True, strict=True
    )
    rows, numbers, faults = [], [], []
    while (number := reader.line_num) < len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {first_line + number}: a quotation mark is out of place ({error}). "
                "Put quotes round the cell and double those within it."
            ) from error
        if any(row[shape.width :]) and not row[0].startswith(shape.comment_marks):
            detail = f"{len(row)} cells for {shape.width} columns. Is a separator unquoted?"
            faults.append((first_line + number, "bad_row", detail))
        else:
            rows.append(
                row if len(row) == shape.width else (row + [""] * shape.width)[: shape.width]
            )
            numbers.append(number)
    columns = zip(*rows, strict=True) if rows else [()] * shape.width
    cells = pl.DataFrame([pl.Series(str(i), c, dtype=pl.String) for i, c in enumerate(columns)])
    return (
        cells.select(pl.all().replace("", None)),
        np.array(numbers, np.int64),
        faults,
        reader.line_num,
    )


def _holds_data(cells: pl.DataFrame, comment_marks: tuple[str, ...]) -> Array:
    filled = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
    for mark in comment_marks:
        filled &= ~pl.first().str.starts_with(mark).fill_null(False)
    return cells.select(filled).to_series().to_numpy()
