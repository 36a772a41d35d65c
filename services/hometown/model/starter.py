"""The model that needs no fitting: the gazetteer, word frequencies and the starter's weights."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from hometown.channels import declared_channels
from hometown.core.evidence import VectorTable
from hometown.estimators.learned import LearnedEstimator, default_gains
from hometown.geo.gazetteer import world
from hometown.methods.area import Area
from hometown.methods.claims.starter import STARTER_CALIBRATION, STARTER_RANKER
from hometown.methods.elim import Baseline
from hometown.methods.lmm.ties import Ties, TieTable
from hometown.model.folder import version_of
from hometown.model.homes import Homes
from hometown.model.model import Expected, Model
from hometown.model.parameters import DEFAULT, Parameters

_GREENWICH = 2643743
"""London stands for the one region, which records name by a town."""


@cache
def starter_model(parameters: Parameters = DEFAULT) -> Model:
    """Places users anywhere on Earth by what they say. It holds no word or user of any data set.

    >>> import hometown
    >>> post = {"user_id": "ann", "timestamp": "2024-05-01T12:00Z", "text": "I live in Boise"}
    >>> hometown.infer(starter_model(), pl.DataFrame([post]))["place"].item()
    'Boise'
    """
    gazetteer, towns = world(), np.array([_GREENWICH], np.int32)
    everywhere = np.zeros(len(gazetteer.ids), np.int16)
    channels, ties = declared_channels(), Ties.none(0, 1)
    model = Model(
        version="",
        fitted_at_ms=0,
        parameters=parameters,
        expected=Expected(0, 0.0, 0.0, None, 0.0, 0.0),
        gazetteer=gazetteer,
        area=Area(gazetteer.points[gazetteer.positions(towns)], towns, np.ones(1), everywhere),
        homes=Homes.none(),
        named_user_ids=pl.Series("user_id", [], pl.String),
        baseline=Baseline.from_library(),
        tables=dict.fromkeys(channels, VectorTable.empty(1)),
        ties=TieTable(VectorTable.empty(1), ties.anchors, ties.shares, ties.are_own, 0),
        known_ties=np.empty(0, np.uint64),
        estimator=LearnedEstimator(default_gains(channels.values())),
        ranker=STARTER_RANKER,
        calibration=STARTER_CALIBRATION,
    )
    return replace(model, version=version_of(model))
