"""Beliefs over regions as a softmax of weighted signals, and the fitting of the weights."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hometown.arrays import Array

_LOWEST_EXPONENT = -40.0


def softmax(scores: Array) -> Array:
    """Probabilities along the last axis. None is zero, and no row depends on another."""
    odds: Array = np.exp(np.maximum(scores - scores.max(-1, keepdims=True), _LOWEST_EXPONENT))
    odds /= odds.sum(-1, keepdims=True)
    return odds


def fit_weights(
    signals: Array,
    truth: Array,
    offset: Array | float,
    prior_mean: ArrayLike,
    precision: Array | float = 1.0,
) -> Array:
    """The likeliest `w` for `softmax(offset + w @ signals)`, under a Gaussian prior.

    `signals` is float32 (signals, users, regions) and `truth` each user's region. A weight that no
    user exercises stays at its prior mean.
    """
    from scipy.optimize import minimize

    start, users = np.asarray(prior_mean, np.float64), np.arange(len(truth))
    flat = signals.reshape(len(signals), signals[0].size)
    observed = signals[:, users, truth].sum(1, dtype=np.float64)

    @lru_cache(1)
    def derivatives(*weights: float) -> tuple[float, Array, Array]:
        belief = softmax(np.tensordot(np.array(weights, np.float32), signals, 1) + offset)
        weighted, shift = flat * belief.ravel(), weights - start
        means = weighted.reshape(signals.shape).sum(2).astype(np.float64)
        return (
            precision * shift @ shift / 2 - np.log(belief[users, truth]).sum(dtype=np.float64),
            precision * shift + means.sum(1) - observed,
            precision * np.eye(len(start)) + weighted @ flat.T - means @ means.T,
        )

    # The curvature is at least the precision, so below this gradient half a nat is left to gain.
    weights: Array = minimize(
        lambda w: derivatives(*w)[:2],
        start,
        method="trust-exact",
        jac=True,
        hess=lambda w: derivatives(*w)[2],
        options={"gtol": np.sqrt(np.min(precision)), "maxiter": 25},
    ).x
    return weights
