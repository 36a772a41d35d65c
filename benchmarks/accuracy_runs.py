"""hometown on one data set: its answers, and what they would be without each signal."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import polars as pl

from benchmarks.datasets import DataSet
from hometown.arrays import Array, KeyIndex, Ragged
from hometown.channels import ALL_METHODS
from hometown.estimators.protocol import Features
from hometown.evaluation.holdout import Split, fit_split, score
from hometown.evaluation.metrics import errors_km
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.model import Model
from hometown.model.parameters import DEFAULT, Parameters
from hometown.text.hashing import user_keys

_ABLATIONS = {
    "SL-words": (["sl_words"], ALL_METHODS),
    "TL-words": (["tl_words"], ALL_METHODS),
    "events": (["events"], ALL_METHODS),
    "ties": ([], ALL_METHODS - {"lmm"}),
    "claims": ([], ALL_METHODS - {"claims"}),
}


@dataclass(frozen=True)
class _Watched(Model):
    """Keeps the evidence that it is asked about, which `infer` does not return."""

    asked: list[tuple[Array, ...]] = field(default_factory=list)

    def features(self, *arguments: Any) -> Features:
        self.asked.append(arguments[:4])
        return super().features(*arguments)


class Run:
    """One fit and one pass over the posts."""

    def __init__(self, data: DataSet, split: Split, parameters: Parameters, unseen: bool) -> None:
        self.test = split.test
        self.model = model = fit_split(split, data.rows, data.edges, parameters, unseen=unseen)
        watched = _Watched(*(getattr(model, each.name) for each in fields(Model)))
        self.answers = score(watched, data.rows, split.test)
        *columns, claims = zip(*watched.asked, strict=True)
        self._users, self._evidence, self._newest_ms = map(np.concatenate, columns)
        self._claims = Ragged.concat(claims)
        self._row = KeyIndex(self._users).find(user_keys(split.test["user_id"]))

    def errors_without(self, signal: str) -> Array:
        """The same model and evidence, with one signal withheld when answering."""
        channels, methods = _ABLATIONS[signal]
        evidence = self._evidence.copy()
        evidence[:, list(map(self.model.channel_names.index, channels))] = 0
        known = self._users, evidence, self._newest_ms, self._claims
        town = self.model.answer(self.model.features(*known, methods)).town
        town = np.append(town, NO_TOWN)[self._row]
        gazetteer = self.model.gazetteer
        points = gazetteer.towns.select("latitude", "longitude").to_numpy()
        points = np.where((town == NO_TOWN)[:, None], np.nan, points[gazetteer.positions(town)])
        return errors_km(points, self.test.select("latitude", "longitude").to_numpy())

    def log_losses(self) -> tuple[float, float]:
        """In nats, on the region nearest to each home: the belief's, and the prior's."""
        model = self.model
        belief = model.belief(model.features(self._users, self._evidence, self._newest_ms))
        homes = unit_vectors(self.test["latitude"], self.test["longitude"])
        region = (homes @ model.region_points.T).argmax(axis=1)
        chance = np.vstack([belief, model.prior])[self._row, region]
        return float(-np.log(chance).mean()), float(-np.log(model.prior[region]).mean())


def run_all(data: DataSet, parameters: Parameters = DEFAULT, *, unseen: bool = False) -> list[Run]:
    return [Run(data, split, parameters, unseen) for split in data.splits]


def ablate(runs: list[Run]) -> dict[str, Array]:
    return {s: np.concatenate([run.errors_without(s) for run in runs]) for s in _ABLATIONS}


def shuffled_errors(data: DataSet) -> Array:
    """With the training homes dealt out to the wrong users, only a leak can beat the prior."""
    errors = []
    for split in data.splits:
        dealt = split.train["user_id"].shuffle(seed=0)
        wrong = Split(split.train.with_columns(dealt), split.test)
        errors.append(Run(data, wrong, DEFAULT, unseen=False).answers)
    return pl.concat(errors)["error_km"].to_numpy()
