"""How event time is cut into windows, periods and epochs, and how evidence fades."""

from typing import Annotated

import msgspec
import numpy as np

from hometown.arrays import Array

DAY_MS = 86_400_000
EPOCHS_KEPT = 3
UNDATED = 0
"""The epoch of posts whose time is implausible. It neither fades nor pushes another out."""

_Span = Annotated[int, msgspec.Meta(ge=1, le=10_000_000)]


class Timing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All spans are half-open and aligned to 1970."""

    window_s: _Span = 600
    period_s: _Span = 3 * 3600
    epoch_days: _Span = 60
    half_life_days: Annotated[float, msgspec.Meta(gt=0)] = 30.0

    def window_of(self, time_ms: Array) -> Array:
        return time_ms // (self.window_s * 1000)

    def period_of(self, time_ms: Array) -> Array:
        return time_ms // (self.period_s * 1000)

    def epoch_of(self, time_ms: Array) -> Array:
        """Epochs count from 1, and hold whole periods."""
        epoch: Array = self.period_of(time_ms) // self.periods_per_epoch + 1
        return epoch

    @property
    def periods_per_epoch(self) -> int:
        return max(1, self.epoch_days * 86_400 // self.period_s)

    def weight(self, epoch: Array, newest_ms: Array) -> Array:
        """What an epoch counts for: 1 until it ends, then half as much every half-life.

        Age runs to the user's newest evidence and not to a clock, so silence changes no answer.
        """
        age_ms = np.maximum(newest_ms - epoch * self.periods_per_epoch * self.period_s * 1000, 0)
        return np.where(epoch == UNDATED, 1.0, 0.5 ** (age_ms / (self.half_life_days * DAY_MS)))


FOREVER = Timing(epoch_days=1_000_000)
"""One epoch holds all of time, so nothing fades, as in the thesis."""
