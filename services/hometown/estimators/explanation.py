"""Why a user got their answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from hometown.arrays import Array
from hometown.estimators.protocol import Estimator, Features, source_names
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.decision import Calibration, Decider
from hometown.methods.lmm.ties import Ties

_CANDIDATES = 5


def explain(estimator: Estimator, features: Features, decider: Decider) -> dict[str, Any]:
    """The answer's region and the likeliest others, for a batch of one user.

    Each has a town, its `probability`, its `prior`, and `factors`: how many times likelier than
    the prior each source alone makes it.
    """
    area, gazetteer = decider.area, decider.gazetteer
    answer = estimator.answer(features, decider, Calibration()).town
    if answer[0] == NO_TOWN:
        return {"candidates": []}

    belief, sources = estimator.belief(features, area)[0], source_names(features.channels)
    alone = {source: estimator.belief(_only(features, source), area)[0] for source in sources}
    nothing = alone.pop("prior")
    towns = gazetteer.positions(area.towns)
    answered = gazetteer.positions(answer)[0]
    is_own = area.towns == answer[0]
    chosen = int(is_own.argmax() if is_own.any() else area.town_regions[answered])
    towns[chosen] = answered
    others = [region for region in np.argsort(-belief).tolist() if region != chosen]
    names = gazetteer.towns.select("place", "state", "country", "geonames_id")
    return {
        "candidates": [
            {
                **names.row(int(towns[region]), named=True),
                "probability": _rounded(belief[region]),
                "prior": _rounded(area.prior[region]),
                "factors": {
                    name: _rounded((each / nothing)[region]) for name, each in alone.items()
                },
            }
            for region in [chosen, *others][:_CANDIDATES]
        ]
    }


def _only(features: Features, source: str) -> Features:
    is_kept = np.array([channel.source == source for channel in features.channels])
    ties = features.ties if source == "ties" else Ties.none(*features.ties.vectors.shape)
    return replace(features, evidence=features.evidence * is_kept[:, None], ties=ties)


def _rounded(value: Array) -> float:
    return float(f"{value:.3g}")
