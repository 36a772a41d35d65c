"""Any file or data frame as bounded batches, and those as columns named as in a layout."""

from collections.abc import Iterable, Iterator
from io import BufferedReader, BytesIO
from itertools import islice
from os import PathLike
from typing import Any

import fastavro
import msgspec
import numpy as np
import polars as pl

from hometown.errors import InputError
from hometown.inputs import times
from hometown.inputs.avro import WriterSchema
from hometown.inputs.cells import read_id_cells, read_text_cells
from hometown.inputs.delimited import read_delimited
from hometown.inputs.faults import UnreadableError
from hometown.inputs.files import BATCH_ROWS, Batch, Source, failures_named, format_suffix, sources
from hometown.inputs.json_files import read_json
from hometown.inputs.mapping import Layout, plain_name
from hometown.inputs.records import Fields, RecordReader
from hometown.inputs.report import LOOKS_USEFUL, ReadReport
from hometown.inputs.wrappers import unflattened, wraps_records

_AVRO_BATCH_ROWS = 20_000


def is_path(table: Any) -> bool:
    return isinstance(table, str | PathLike)


def read_files(
    table: Any, layout: Layout, encoding: str | None, report: ReadReport
) -> Iterator[Iterator[Batch]]:
    """The batches of each file that a path stands for, or of a data frame."""
    if not is_path(table):
        return iter([iter([_frame_batch(table)])])
    return (_read_file(source, layout) for source in sources(table, report, encoding))


def _read_file(source: Source, layout: Layout) -> Iterator[Batch]:
    with failures_named(source.path):
        if source.head.startswith(b"PAR1"):
            yield from _read_parquet(source, layout)
        elif source.head.startswith(b"Obj\x01"):
            yield from _read_avro(source)
        elif format_suffix(source.path) == ".xlsx":
            yield from _read_workbook(source, layout)
        elif source.is_json():
            yield from read_json(source, is_of_posts="text" in layout.fields)
        else:
            yield from read_delimited(source, layout)


def _frame_batch(frame: Any) -> Batch:
    """A user's own polars or pandas frame. Its rows count from 0, as they do when printed."""
    if not type(frame).__module__.startswith(("pandas", "geopandas")):
        rows: Any = pl.DataFrame(frame)
    else:
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        plain = msgspec.json.Encoder(
            enc_hook=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
        )
        rows = list(map(plain.encode, records))
    return Batch("The data frame, row", rows, np.arange(len(rows)), [])


def map_batch(batch: Batch, reader: RecordReader, report: ReadReport) -> Fields:
    rows, layout = batch.rows, reader.layout
    if isinstance(rows, pl.DataFrame) and layout.missing(rows.columns):
        if not batch.is_cells and not wraps_records(rows.head(50).to_dicts(), layout):
            raise layout.refusal(rows.columns, batch.where.rpartition(", ")[0])
        rows = list(map(unflattened, rows.iter_rows(named=True)))
    if isinstance(rows, list):
        fields, faults = reader.map_records(rows, batch.positions)
    else:
        fields, faults = reader.map_table(_with_usual_types(rows), batch.positions)
        if batch.is_cells:
            _undo_cells(fields, rows.columns, batch.where.rpartition(", ")[0], reader, report)
    faults.found += batch.faults
    return fields, faults


def with_dates_settled(batches: Iterable[tuple[str, Fields]]) -> Iterator[tuple[str, Fields]]:
    """Rows with dates such as 3/4/2024 wait until a row of their file shows which is the day."""
    waiting: list[tuple[str, Fields]] = []
    day_first = None
    for where, (fields, faults) in batches:
        waiting.append((where, (fields, faults)))
        if times.has_slashed_dates(fields["timestamp"]):
            day_first = times.is_day_first(fields["timestamp"]) if day_first is None else day_first
            if day_first is None:
                continue
            for _, (held, _) in waiting:
                held["timestamp"] = times.year_first(
                    held["timestamp"].cast(pl.String), day_first=day_first
                )
        if day_first is not None or len(waiting) == 1:
            yield from waiting
            waiting = []
    yield from waiting


