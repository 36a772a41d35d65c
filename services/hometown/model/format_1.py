"""Opening the model folders of format 1."""

from dataclasses import fields
from typing import Any

import numpy as np

from hometown.channels import FORMAT_1_CHANNELS
from hometown.core.evidence import VectorTable
from hometown.methods.claims.ranker import ClaimRanker
from hometown.methods.claims.starter import STARTER_CALIBRATION, STARTER_RANKER
from hometown.methods.decision import Calibration
from hometown.model.homes import HomeSource

_TABLE = ("keys", "rows", "vectors")
_TABLES = {"words": "sl_words", "accounts": "mentions", "towns": "geotags"}
PARTS = (
    *("parameters", "expected", "gazetteer"),
    *(f"area.{n}" for n in ("points", "towns", "prior", "spots", "answers", "town_regions")),
    *("homes.keys", "homes.towns", "homes.is_audited", "named_user_ids"),
    *("usual.words", "usual.rates"),
    *(f"{table}.{name}" for table in (*_TABLES, "ties.scores") for name in _TABLE),
    *("ties.anchors", "ties.shares", "ties.are_own", "ties.as_of_ms"),
    *("known_ties", "fusion", "calibration"),
)
"""In the order in which they make the version's hash."""


def upgrade(old: dict[str, Any]) -> dict[str, Any]:
    """The same model's parts, as format 2 names them."""
    new = old | {"baseline.words": old["usual.words"], "baseline.rates": old["usual.rates"]}
    new["tables"], empty = FORMAT_1_CHANNELS, VectorTable.empty(len(old["area.prior"]))
    for name in _TABLE:
        new |= {f"tables.{channel}.{name}": getattr(empty, name) for channel in FORMAT_1_CHANNELS}
        new |= {f"tables.{now}.{name}": old[f"{then}.{name}"] for then, now in _TABLES.items()}

    new["usernames.names"] = new["usernames.owners"] = empty.keys

    parameters, fusion = old["parameters"], old["fusion"]
    parameters["word_breaks"] = "trigrams"
    gains = {name: fusion[name] for name in ("prior", "ties", "mentions")} | {
        "sl_words": fusion["words"],
        "sl_words beside ties": fusion["words_beside"][:1],
        "sl_words beside mentions": fusion["words_beside"][1:],
        "mentions beside ties": [fusion["mentions_beside_ties"]],
    }
    # Format 1 let events give a kind of evidence that the estimator could not read.
    new["estimator"], parameters["events"]["evidence"] = {
        "learned": ({"gains": gains, "known_share": fusion["known_share"]}, "likelihood"),
        "counts": ({"gamma": parameters["gamma"]}, "counts"),
    }[parameters["estimator"]]
    new["estimator"]["type"] = parameters["estimator"]

    # It does not say where its homes came from, and it has seen no claims.
    new["homes.sources"] = np.full(len(old["homes.keys"]), HomeSource.FILE, np.int8)
    new |= {
        f"ranker.{part.name}": getattr(STARTER_RANKER, part.name) for part in fields(ClaimRanker)
    }
    new["calibration"] = _calibration(**old["calibration"])
    return new


def _calibration(slope: float, shifts: list[float], radius_scales: list[float]) -> Calibration:
    """It corrected only the chance of being near, which is the best guide to the others too."""
    starter, known = STARTER_CALIBRATION, len(shifts)
    columns = len(starter.slopes[0])
    return Calibration(
        ((slope,) * columns,) * known + starter.slopes[known:],
        tuple((shift,) * columns for shift in shifts) + starter.shifts[known:],
        (*radius_scales, *starter.radius_scales[known:]),
    )
