"""The steps from labels, an archive and edges to a model."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core.evidence import VectorTable
from hometown.core.rows import Rows
from hometown.core.timing import DAY_MS
from hometown.errors import InputError
from hometown.fitting.area import fit_area
from hometown.fitting.counted import count_tables
from hometown.fitting.learned import learn_tables
from hometown.fitting.network import build_network
from hometown.fitting.study import Study
from hometown.fitting.tables import Tables
from hometown.fitting.trials import calibrate
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import world
from hometown.methods.elim import Baseline
from hometown.methods.lmm.ties import TieTable
from hometown.model.folder import version_of
from hometown.model.model import Homes, Model
from hometown.model.parameters import DEFAULT, Parameters
from hometown.text.hashing import user_keys

FEWEST_LABELS = 10
_MOST_AUDITED = 2000
_NOBODY = np.empty(0, np.uint64)


def fit_model(
    labels: pl.DataFrame,
    rows: Rows | None,
    edges: Iterable[pl.DataFrame] | None,
    parameters: Parameters = DEFAULT,
    *,
    forgotten: Array = _NOBODY,
    on_step: Callable[[str], None] = lambda step: None,
) -> Model:
    """Learn from `user_id, latitude, longitude`, the archive's rows and `follower, followee`.

    The order of the labels and of the rows does not matter. `forgotten` holds the keys of users to
    leave out of everything. `on_step` is told what is about to be done.
    """
    fitted_at_ms = time.time_ns() // 1_000_000
    # Keys are hashes, so their order is a shuffle that no input order can change.
    keys, order = np.unique(user_keys(labels["user_id"]), return_index=True)
    is_kept = ~np.isin(keys, forgotten)
    forgotten_ids = labels["user_id"][order[~is_kept]]
    keys, labels = keys[is_kept], labels[order[is_kept]]
    if len(labels) < FEWEST_LABELS:
        raise InputError(
            f"too few users with a known home: found {len(labels)}, and fitting needs at least "
            f"{FEWEST_LABELS} (thousands, for good answers)"
        )
    trained = len(labels) - min(int(len(labels) * parameters.audited_share), _MOST_AUDITED)

    on_step("Drawing regions")
    gazetteer = world()
    points = unit_vectors(labels["latitude"].to_numpy(), labels["longitude"].to_numpy())
    home_towns = gazetteer.nearest(points).astype(np.int32)
    towns = gazetteer.positions(home_towns[:trained])
    area = fit_area(towns, gazetteer, parameters)

    on_step("Reading ties")
    labelled_ids = [labels["user_id"], forgotten_ids]
    network = build_network(
        labelled_ids, rows, edges or (), parameters.timing, np.unique(forgotten)
    )
    if rows is not None:
        rows = rows.where(~np.isin(rows.user, forgotten))
    rows = rows or None

    study = Study(parameters, gazetteer, area, network, rows, points[:trained], towns)
    make_tables = learn_tables if parameters.estimator == "learned" else count_tables
    tables = make_tables(study, on_step)

    on_step("Calibrating")
    calibration, expected = calibrate(study, tables.trials, tables.fusion)
    model = Model(
        version="",
        fitted_at_ms=fitted_at_ms,
        parameters=parameters,
        expected=expected,
        gazetteer=gazetteer,
        area=area,
        homes=Homes(keys, home_towns, np.arange(len(keys)) >= trained),
        named_user_ids=network.named_user_ids,
        usual=Baseline.learn(rows, parameters.timing),
        words=tables.words,
        accounts=tables.accounts,
        towns=tables.towns,
        ties=_tie_table(study, tables, fitted_at_ms),
        known_ties=network.known_ties,
        fusion=tables.fusion,
        calibration=calibration,
    )
    return replace(model, version=version_of(model))


def _tie_table(study: Study, tables: Tables, fitted_at_ms: int) -> TieTable:
    ties, rows = tables.ties, tables.tie_rows
    # A labelled user's ties would only echo their own label.
    nodes = len(study.towns) + np.flatnonzero(rows[len(study.towns) :] >= 0)
    # Ties date from the archive's end, strays apart; edges alone carry no date.
    seen_ms = fitted_at_ms if study.rows is None else int(np.quantile(study.rows.time_ms, 0.99))
    return TieTable(
        VectorTable(study.network.user_keys[nodes], rows[nodes], ties.vectors),
        ties.anchors,
        ties.shares,
        ties.are_own,
        as_of_ms=(seen_ms // DAY_MS + 1) * DAY_MS,
    )
