"""Why a user got their answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from hometown.arrays import Array
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.estimator import Estimator
from hometown.methods.fusion import CHANNEL_SOURCES, SOURCE_NAMES, Clues, Source
from hometown.methods.lmm.ties import Ties

_CANDIDATES = 5
_EVIDENT = (Source.WORDS, Source.EVENTS, Source.TIES, Source.GEOTAGS)


def explain(estimator: Estimator, clues: Clues, ties: Ties) -> dict[str, Any]:
    """The answer's region and the likeliest others, for a batch of one user.

    Each has a town, its `probability`, its `prior`, and `factors`: how many times likelier than
    the prior each source alone makes it.
    """
    area, gazetteer = estimator.decider.area, estimator.decider.gazetteer
    answer = estimator.answer(clues, ties).town
    if answer[0] == NO_TOWN:
        return {"candidates": []}

    belief = estimator.belief(clues)[0]
    nothing = estimator.belief(_only(clues, Source.PRIOR))[0]
    factors = {
        SOURCE_NAMES[source]: estimator.belief(_only(clues, source))[0] / nothing
        for source in _EVIDENT
    }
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
                "factors": {name: _rounded(factor[region]) for name, factor in factors.items()},
            }
            for region in [chosen, *others][:_CANDIDATES]
        ]
    }


def _only(clues: Clues, source: Source) -> Clues:
    evidence = clues.evidence.copy()
    evidence[:, [channel for channel, its in CHANNEL_SOURCES.items() if its != source]] = 0
    keeps_ties = source == Source.TIES
    ties, has_own_ties = clues.ties * keeps_ties, clues.has_own_ties & keeps_ties
    return replace(clues, evidence=evidence, ties=ties, has_own_ties=has_own_ties)


def _rounded(value: Array) -> float:
    return float(f"{value:.3g}")
