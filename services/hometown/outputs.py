"""Files of answers: CSV, JSON Lines, Parquet or GeoJSON, by the suffix of their name."""

import gzip
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import msgspec
import polars as pl

from hometown.core.answer import ANSWER_FIELDS
from hometown.errors import InputError, SettingsError
from hometown.inputs.cells import guard_text, read_id_cells
from hometown.inputs.files import BATCH_ROWS, FilePath, format_suffix, opened
from hometown.writing import whole_file

ANSWER_SCHEMA = pl.Schema(ANSWER_FIELDS)
_SUFFIXES = (".csv", ".jsonl", ".ndjson", ".parquet", ".geojson")


def check_answers_path(path: FilePath) -> None:
    """Refuse a path that `write_answers` would, before the work of finding the answers."""
    path = Path(path)
    if format_suffix(path) not in _SUFFIXES or path.suffix.lower() not in (*_SUFFIXES, ".gz"):
        raise SettingsError(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}.")
    if not path.parent.is_dir():
        raise SettingsError(f"{path}: there is no folder {path.parent}.")


def write_answers(frame: pl.DataFrame, path: FilePath) -> None:
    """Write the file whole or not at all. A further `.gz` compresses it."""
    check_answers_path(path)
    path = Path(path)
    with whole_file(path) as file, ExitStack() as stack:
        if path.suffix.lower() == ".gz":
            file = cast(IO[bytes], stack.enter_context(gzip.open(file, "wb")))
        try:
            _write(frame, file, format_suffix(path))
        except pl.exceptions.ComputeError as error:  # How Parquet's writer reports a full disk.
            raise OSError(error) from error


def read_answers(path: FilePath) -> pl.DataFrame:
    """The table that `write_answers` was given."""
    path = Path(path)
    with opened(path) as (stream, kind):
        data = stream.read()
    try:
        if kind == "parquet":
            frame = pl.read_parquet(data)
        elif format_suffix(path) == ".geojson":
            features = msgspec.json.decode(data)["features"]
            frame = pl.DataFrame([feature["properties"] for feature in features], ANSWER_SCHEMA)
        elif kind == "json":
            frame = pl.read_ndjson(data, schema=ANSWER_SCHEMA)
            if data:  # Missing keys would pass for nulls.
                frame = frame.select(*msgspec.json.decode(data.partition(b"\n")[0]))
        else:
            frame = pl.read_csv(data, infer_schema=False)
            frame = frame.with_columns(read_id_cells(frame["user_id"]))
        frame = frame.select(*ANSWER_SCHEMA).cast(ANSWER_SCHEMA)
    except (pl.exceptions.PolarsError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path}: not a file of answers from `hometown infer` ({cause})."
        ) from error
    return frame


def _write(frame: pl.DataFrame, file: IO[bytes], suffix: str) -> None:
    if suffix == ".csv":
        frame.with_columns(guard_text(pl.col("user_id")).alias("user_id")).write_csv(file)
    elif suffix == ".parquet":
        frame.write_parquet(file)
    elif suffix == ".geojson":
        _write_geojson(frame, file)
    else:
        frame.write_ndjson(file)


def _write_geojson(frame: pl.DataFrame, file: IO[bytes]) -> None:
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("longitude", "latitude"))
    feature = pl.struct(
        type=pl.lit("Feature"),
        geometry=pl.when(pl.col("latitude").is_not_null()).then(point),
        properties=pl.struct(pl.all()),
    )
    file.write(b'{"type":"FeatureCollection","features":[')
    for number, rows in enumerate(frame.iter_slices(BATCH_ROWS)):
        lines = rows.select(feature.struct.json_encode().str.join(",\n")).item()
        file.write((",\n" if number else "\n").encode() + lines.encode())
    file.write(b"\n]}\n")
