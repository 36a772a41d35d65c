"""The steps from labels, an archive and edges to a model."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.channels import declared_channels
from hometown.core.evidence import VectorTable
from hometown.core.rows import Rows
from hometown.core.timing import DAY_MS
from hometown.errors import InputError
from hometown.fitting.area import learned_area, thesis_area
from hometown.fitting.calibration import finish
from hometown.fitting.learned import fit_learned
from hometown.fitting.live_gains import with_live_gains
from hometown.fitting.thesis import fit_thesis
from hometown.fitting.trials import Fitted
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import world
from hometown.methods.elim import Baseline
from hometown.methods.lmm.network import build_network
from hometown.methods.lmm.ties import TieTable
from hometown.methods.training import TrainingSet
from hometown.model.folder import version_of
from hometown.model.homes import Homes, HomeSource
from hometown.model.model import Model
from hometown.model.parameters import DEFAULT, Parameters
from hometown.model.starter import starter_model
from hometown.places.claim import Kind
from hometown.text.hashing import user_keys

FEWEST_LABELS = 10
"""With fewer there are no regions to learn, and the model is the starter with those homes."""
_LABEL_KINDS = np.array([-1, Kind.GEOTAG, Kind.PROFILE])
"""By `HomeSource`."""
_MOST_AUDITED = 2000
NO_KEYS = np.empty(0, np.uint64)
_STEPS = {"learned": (learned_area, fit_learned), "counts": (thesis_area, fit_thesis)}


def fit_model(
    labels: pl.DataFrame,
    rows: Rows | None,
    edges: Iterable[pl.DataFrame] | None,
    parameters: Parameters = DEFAULT,
    *,
    forgotten: Array = NO_KEYS,
    on_step: Callable[[str], None] = lambda step: None,
) -> Model:
    """Learn from `user_id, latitude, longitude`, the archive's rows and `follower, followee`.

    A `source` of `geotags` or `profile` marks a label as found in the posts, and so not certain.
    The order of the labels and of the rows does not matter. `forgotten` holds the keys of users to
    leave out of everything. `on_step` is told what is about to be done.
    """
    fitted_at_ms = time.time_ns() // 1_000_000
    # Keys are hashes, so their order is a shuffle that no input order can change.
    keys, order = np.unique(user_keys(labels["user_id"]), return_index=True)
    is_kept = ~np.isin(keys, forgotten)
    forgotten_ids = labels["user_id"][order[~is_kept]]
    keys, labels = keys[is_kept], labels[order[is_kept]]
    trained = len(labels) - min(int(len(labels) * parameters.audited_share), _MOST_AUDITED)
    gazetteer = world()
    points = unit_vectors(labels["latitude"].to_numpy(), labels["longitude"].to_numpy())
    homes = Homes(
        keys, gazetteer.nearest(points), np.arange(len(keys)) >= trained, _sources(labels)
    )
    if rows is not None:
        rows = rows.where(~np.isin(rows.user, forgotten)) or None
    if len(labels) < FEWEST_LABELS:
        return _starter_with(homes, labels["user_id"], rows, parameters, fitted_at_ms)

    draw_area, fit_estimator = _STEPS[parameters.estimator]
    on_step("Drawing regions")
    town_rows = gazetteer.positions(homes.towns[:trained])
    area = draw_area(town_rows, gazetteer, parameters.regions)

    on_step("Reading ties")
    labelled_ids = [labels["user_id"], forgotten_ids]
    network = build_network(
        labelled_ids, rows, edges or (), parameters.timing, np.unique(forgotten)
    )
    timing, channels = parameters.timing, tuple(declared_channels().values())
    known = points[:trained], town_rows, _LABEL_KINDS[homes.sources[:trained]]
    training = TrainingSet(timing, gazetteer, area, network, rows, *known)
    fitted = fit_estimator(training, channels, parameters, on_step)

    on_step("Weighing claims and calibrating")
    ranker, calibration, expected = finish(training, fitted.trials, fitted.estimator)
    model = Model(
        version="",
        fitted_at_ms=fitted_at_ms,
        parameters=parameters,
        expected=expected,
        gazetteer=gazetteer,
        area=area,
        homes=homes,
        named_user_ids=network.named_user_ids,
        baseline=Baseline.learn(rows, parameters.timing),
        tables={c.name: fitted.tables.get(c, VectorTable.empty(len(area))) for c in channels},
        ties=_tie_table(training, fitted, fitted_at_ms),
        known_ties=network.known_ties,
        estimator=fitted.estimator,
        ranker=ranker,
        calibration=calibration,
    )
    model = with_live_gains(model, training)
    return replace(model, version=version_of(model))


def _sources(labels: pl.DataFrame) -> Array:
    named = labels.get_column("source", default=pl.repeat("file", len(labels), eager=True))
    numbers = {source.name.lower(): source.value for source in HomeSource}
    return named.replace_strict(numbers, default=HomeSource.FILE.value).to_numpy().astype(np.int8)


def _starter_with(
    homes: Homes, user_ids: pl.Series, rows: Rows | None, parameters: Parameters, fitted_at_ms: int
) -> Model:
    if parameters.estimator != "learned":
        raise InputError(
            f"too few users with a known home: found {len(user_ids)}, and the thesis's estimator "
            f"needs at least {FEWEST_LABELS} (thousands, for good answers)"
        )
    starter = starter_model(parameters)
    model = replace(
        starter,
        fitted_at_ms=fitted_at_ms,
        homes=homes,
        named_user_ids=user_ids,
        ties=replace(starter.ties, as_of_ms=fitted_at_ms if rows is None else _end_ms(rows)),
    )
    return replace(model, version=version_of(model))


def _tie_table(training: TrainingSet, fitted: Fitted, fitted_at_ms: int) -> TieTable:
    ties, rows = fitted.ties, fitted.tie_rows
    # A labelled user's ties would only echo their own label.
    nodes = len(training.town_rows) + np.flatnonzero(rows[len(training.town_rows) :] >= 0)
    seen_ms = fitted_at_ms if training.rows is None else _end_ms(training.rows)
    return TieTable(
        VectorTable(training.network.user_keys[nodes], rows[nodes], ties.vectors),
        ties.anchors,
        ties.shares,
        ties.are_own,
        as_of_ms=(seen_ms // DAY_MS + 1) * DAY_MS,
    )


def _end_ms(rows: Rows) -> int:
    """When the archive ends, by its authors' last posts. A few may have stray times."""
    last_ms = pl.DataFrame({"user": rows.user, "ms": rows.time_ms}).group_by("user").max()["ms"]
    return int(np.quantile(last_ms, 0.99, method="lower"))
