"""Labels, edges and lists of users, from files and from users' data frames."""

from collections.abc import Callable, Iterator

import polars as pl

from hometown.geo.distance import NEAR_KM, arc_km, unit_vectors
from hometown.inputs.batches import frame_batch, read_batches
from hometown.inputs.columns import EDGES, LABELS, USERS, Layout
from hometown.inputs.faults import RowFaults
from hometown.inputs.files import FilePath, list_files, opened
from hometown.inputs.report import ReadReport, Tally, refuse_any
from hometown.inputs.values import parse_coordinates, parse_ids

LABEL_SCHEMA = pl.Schema(
    {"user_id": pl.String(), "latitude": pl.Float64(), "longitude": pl.Float64()}
)

_Parser = Callable[[pl.DataFrame, RowFaults], pl.DataFrame]


def read_labels(path: FilePath, *, report: ReadReport | None = None) -> pl.DataFrame:
    """`user_id, latitude, longitude`, one row a user."""
    report = report or ReadReport()
    rows = pl.concat([LABEL_SCHEMA.to_frame(), *_read(path, LABELS, _parse_labels, report)])
    return _one_home_each(rows, report)


def read_edges(path: FilePath, *, report: ReadReport | None = None) -> Iterator[pl.DataFrame]:
    """`follower, followee` in batches of bounded size, duplicates and self-loops included."""
    return _read(path, EDGES, _parse_all_ids, report)


def read_user_ids(path: FilePath, *, report: ReadReport | None = None) -> pl.Series:
    """The distinct values of any table's `user_id` column, in order of first appearance."""
    batches = [batch["user_id"] for batch in _read(path, USERS, _parse_all_ids, report)]
    ids = pl.concat([pl.Series("user_id", dtype=pl.String), *batches])
    return ids.unique(maintain_order=True)


def conform_labels(frame: pl.DataFrame) -> pl.DataFrame:
    return _one_home_each(_conform(frame, LABELS, _parse_labels), ReadReport())


def conform_edges(frame: pl.DataFrame) -> pl.DataFrame:
    return _conform(frame, EDGES, _parse_all_ids)


def _read(
    path: FilePath, layout: Layout, parse: _Parser, report: ReadReport | None
) -> Iterator[pl.DataFrame]:
    tally = Tally(report)
    for file in list_files(path, tally.report):
        with opened(file) as (stream, kind):
            for batch in read_batches(stream, file, kind, layout):
                faults = RowFaults(batch.positions)
                table = faults.keep_sound(parse(batch.fields, faults))
                tally.add(batch.where, len(table), batch.faults + faults.found)
                if len(table):
                    yield table
    tally.close()


def _conform(frame: pl.DataFrame, layout: Layout, parse: _Parser) -> pl.DataFrame:
    batch = frame_batch(frame, layout)
    faults = RowFaults(batch.positions)
    table = parse(batch.fields, faults)
    refuse_any(batch.where, faults.found)
    return table


def _parse_all_ids(fields: pl.DataFrame, faults: RowFaults) -> pl.DataFrame:
    return pl.DataFrame({column.name: parse_ids(column, faults) for column in fields})


def _parse_labels(fields: pl.DataFrame, faults: RowFaults) -> pl.DataFrame:
    ids = parse_ids(fields["user_id"], faults)
    columns = ids, *parse_coordinates(fields["latitude"], fields["longitude"], faults)
    return pl.DataFrame(dict(zip(LABEL_SCHEMA, columns, strict=True)))


def _one_home_each(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """A user's first row counts, unless another puts them far away: then neither can be trusted."""
    placed = rows.drop_nulls()
    labels = placed.unique("user_id", keep="first", maintain_order=True)
    conflicting = 0
    if len(labels) < len(placed):
        pairs = placed.join(labels, "user_id")
        degrees = pairs.drop("user_id").to_numpy().T
        is_far = arc_km(unit_vectors(*degrees[:2]), unit_vectors(*degrees[2:])) > NEAR_KM
        is_doubtful = pl.col("user_id").is_in(pairs["user_id"].filter(is_far).implode())
        conflicting = len(placed.filter(is_doubtful))
        labels = labels.filter(~is_doubtful)
    report.count("no_coordinates", len(rows) - len(placed))
    report.count("conflicting_homes", conflicting)
    report.count("repeated_user", len(placed) - len(labels) - conflicting)
    return labels
