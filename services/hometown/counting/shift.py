"""How a group's homes differ from those that the model expects.

Beliefs are posteriors under the model's prior, so their sum is pulled towards that prior. The usual
correction for such label shift is the ratio of priors with the greatest likelihood. Alone, it also
magnifies every small error of the model. So here the ratio is smooth over the map, under a Gaussian
process, and is applied only as far as it moves more people than such errors would.
"""

import numpy as np

from hometown.arrays import Array
from hometown.counting.areas import areas
from hometown.counting.cells import Cells
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import world

# Tuned on halves of the labels of `geotext`, `disasters` and `world`, whole and thinned by place.
_VARIANCE_BY_REACH_KM = {1500.0: 1.0, 100.0: 0.03, 1.0: 0.001}
_VARIANCE_BY_COUNTRY = 0.3
_MOST_EFFECTIVE_USERS = 200
"""The model's errors do not average out, so no number of users says more than so many would."""
_NOISE_SHARE, _STARTERS_NOISE_SHARE = 0.08, 0.15
"""A correction that would move this share of a group is half applied."""
_MOST_STEPS, _SETTLED = 40, 0.01


class Shifts:
    def __init__(self, cells: Cells, prior_by_town: Array, *, has_labels: bool) -> None:
        points, countries = world().points[cells.centres], areas("country").of_town[cells.centres]
        km = arc_km(points[:, None], points)
        covariance = _VARIANCE_BY_COUNTRY * (countries[:, None] == countries)
        for reach_km, variance in _VARIANCE_BY_REACH_KM.items():
            covariance += variance * np.exp(-km / reach_km)
        self._precision = np.linalg.inv(covariance)
        self._prior = prior_by_town @ cells.matrix
        self._noise_share = _NOISE_SHARE if has_labels else _STARTERS_NOISE_SHARE

    def ratio(self, beliefs: Array) -> Array:
        """By cell, the group's prior over the model's. `beliefs` has shape (users, cells)."""
        if not len(beliefs):
            return np.ones(len(self._prior))
        log_ratio = self._likeliest(beliefs)
        moved = np.abs((_tilted(beliefs, log_ratio) - beliefs).mean(0)).sum() / 2
        ratio: Array = np.exp(log_ratio * moved**4 / (moved**4 + self._noise_share**4))
        return ratio

    def _likeliest(self, beliefs: Array) -> Array:
        """The log ratio with the greatest posterior density, by Fisher scoring."""
        precision = self._precision * (1 + len(beliefs) / _MOST_EFFECTIVE_USERS)

        def density(x: Array) -> float:
            likelihoods = beliefs @ np.exp(x) / (self._prior @ np.exp(x))
            return float(np.log(likelihoods).sum() - x @ precision @ x / 2)

        log_ratio = np.zeros(len(self._prior))
        for _ in range(_MOST_STEPS):
            slopes = _tilted(beliefs, log_ratio) - _tilted(self._prior, log_ratio)
            curvature = slopes.T @ slopes + precision
            step = np.linalg.solve(curvature, slopes.sum(0) - precision @ log_ratio)
            before = density(log_ratio)
            while (gain := density(log_ratio + step) - before) < -_SETTLED:
                step /= 2
            log_ratio += step
            if gain < _SETTLED:
                break
        return log_ratio


def _tilted(chances: Array, log_ratio: Array) -> Array:
    weighted = chances * np.exp(log_ratio)
    tilted: Array = weighted / weighted.sum(-1, keepdims=True)
    return tilted
