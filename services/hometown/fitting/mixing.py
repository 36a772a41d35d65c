"""How much of each kind of signal goes into a channel's vectors."""

import numpy as np

from hometown.arrays import Array
from hometown.core.evidence import UNITS_PER_NAT, Channel
from hometown.fitting.study import Study
from hometown.methods.fusion import restraint
from hometown.methods.softmax import fit_weights

_FIRMNESS = 3.0


def fit_mix(
    study: Study,
    channel: Channel,
    sums: Array,
    tokens: Array,
    usual: tuple[float, ...],
    beside: tuple[Array, ...] = (),
) -> Array:
    """The mix of summed signals (signals, held-out users, regions) that best places those users.

    Scores given `beside` them take their own credit, and are no part of the mix.
    """
    mix = np.array(usual, np.float32)
    truth, start = study.regions[study.held_out], (*usual, *[1.0] * len(beside))
    # The restraint depends on the mix, so they take turns.
    for _ in range(2):
        gain = restraint(channel, np.tensordot(mix, sums, 1) * UNITS_PER_NAT, tokens)
        signals = np.array([*(sums * gain[:, None]), *beside], np.float32)
        weights = fit_weights(signals, truth, study.area.log_prior, start, _FIRMNESS)
        mix = weights[: len(usual)].astype(np.float32)
    return mix
