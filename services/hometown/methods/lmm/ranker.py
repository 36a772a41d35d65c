"""A small neural network that scores each region from its signals, trained by sampled softmax.

Written by hand since scikit-learn's networks cannot share one softmax among a user's regions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hometown.arrays import Array
from hometown.methods.softmax import softmax

# Set by hand on the data sets of docs/accuracy.md.
_MEMBERS, _HIDDEN = 4, 16
_BATCH, _RIVALS, _RIVALS_DRAWN = 64, 24, 256
_STEPS_A_USER, _MOST_STEPS = 0.5, 4000
_RATE, _DECAY_A_USER = 0.02, 1.0
_FLATTENING = np.float32(0.6)

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Ranker:
    """`relu(signals @ inner) @ outer + signals @ direct`, the same for every region."""

    inner: Array
    outer: Array
    direct: Array

    def __call__(self, signals: Array) -> Array:
        """Scores (users, regions) from float32 signals (signals, users, regions)."""
        flat = signals.reshape(len(signals), -1)
        scores: Array = self.direct @ flat
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            hidden = self.inner.T @ flat[:, start : start + _ROWS_AT_ONCE]
            scores[start : start + _ROWS_AT_ONCE] += self.outer @ np.maximum(hidden, 0, out=hidden)
        return scores.reshape(signals.shape[1:])

    @classmethod
    def mean_of(cls, members: list["Ranker"]) -> Self:
        return cls(
            np.concatenate([member.inner for member in members], axis=1),
            np.concatenate([member.outer for member in members]) / len(members),
            np.mean([member.direct for member in members], axis=0),
        )


@dataclass(frozen=True)
class Ensemble:
    """Rankers that each sat out some users, so that those users can be scored fairly."""

    members: list[Ranker]

    @classmethod
    def fit(cls, signals: Array, truth: Array, offset: Array) -> Self:
        """Learn what to add to the scores `offset` (users, regions) to favour the true regions."""
        random = np.random.default_rng(0)
        users, regions = offset.shape
        # Each user's region is set against rivals drawn from a flattened belief. Taking the log of
        # their chances off the scores makes up for the sampling.
        chances = softmax(offset * _FLATTENING)
        starts = np.arange(users)[:, None]
        ladder = (np.minimum(np.cumsum(chances, axis=1, dtype=np.float64), 1) + starts).ravel()
        rivals = np.searchsorted(ladder, starts + random.random((users, _RIVALS_DRAWN)))
        rivals = np.minimum(rivals, (starts + 1) * regions - 1)
        rows = np.ascontiguousarray(signals.reshape(len(signals), -1).T)
        base = (offset - np.log(chances)).ravel()
        members = []
        for member in range(_MEMBERS):
            shown = np.flatnonzero(np.arange(users) % _MEMBERS != member)
            members.append(
                _train(rows, base, shown * regions + truth[shown], rivals[shown], random)
            )
        return cls(members)

    def fair_scores(self, signals: Array) -> Array:
        """For the users of `fit`, in the same order: the scores of the member that sat them out."""
        scores = np.empty(signals.shape[1:], np.float32)
        for turn, member in enumerate(self.members):
            scores[turn::_MEMBERS] = member(signals[:, turn::_MEMBERS])
        return scores


def _train(
    rows: Array, base: Array, truths: Array, rivals: Array, random: np.random.Generator
) -> Ranker:
    """Adam with weight decay. `truths` and `rivals` index `rows` and `base`."""
    width = rows.shape[1]
    weights = np.zeros((width + 1) * _HIDDEN + width, np.float32)
    inner, outer, direct = np.split(weights, [width * _HIDDEN, (width + 1) * _HIDDEN])
    inner = inner.reshape(width, _HIDDEN)
    inner[:] = random.normal(size=inner.shape) / np.sqrt(width)
    momentum, second_moment = np.zeros_like(weights), np.zeros_like(weights)
    steps = min(int(len(truths) * _STEPS_A_USER), _MOST_STEPS)
    decay = _DECAY_A_USER / len(truths)
    for step, batch in enumerate(random.integers(len(truths), size=(steps, _BATCH)), 1):
        first = random.integers(_RIVALS_DRAWN - _RIVALS)
        chosen = rivals[batch, first : first + _RIVALS]
        chosen[:, 0] = truths[batch]
        signals = rows.take(chosen.ravel(), axis=0)
        hidden = np.maximum(signals @ inner, 0)
        error = softmax((hidden @ outer + signals @ direct).reshape(chosen.shape) + base[chosen])
        error[:, 0] -= 1
        error = error.ravel() / _BATCH
        by_inner = (signals * error[:, None]).T @ (hidden > 0).astype(np.float32) * outer
        slope = (
            np.concatenate([by_inner.ravel(), error @ hidden, error @ signals]) + decay * weights
        )
        momentum += 0.1 * (slope - momentum)
        second_moment += 0.01 * (slope * slope - second_moment)
        rate = _RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * momentum / (np.sqrt(second_moment) + 1e-8)
    return Ranker(inner, outer, direct)
