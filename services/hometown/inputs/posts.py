"""Archives of posts, and users' data frames, as `POST_SCHEMA` tables."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from hometown.inputs.batches import is_path, map_batch, read_files, with_dates_settled
from hometown.inputs.decoded import Decoded, check_posts
from hometown.inputs.files import BATCH_ROWS, STANDARD_INPUT, Batch
from hometown.inputs.records import RecordReader
from hometown.inputs.report import ReadReport, Tally
from hometown.inputs.spellings import post_layout
from hometown.inputs.tables import refuse_swapped
from hometown.inputs.times import checked_format

__all__ = ["ReadReport", "read_posts"]


def read_posts(
    table: Any,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    time_format: str | None = None,
    report: ReadReport | None = None,
) -> Iterator[pl.DataFrame]:
    """The posts of a path or a data frame, in their own order, in batches of bounded size.

    `columns` maps our field names to the input's. From standard input there is a batch, perhaps
    empty, whenever lines arrive.

    >>> frame = pl.DataFrame({"by": [{"id": 7}], "created_at": ["2024-03-31"], "body": ["Rain"]})
    >>> next(read_posts(frame, columns={"user_id": "by.id"})).row(0)[:3]
    ('7', 1711843200000, 'Rain')
    """
    tally = Tally(report := report or ReadReport(), is_strict=not is_path(table))
    reader = RecordReader(post_layout(columns), report.usage, checked_format(time_format))
    pending: list[pl.DataFrame] = []
    is_order_known = False
    for batches in read_files(table, reader.layout, encoding, report):
        for where, decoded in _decode(batches, reader, report):
            tally.add(where, decoded)
            is_order_known = is_order_known or refuse_swapped(
                decoded.posts, where.rpartition(", ")[0]
            )
            if pending and sum(map(len, pending)) + len(decoded.posts) > BATCH_ROWS:
                yield from pl.concat(pending, rechunk=True).iter_slices(BATCH_ROWS)
                pending = []
            if is_path(table) and Path(table) == STANDARD_INPUT:
                yield decoded.posts
            elif len(decoded.posts):
                pending.append(decoded.posts)
    tally.close()
    report.usage.refuse_unmatched(reader.layout.chosen)
    if pending:
        yield from pl.concat(pending, rechunk=True).iter_slices(BATCH_ROWS)


def _decode(
    batches: Iterator[Batch], reader: RecordReader, report: ReadReport
) -> Iterator[tuple[str, Decoded]]:
    """The batches of one file, which are all records or all tables."""
    for batch in batches:
        if isinstance(batch.rows, list):
            decoded = reader.read(batch.rows, batch.positions)
            decoded.dead += batch.faults
            yield batch.where, decoded
            continue
        tables = ((each.where, map_batch(each, reader, report)) for each in chain([batch], batches))
        for where, fields in tables if reader.time_format else with_dates_settled(tables):
            yield where, check_posts(*fields, reader.time_format)
