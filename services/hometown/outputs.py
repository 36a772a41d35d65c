"""Answers and other tables as CSV, JSON Lines, Parquet or GeoJSON, by the name's suffix."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, cast

import msgspec
import polars as pl
from polars.io.plugins import register_io_source

from hometown.core.answer import ANSWER_FIELDS, NEWER_FIELDS, TIME_FORMAT
from hometown.errors import InputError, SettingsError
from hometown.inputs.cells import guard_text, read_id_cells
from hometown.inputs.files import BATCH_ROWS, FilePath, failures_named, format_suffix
from hometown.writing import whole_file

ANSWER_SCHEMA = pl.Schema(ANSWER_FIELDS)
# A post's own geotag is left out: no output holds a place finer than a town.
LOCATED_POST = (
    "id",
    "user_id",
    pl.col("time_ms").cast(pl.Datetime("ms")).dt.strftime(TIME_FORMAT).alias("timestamp"),
    "text",
    "is_repost",
)
_USERS_OWN_COLUMNS = "^(user_id|id|text)$"


def check_table_path(path: FilePath) -> None:
    """Refuse a path that `write_table` would, before the work of making the table."""
    path = Path(path)
    if format_suffix(path) not in _WRITERS or path.suffix.lower() not in (*_WRITERS, ".gz"):
        raise SettingsError(f"{path}: the name must end in one of {', '.join(_WRITERS)}.")
    if not path.parent.is_dir():
        raise SettingsError(f"{path}: there is no folder {path.parent}.")


def write_answers(frame: pl.DataFrame, path: FilePath) -> None:
    write_table([frame], path)


def write_table(parts: Iterable[pl.DataFrame], path: FilePath) -> None:
    """Write one or more parts as one file, whole or not at all. A further `.gz` compresses it."""
    check_table_path(path)
    path = Path(path)
    with whole_file(path) as file, ExitStack() as stack:
        if path.suffix.lower() == ".gz":
            file = cast(IO[bytes], stack.enter_context(gzip.open(file, "wb")))
        try:
            _WRITERS[format_suffix(path)](iter(parts), file)
        except pl.exceptions.ComputeError as error:  # How Parquet's writer reports a full disk.
            raise OSError(error) from error


def read_answers(path: FilePath) -> pl.DataFrame:
    """The table that `write_answers` was given."""
    path = Path(path)
    with failures_named(path):
        data = (
            gzip.decompress(path.read_bytes())
            if path.suffix.lower() == ".gz"
            else path.read_bytes()
        )
    try:
        if data.startswith(b"PAR1"):
            frame = pl.read_parquet(data)
        elif format_suffix(path) == ".geojson":
            features = msgspec.json.decode(data)["features"]
            frame = pl.DataFrame([feature["properties"] for feature in features], ANSWER_SCHEMA)
        elif format_suffix(path) in (".jsonl", ".ndjson") or data.startswith(b"{"):
            frame = pl.read_ndjson(data, schema=ANSWER_SCHEMA)
            if data:  # Missing keys would pass for nulls.
                frame = frame.select(*msgspec.json.decode(data.partition(b"\n")[0]))
        else:
            frame = pl.read_csv(data, infer_schema=False)
            frame = frame.with_columns(read_id_cells(frame["user_id"]))
        frame = frame.with_columns(**{name: None for name in NEWER_FIELDS if name not in frame})
        frame = frame.select(*ANSWER_SCHEMA).cast(ANSWER_SCHEMA)
    except (pl.exceptions.PolarsError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path}: not a file of answers from `hometown infer` ({cause})."
        ) from error
    return frame


def _write_csv(parts: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    guarded = guard_text(pl.col(_USERS_OWN_COLUMNS)).name.keep()
    for number, part in enumerate(parts):
        part.with_columns(guarded).write_csv(file, include_header=not number)


def _write_json_lines(parts: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    for part in parts:
        if "explanation" not in part.columns:
            part.write_ndjson(file)
            continue
        # It is JSON already, and goes in as an object.
        rest = pl.struct(pl.exclude("explanation")).struct.json_encode().str.strip_suffix("}")
        line = rest + ',"explanation":' + pl.col("explanation").fill_null("null") + "}"
        part.select(line).write_csv(file, include_header=False, quote_style="never")


def _write_parquet(parts: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(parts)
    source = register_io_source(lambda *_: chain([first], parts), schema=first.schema)
    source.sink_parquet(file)


def _write_geojson(parts: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("longitude", "latitude"))
    feature = pl.struct(
        type=pl.lit("Feature"),
        geometry=pl.when(pl.col("latitude").is_not_null()).then(point),
        properties=pl.struct(pl.all()),
    )
    file.write(b'{"type":"FeatureCollection","features":[')
    for number, rows in enumerate(rows for part in parts for rows in part.iter_slices(BATCH_ROWS)):
        lines = rows.select(feature.struct.json_encode().str.join(",\n")).item()
        file.write((",\n" if number else "\n").encode() + lines.encode())
    file.write(b"\n]}\n")


_WRITERS = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
    ".geojson": _write_geojson,
}
