"""Regions: a Gaussian mixture over homes, on the unit sphere so that no meridian is an edge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hometown.arrays import Array
from hometown.geo.distance import EARTH_RADIUS_KM

_ROUNDS = 12
_SEED_TRIALS = 8
_NARROWEST_VARIANCE = (5.0 / EARTH_RADIUS_KM) ** 2
_REMOTE = (500.0 / EARTH_RADIUS_KM) ** 2
"""Past this squared distance, being further from every region makes a place no more deserving."""


@dataclass(frozen=True)
class Mixture:
    """Round Gaussians, one a region."""

    centres: Array
    """Unit vectors, shape (regions, 3)."""
    variances: Array
    weights: Array

    @classmethod
    def fit(cls, points: Array, people: Array, count: int, *, same_spread: bool) -> Self:
        """EM over distinct `points`, each the home of so many `people`.

        There are fewer than `count` regions where there are fewer points, and none is empty.
        `same_spread` ties the variances, which keeps every region compact.
        """
        centres = points[spread_out(points, people, count)]
        even = np.ones(len(centres))
        mixture = cls(centres, even * _NARROWEST_VARIANCE, even / len(centres))
        for _ in range(_ROUNDS):
            log_joint = mixture._log_joint(points)
            # Lower exponents are as good as zero, and far slower.
            shares = np.exp(np.maximum(log_joint - log_joint.max(1, keepdims=True), -60))
            shares *= (people / shares.sum(1))[:, None]
            sizes, sums = shares.sum(0), shares.T @ points
            lengths = np.linalg.norm(sums, axis=1)
            scatter = sizes - lengths
            variances = even * np.median(scatter / sizes) if same_spread else scatter / sizes
            mixture = cls(
                sums / lengths[:, None], variances + _NARROWEST_VARIANCE, sizes / sizes.sum()
            )
        used = np.unique(mixture.region_of(points))
        weights = mixture.weights[used]
        return cls(mixture.centres[used], mixture.variances[used], weights / weights.sum())

    def region_of(self, points: Array) -> Array:
        """The likeliest region of each unit vector (equation 5.3)."""
        blocks = np.array_split(points, len(points) // 2048 + 1)
        return np.concatenate([self._log_joint(block).argmax(1) for block in blocks])

    def _log_joint(self, points: Array) -> Array:
        spread = _squared_chords(points, self.centres) / (2 * self.variances)
        log_joint: Array = np.log(self.weights / self.variances) - spread
        return log_joint


def _squared_chords(first: Array, second: Array) -> Array:
    chords: Array = np.maximum(2 - 2 * first @ second.T, 0)
    return chords


def spread_out(points: Array, people: Array, count: int) -> list[int]:
    """Up to `count` of the points, near to most people.

    This is greedy k-means++ on plain, capped distance, so that cities outweigh outposts.
    """
    random = np.random.default_rng(0)
    chosen: list[int] = []
    gaps = np.full(len(points), np.sqrt(_REMOTE))
    for _ in range(min(count, len(points))):
        odds = people * (gaps + 1e-12)
        odds[chosen] = 0
        trials = random.choice(len(points), _SEED_TRIALS, p=odds / odds.sum())
        outcomes = np.minimum(gaps, np.sqrt(_squared_chords(points[trials], points)))
        best = (outcomes @ people).argmin()
        chosen.append(trials[best])
        gaps = outcomes[best]
    return chosen
