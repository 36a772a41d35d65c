"""A table in any format, as bounded batches whose columns are named as in a layout."""

from collections.abc import Iterator
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.errors import InputError
from hometown.inputs.avro import WriterSchema
from hometown.inputs.columns import Layout
from hometown.inputs.delimited import Batch, read_delimited
from hometown.inputs.faults import UnreadableError
from hometown.inputs.files import BATCH_ROWS, Format
from hometown.inputs.json_files import read_json_values
from hometown.inputs.records import keys_of, parse_json
from hometown.inputs.values import column_of

_AVRO_BATCH_ROWS = 20_000


def read_batches(
    stream: BufferedReader, path: Path, kind: Format, layout: Layout
) -> Iterator[Batch]:
    if kind == "delimited":
        yield from read_delimited(stream, path, layout)
    elif kind == "parquet":
        yield from _read_parquet(path, layout)
    elif kind == "avro":
        for where, records, numbers in read_avro_records(stream, path):
            yield _from_records(where, records, numbers, layout)
    else:
        for where, values, numbers in read_json_values(stream, path):
            yield _from_records(where, values, numbers, layout)


def frame_batch(frame: pl.DataFrame, layout: Layout) -> Batch:
    """A user's own data frame. Its rows count from 0, as they do when printed."""
    fields = frame.select(_fields(frame.schema, layout, "The data frame"))
    return Batch("The data frame, row", fields, np.arange(len(frame)), [])


def read_avro_records(stream: BufferedReader, path: Path) -> Iterator[tuple[str, list[Any], Array]]:
    """Batches of a container file's records, as `read_json_values` gives those of a JSON file."""
    count = 0
    try:
        reader = fastavro.reader(stream)
        WriterSchema.parse(reader.metadata["avro.schema"])
        while records := list(islice(reader, _AVRO_BATCH_ROWS)):
            yield f"{path}, record", records, np.arange(len(records)) + count + 1
            count += len(records)
    except Exception as error:  # fastavro has no one error for a bad file.
        cause = error.detail if isinstance(error, UnreadableError) else error
        raise InputError(f"{path}: the Avro file cannot be read ({cause}).") from error


def _read_parquet(path: Path, layout: Layout) -> Iterator[Batch]:
    table = pl.scan_parquet(path, glob=False)
    table = table.select(_fields(table.collect_schema(), layout, str(path)))
    count = 0
    for fields in table.collect_batches(chunk_size=BATCH_ROWS):
        yield Batch(f"{path}, row", fields, np.arange(len(fields)) + count + 1, [])
        count += len(fields)


def _fields(schema: pl.Schema, layout: Layout, where: str) -> list[pl.Expr]:
    names = schema.names()
    fields = []
    for field, position in layout.require(names, where).items():
        column, kind = pl.nth(position).alias(field), schema[names[position]]
        is_list = field == "mentions" and isinstance(kind, pl.List) and not kind.inner.is_nested()
        is_time = field == "timestamp" and kind in (pl.Date, pl.Datetime)
        is_text = kind in (pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Null, pl.Decimal)
        if not (is_list or is_time or is_text or kind.is_numeric() or kind == pl.Boolean):
            raise InputError(f"{where}: column {names[position]!r} holds {kind}, not plain values.")
        if names[position] == "time_ms" and kind.is_integer():
            column = column.cast(pl.Datetime("ms"))
        fields.append(column.cast(pl.String) if is_text else column)
    return fields


def _from_records(where: str, values: list[Any], numbers: Array, layout: Layout) -> Batch:
    columns: dict[str, list[Any]] = {name: [] for name in layout.required}
    kept, faults = [], []
    for value, number in zip(values, numbers.tolist(), strict=True):
        try:
            record = parse_json(value) if isinstance(value, bytes) else value
            keys = keys_of(record, layout)
        except UnreadableError as fault:
            faults.append(fault.at(number))
            continue
        kept.append(number)
        for name, column in columns.items():
            column.append(record[keys[name]])
    fields = pl.DataFrame({name: column_of(column) for name, column in columns.items()})
    return Batch(where, fields, np.array(kept, np.int64), faults)
