"""Archives of posts, and users' data frames, as `POST_SCHEMA` tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from hometown.inputs.batches import frame_batch, read_avro_records, read_batches
from hometown.inputs.columns import POSTS, Layout
from hometown.inputs.decoded import Decoded, check_posts
from hometown.inputs.files import BATCH_ROWS, FilePath, list_files, opened
from hometown.inputs.json_files import read_json_values
from hometown.inputs.records import RecordReader
from hometown.inputs.report import ReadReport, Tally, refuse_any

__all__ = ["ReadReport", "conform_posts", "read_posts"]


def read_posts(
    path: FilePath, *, columns: Mapping[str, str] | None = None, report: ReadReport | None = None
) -> Iterator[pl.DataFrame]:
    """The posts of a file or a folder, in their own order, in batches of bounded size.

    `columns` maps our field names to the file's: `{"user_id": "author"}`.
    """
    layout = POSTS.with_columns(columns)
    tally = Tally(report)
    records = RecordReader(layout)
    pending: list[pl.DataFrame] = []
    pending_rows = 0
    for file in list_files(path, tally.report):
        for where, decoded in _read_file(file, layout, records):
            tally.add(where, len(decoded.posts) + decoded.skipped.total(), decoded.dead)
            # `+=` would walk the counter while the tokenising thread may be adding to it.
            tally.report.skipped.update(+decoded.skipped)
            tally.report.notices += decoded.notices
            if pending_rows and pending_rows + len(decoded.posts) > BATCH_ROWS:
                yield pl.concat(pending, rechunk=True)
                pending, pending_rows = [], 0
            pending.append(decoded.posts)
            pending_rows += len(decoded.posts)
    tally.close()
    if pending_rows:
        yield pl.concat(pending, rechunk=True)


def conform_posts(frame: pl.DataFrame) -> pl.DataFrame:
    """A user's table of posts, read as a file with the same columns would be."""
    batch = frame_batch(frame, POSTS)
    decoded = check_posts(batch.fields, batch.positions)
    refuse_any(batch.where, decoded.dead)
    return decoded.posts


def _read_file(path: Path, layout: Layout, records: RecordReader) -> Iterator[tuple[str, Decoded]]:
    with opened(path) as (stream, kind):
        if kind == "json":
            for where, values, numbers in read_json_values(stream, path):
                yield where, records.read_json(values, numbers)
        elif kind == "avro":
            for where, values, numbers in read_avro_records(stream, path):
                yield where, records.read_records(values, numbers, lambda record: record)
        else:
            for batch in read_batches(stream, path, kind, layout):
                decoded = check_posts(batch.fields, batch.positions)
                decoded.dead += batch.faults
                yield batch.where, decoded
