"""CSV and its kin, as people and spreadsheets save them, in bounded batches of text cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core import limits
from hometown.errors import InputError
from hometown.inputs.faults import Fault
from hometown.inputs.files import Batch, Source, decode_text
from hometown.inputs.mapping import Layout, plain_name
from hometown.inputs.spellings import EDGES, LABELS
from hometown.inputs.values import only
from hometown.inputs.wrappers import wraps_records

_SEPARATORS = ",\t;| "
_LINES_BEFORE_HEADER = 50
_COMMENT_MARKS = ("#", "%")
_USER_FIELDS = ("user_id", "follower", "followee")
_INDEX_NAMES = ("", "id", "index", "unnamed0")
_NUMBER = re.compile(r"\s*-?[0-9]+(?:[.,][0-9]*)?\s*")
_BARE_RETURN, _STAND_IN = re.compile(r"\r(?!\r*\n|\Z)"), "\ufdd0"
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')

csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MESSAGE_BYTES))


@dataclass(slots=True)
class _Dialect:
    separator: str
    names: Sequence[str]
    lines_before_rows: int
    comment_marks: tuple[str, ...] = ()
    # A file has these two for good, from the first row that can be read no other way.
    has_backslashes: bool = False
    has_quoting: bool = True


def read_delimited(source: Source, layout: Layout) -> Iterator[Batch]:
    blocks, path = source.blocks(), source.path
    first = next(blocks, b"")
    head = list(islice(io.StringIO(decode_text(first, path), newline=""), _LINES_BEFORE_HEADER))
    dialect = _find_header(head, layout) or _without_header(head, path, layout)
    skipped = dialect.lines_before_rows
    ends_in_return = head[max(skipped - 1, 0)].endswith("\r")
    # A name may stand twice, and the first counts.
    names = [n + "_" * dialect.names[:i].count(n) for i, n in enumerate(dialect.names)]
    ids = [n for n in names if any(layout.may_hold(f, [n]) for f in _USER_FIELDS)]
    first_line, unfinished = skipped + 1, list[str]()
    for block in chain([first[len("".join(head[:skipped]).encode()) :]], blocks, [None]):
        if block is None and not unfinished:
            break
        if block and not unfinished and (cells := _split_regular(block, dialect)) is not None:
            numbers, faults, count = np.arange(len(cells)), list[Fault](), len(cells)
        else:
            text = decode_text(block or b"", path, first_line + len(unfinished))
            # pandas leaves a carriage return in a text unquoted.
            text = text if ends_in_return else _BARE_RETURN.sub(_STAND_IN, text)
            text = _unescape(text) if dialect.has_backslashes else text
            lines = [*unfinished, *io.StringIO(text, newline="")]
            is_last = block is None or sum(map(len, unfinished)) > csv.field_size_limit()
            cells, numbers, faults, count = _split(lines, dialect, path, first_line, is_last)
            unfinished = lines[count:]
        wanted = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
        if skipped:  # Files that were joined repeat their header.
            is_header = (pl.nth(i).eq_missing(name) for i, name in enumerate(dialect.names) if name)
            wanted &= ~pl.all_horizontal(is_header)
        for mark in dialect.comment_marks:
            wanted &= ~pl.first().str.starts_with(mark).fill_null(False)
        if not (is_data := cells.select(wanted).to_series()).all():
            cells, numbers = cells.filter(is_data), numbers[is_data.to_numpy()]
        # R and Postgres mark blanks so. Among ids the marks stay, to be counted as nobody.
        columns = {
            name: column
            if name in ids
            else only(column, ~column.is_in(["NA", "\\N"]).fill_null(False))
            for name, column in zip(names, cells, strict=True)
        }
        yield Batch(f"{path}, line", pl.DataFrame(columns), numbers + first_line, faults, True)
        first_line += count


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _find_header(head: list[str], layout: Layout) -> _Dialect | None:
    """The first line that names the required columns. Titles and notes may stand above it."""
    marks = _COMMENT_MARKS if layout is EDGES else ()
    for number, line in enumerate(head, 1):
        for separator in () if line.startswith(marks) else _SEPARATORS:
            names = _cells(line, separator)
            # Only a line of nothing but names is split at spaces, or any title could be a header.
            is_prose = separator == " " and not layout.names.issuperset(map(plain_name, names))
            if len(names) >= len(layout.required) and not layout.missing(names) and not is_prose:
                return _Dialect(separator, names, number, marks)
    return None


def _without_header(head: list[str], path: Path, layout: Layout) -> _Dialect:
    filled = [
        (n, line)
        for n, line in enumerate(head, 1)
        if line.strip() and line[0] not in _COMMENT_MARKS
    ]
    if not filled:
        raise InputError(f"{path}: the file is empty.")
    separator = next((mark for mark in "\t;,| " if mark in filled[-1][1].strip()), ",")
    first, *rest = rows = [_cells(line, separator) or [""] for _, line in filled]
    widest, line = max(rows, key=len), filled[0][0]
    numbers = [str(number + 1) for number in range(len(widest))]
    if wraps_records((dict(zip(first, row, strict=False)) for row in rest), layout):
        return _Dialect(separator, first, line)
    if layout.chosen and not layout.missing(numbers):
        return _Dialect(separator, numbers, 0)
    if (
        layout is LABELS
        and len(widest) == len(first) == 3
        and all(map(_NUMBER.fullmatch, first[1:]))
    ):
        return _Dialect(separator, layout.required, 0, _COMMENT_MARKS)
    if layout is EDGES and len(widest) > 1 and len(layout.missing(first)) == 2:
        # R's header has no cell for the row names.
        is_r = filled[0][1].startswith('"') and {len(row) for row in rest} == {len(first) + 1}
        index = numbers[: is_r or (len(first) > 2 and plain_name(first[0]) in _INDEX_NAMES)]
        are_numbers = [all(map(_NUMBER.fullmatch, row[:2])) for row in rows]
        is_header = bool(rest) and all(are_numbers[1:]) and not any(map(_NUMBER.fullmatch, first))
        has_header = index or is_header or head[0].startswith("%%MatrixMarket")
        names = [*index, *layout.required, *numbers[len(index) + 2 :]]
        return _Dialect(separator, names, line if has_header else 0, _COMMENT_MARKS)
    names = first if len(first) > 1 else widest
    raise layout.refusal(names, str(path))


def _split_regular(block: bytes, dialect: _Dialect) -> pl.DataFrame | None:
    """A row for each line, at many times the `csv` module's speed, where the two would agree."""
    separator = dialect.separator
    # A full first line tells polars how wide the table is, even if the block begins with a blank.
    header = separator.join(map(str, range(len(dialect.names)))).encode()
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n {separator}][^"\r\n{separator}]*)'
    # Two spaces are one separator, where two commas have an empty cell between them.
    line = f"(?:{cell} )*{cell}?" if separator == " " else f"(?:{cell}?[{separator}])*{cell}?"
    with suppress(pl.exceptions.ComputeError):
        is_regular = pl.Series([block]).cast(pl.String).str.contains(rf"^(?:{line}\r?\n)*$").item()
        if is_regular and dialect.has_quoting and not dialect.has_backslashes:
            return pl.read_csv(header + b"\n" + block, separator=separator, infer_schema=False)
    return None


def _unescape(text: str) -> str:
    """Spark writes `\\"` where others double a quotation mark."""
    return _BACKSLASH_ESCAPE.sub(lambda escape: '""' if escape[1] == '"' else "\\", text)


def _split(
    lines: list[str], dialect: _Dialect, path: Path, first_line: int, is_last: bool
) -> tuple[pl.DataFrame, Array, list[Fault], int]:
    """Cells, the line of each row among these, faults, and the count of lines read."""
    width, separator = len(dialect.names), dialect.separator
    rows: dict[int, list[str]] = {}
    faults: list[Fault] = []
    start, is_unended = 0, bool(lines) and not lines[-1].endswith(("\n", "\r"))
    while (base := start) < len(lines):
        quoting: Any = csv.QUOTE_MINIMAL if dialect.has_quoting else csv.QUOTE_NONE
        reader = csv.reader(
            lines[base:], delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                stop = base + reader.line_num
                if (
                    stop > start + 1
                    and {a.count("\t") + 1 for a in lines[start:stop]} == {width}
                    and separator == "\t"
                ):
                    raise csv.Error("whole rows stand between two marks")
                if not any(row[width:]) or row[0].startswith(dialect.comment_marks):
                    rows[start] = row
                elif '\\"' in lines[start] and not dialect.has_backslashes:
                    raise csv.Error("a mark is escaped")
                else:
                    detail = f"{len(row)} cells for {width} columns. Is a separator unquoted?"
                    faults.append((first_line + start, "bad_row", detail))
                start = stop
        except csv.Error as error:
            is_open = "end of data" in str(error)
            if is_open and not is_last:
                break
            if (
                '\\"' in "".join(lines[start : base + reader.line_num])
                and not dialect.has_backslashes
            ):
                dialect.has_backslashes, lines[start:] = True, map(_unescape, lines[start:])
            elif separator == "\t" and dialect.has_quoting:
                dialect.has_quoting = False
            elif (
                is_open
                and is_unended
                and all(a.count(separator) < width - 1 for a in lines[start + 1 :])
            ):
                faults.append((first_line + start, "cut_off", "the last line is cut off"))
                start = len(lines)
            else:
                raise InputError(
                    f"{path}, line {first_line + start}: a quotation mark is out of place "
                    f"({error}). Put quotes round the cell and double those within it."
                ) from error
    short = [number for number, row in rows.items() if 0 < len(row) < width]
    if is_unended and start == len(lines) and len(rows) > 2 and short == [max(rows)]:
        faults.append((first_line + short[0], "cut_off", "the last line is cut off"))
        del rows[short[0]]
    full = (row if len(row) == width else (row + [""] * width)[:width] for row in rows.values())
    columns = zip(*full, strict=True) if rows else [()] * width
    cells = pl.DataFrame([pl.Series(str(i), c, dtype=pl.String) for i, c in enumerate(columns)])
    cells = cells.select(pl.all().replace("", None).str.replace_all(_STAND_IN, "\r", literal=True))
    return cells, np.array(list(rows), np.int64), faults, start
