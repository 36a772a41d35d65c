"""Labels, edges and lists of users, from files and from users' data frames."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from hometown.errors import InputError
from hometown.geo.distance import NEAR_KM, arc_km, unit_vectors
from hometown.geo.gazetteer import world
from hometown.inputs.batches import is_path, map_batch, read_files
from hometown.inputs.decoded import Decoded
from hometown.inputs.mapping import Layout
from hometown.inputs.records import RecordReader
from hometown.inputs.report import ReadReport, Tally, Usage
from hometown.inputs.spellings import EDGES, LABELS, USERS
from hometown.inputs.values import parse_coordinates, parse_ids

LABEL_SCHEMA = pl.Schema(
    {"user_id": pl.String(), "latitude": pl.Float64(), "longitude": pl.Float64()}
)
_FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 5, 1000
_BY_A_TOWN_KM = 30.0
_TOTALS_ROW = re.compile(r"(?i)(grand )?(total|sum)s?:?,[\d.,]+")
"""A spreadsheet's last row, which would pass for an edge."""


def read_labels(
    table: Any, *, encoding: str | None = None, report: ReadReport | None = None
) -> pl.DataFrame:
    """`user_id, latitude, longitude`, one row a user, from a path or a data frame."""
    report = report or ReadReport()
    rows = pl.concat([LABEL_SCHEMA.to_frame(), *_read(table, LABELS, encoding, report)])
    refuse_swapped(rows, table if is_path(table) else "The data frame")
    return _one_home_each(rows, report)


def read_edges(
    table: Any, *, encoding: str | None = None, report: ReadReport | None = None
) -> Iterator[pl.DataFrame]:
    """`follower, followee` in batches of bounded size, duplicates and self-loops included."""
    return _read(table, EDGES, encoding, report or ReadReport())


def read_user_ids(
    table: Any, *, encoding: str | None = None, report: ReadReport | None = None
) -> pl.Series:
    """The distinct values of any table's `user_id` column, in order of first appearance."""
    batches = [rows["user_id"] for rows in _read(table, USERS, encoding, report or ReadReport())]
    return pl.concat([pl.Series("user_id", dtype=pl.String), *batches]).unique(maintain_order=True)


def refuse_swapped(rows: pl.DataFrame, name: object) -> bool:
    """Refuses points that are by towns only when swapped. Says if there were enough to judge."""
    if rows["latitude"].count() < _FEWEST_TO_JUDGE:
        return False
    points = rows.select("latitude", "longitude").drop_nulls()
    north, east = points.gather_every(len(points) // _MOST_TO_JUDGE + 1).to_numpy().T

    def share_by_towns(points: Any) -> float:
        centres = world().points[world().positions(world().nearest(points))]
        return float(np.mean(arc_km(points, centres) < _BY_A_TOWN_KM))

    as_given = share_by_towns(unit_vectors(north, east))
    if (
        as_given < 0.4
        and (swapped := share_by_towns(unit_vectors(east.clip(-90, 90), north))) > 0.8
    ):
        raise InputError(
            f"{name}: latitude and longitude are swapped. As given, {as_given:.0%} of the "
            f"positions are near a town, and the other way round {swapped:.0%}."
        )
    return True


def _read(
    table: Any, layout: Layout, encoding: str | None, report: ReadReport
) -> Iterator[pl.DataFrame]:
    tally, reader = Tally(report, is_strict=not is_path(table)), RecordReader(layout, Usage())
    for batch in chain.from_iterable(read_files(table, layout, encoding, report)):
        fields, faults = map_batch(batch, reader, report)
        columns = [
            parse_ids(fields[name], faults, required=True)
            for name in layout.required
            if name not in ("latitude", "longitude")
        ]
        if layout is LABELS:
            columns += parse_coordinates(
                fields["latitude"], fields["longitude"], faults, "bad_coordinates"
            )
        rows = faults.keep_sound(pl.DataFrame(dict(zip(layout.required, columns, strict=True))))
        if layout is EDGES and len(rows) and _TOTALS_ROW.fullmatch(",".join(rows.row(-1))):
            rows = rows[:-1]
            report.count("totals_row", 1)
        tally.add(batch.where, Decoded(rows, skipped=faults.skipped, dead=faults.found))
        if len(rows):
            yield rows
    tally.close()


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