def _with_usual_types(table: pl.DataFrame) -> pl.DataFrame:
    exact = pl.selectors.by_name("time_ms", require_all=False) & pl.selectors.integer()
    texts = (
        pl.selectors.by_dtype(pl.Categorical, pl.Null)
        | pl.selectors.enum()
        | pl.selectors.decimal()
    )
    return table.with_columns(exact.cast(pl.Datetime("ms")), texts.cast(pl.String))


def _undo_cells(
    fields: dict[str, pl.Series],
    names: list[str],
    file: str,
    reader: RecordReader,
    report: ReadReport,
) -> None:
    is_twarc = "referenced_tweets.retweeted.id" in names or "__twarc.version" in names
    for name, cells in fields.items():
        if cells.dtype != pl.String or not cells.count():
            continue
        if name in ("user_id", "id", "follower", "followee"):
            fields[name] = cells = read_id_cells(cells)
            long = cells.filter(cells.str.len_bytes() >= 18) if name != "id" else cells.clear()
            if len(long) and long.str.contains(r"^[0-9]{15}0+$").all():
                doubt = "all end in zeros after 15 digits, as if a spreadsheet had rounded them"
                report.warnings[f"{file}: the long values of {name} {doubt}."] = None
        elif name in ("text", "profile_location", "profile_bio"):
            fields[name] = read_text_cells(cells, has_escaped_breaks=is_twarc)
        elif name == "timestamp" and cells.str.contains(r"^[3-5][0-9]{4}(?:[.,][0-9]+)?$").all():
            raise InputError(
                f"{file}: times such as {cells.drop_nulls()[0]} are a spreadsheet's day numbers. "
                "Give the column the format yyyy-mm-dd hh:mm:ss and save it again."
            )


def _read_avro(source: Source) -> Iterator[Batch]:
    records: list[Any] = []
    count = 0
    try:
        reader = fastavro.reader(source.stream)
        WriterSchema.parse(reader.metadata["avro.schema"])
        while records.extend(islice(reader, _AVRO_BATCH_ROWS)) or records:  # type: ignore[func-returns-value]
            yield Batch(f"{source.path}, record", records, np.arange(len(records)) + count + 1, [])
            count, records = count + len(records), []
    except Exception as error:  # fastavro has no one error for a bad file.
        if not isinstance(error, EOFError) or not count + len(records):
            cause = error.detail if isinstance(error, UnreadableError) else error
            raise InputError(f"{source.path}: the Avro file cannot be read ({cause}).") from error
        numbers = np.arange(len(records) + 1) + count + 1
        cut = int(numbers[-1]), "cut_off", "the file is cut off"
        yield Batch(f"{source.path}, record", records, numbers[:-1], [cut])


def _read_parquet(source: Source, layout: Layout) -> Iterator[Batch]:
    is_on_disk = source.path.is_file() and isinstance(source.stream, BufferedReader)
    table = pl.scan_parquet(source.path if is_on_disk else source.stream.read(), glob=False)
    if not layout.missing(names := table.collect_schema().names()):
        wanted = (
            i
            for i, n in enumerate(names)
            if plain_name(n) in layout.names or LOOKS_USEFUL.search(n)
        )
        table = table.select(pl.nth(list(wanted)))
    count = 0
    for rows in table.collect_batches(chunk_size=BATCH_ROWS):
        yield Batch(f"{source.path}, row", rows, np.arange(len(rows)) + count + 1, [])
        count += len(rows)


def _read_workbook(source: Source, layout: Layout) -> Iterator[Batch]:
    """Every sheet that has the columns, as if it had been saved as CSV."""
    import fastexcel

    try:
        book = fastexcel.read_excel(source.stream.read())
        sheets = {
            n: book.load_sheet(n, header_row=None, dtypes="string").to_polars()
            for n in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source.path}: not a workbook, or a corrupt one.") from error
    refusals = []
    for name, cells in sheets.items():
        saved = BufferedReader(BytesIO(cells.write_csv(include_header=False).encode()))
        batches = read_delimited(Source(source.path / name, saved, source.report, None), layout)
        try:
            yield from islice(batches, 1)
        except InputError as error:
            refusals.append(error)
            source.report.count("sheet_without_the_columns", bool(len(cells)))
        yield from batches
    if len(refusals) == len(sheets):
        raise refusals[0] if refusals else InputError(f"{source.path}: the workbook is empty.")
