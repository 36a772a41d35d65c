"""Beliefs over regions as a softmax of weighted signals, and the fitting of the weights."""

import numpy as np
from numpy.typing import ArrayLike

from hometown.arrays import Array

_MOST_STEPS = 25
_ENOUGH_NATS = 0.5
_LOWEST_EXPONENT = -40.0


def softmax(scores: Array) -> Array:
    """Probabilities along the last axis. None is zero, and no row depends on another."""
    odds: Array = np.exp(np.maximum(scores - scores.max(-1, keepdims=True), _LOWEST_EXPONENT))
    odds /= odds.sum(-1, keepdims=True)
    return odds


def fit_weights(
    signals: Array, truth: Array, offset: Array, usual: ArrayLike, firmness: ArrayLike = 1.0
) -> Array:
    """The likeliest `w` for `softmax(offset + w @ signals)`, by Newton's method.

    `signals` is float32 (signals, users, regions) and `truth` each user's region. The weights have
    a Gaussian prior at `usual` with precision `firmness`: one that no user exercises stays there.
    """
    start = np.asarray(usual, np.float64)
    precision = np.broadcast_to(np.asarray(firmness, np.float64), start.shape)
    users = np.arange(len(truth))
    flat = signals.reshape(len(signals), signals[0].size)
    observed = signals[:, users, truth].sum(1, dtype=np.float64)

    def evaluate(weights: Array) -> tuple[Array, float]:
        belief = softmax(offset + np.tensordot(weights.astype(np.float32), signals, 1))
        surprise = -np.log(belief[users, truth]).sum(dtype=np.float64)
        return belief, surprise + precision @ (weights - start) ** 2 / 2

    weights = start
    belief, loss = evaluate(weights)
    for _ in range(_MOST_STEPS):
        weighted = flat * belief.ravel()
        means = weighted.reshape(signals.shape).sum(2).astype(np.float64)
        curvature = weighted @ flat.T - means @ means.T + np.diag(precision)
        slope = observed - means.sum(1) - precision * (weights - start)
        step = np.linalg.solve(curvature, slope)
        while step @ slope > _ENOUGH_NATS and (tried := evaluate(weights + step))[1] >= loss:
            step /= 2
        if step @ slope <= _ENOUGH_NATS:
            break
        weights, (belief, loss) = weights + step, tried
    return weights
