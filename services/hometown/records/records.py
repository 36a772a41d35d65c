"""Users' records, many at a time."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, Ragged, begins_run
from hometown.core.timing import EPOCHS_KEPT, UNDATED, Timing
from hometown.kernels import kernel

FINGERPRINT_BITS = 14
WHOLE_PERIOD = 0
"""In place of a fingerprint: every post of the period. Format 1 kept nothing finer."""
MOST_USERS = 1 << 16
"""In one `Records`. A user's position shares an int64 with a period and a fingerprint."""
_LOW_BITS = 46
_BIAS = 1 << 24


def user_pairs(user: Array, number: Array) -> Array:
    """Sortable keys that join a user's position in a batch to an epoch or a post."""
    pairs: Array = (user.astype(np.int64) << _LOW_BITS) + (number.astype(np.int64) + _BIAS)
    return pairs


def split_pairs(pairs: Array) -> tuple[Array, Array]:
    return pairs >> _LOW_BITS, (pairs & ((1 << _LOW_BITS) - 1)) - _BIAS


def union(first: Array, second: Array) -> Array:
    merged = np.sort(np.concatenate([first, second]))
    return merged[begins_run(merged)]


@dataclass
class Records:
    offset: Array
    """The last inbox offset that each record reflects."""
    newest_ms: Array
    ties_id: Array
    """`Model.ties_id` when its first post was counted: which mentions were left out as known."""
    counted: Array
    """Sorted (user, post) pairs, where a post is its period followed by its fingerprint."""
    claims: Ragged
    """int64: each user's sparse claims."""
    cells: Array
    """Sorted (user, epoch) pairs, one for each row of `sums`."""
    sums: Array
    """B: int64, shape (cells, channels, regions + TALLIES)."""

    def counted_posts(self, timing: Timing) -> tuple[Array, Array]:
        """For each counted post, its user and the time at which its period began."""
        user, post = split_pairs(self.counted)
        return user, (post >> FINGERPRINT_BITS) * (timing.period_s * 1000)

    def drop_old_epochs(self, timing: Timing) -> None:
        owner, epoch = split_pairs(self.cells)
        newer = np.searchsorted(owner, owner, "right") - 1 - np.arange(len(owner))
        is_kept = (newer < EPOCHS_KEPT) | (epoch == UNDATED)
        if not is_kept.all():
            self.cells, self.sums = self.cells[is_kept], self.sums[is_kept]
            user, time_ms = self.counted_posts(timing)
            cell = user_pairs(user, timing.epoch_of(time_ms))
            self.counted = self.counted[np.isin(cell, self.cells)]

    def faded(self, timing: Timing, users: Array) -> Array:
        """These users' B, with every epoch at its weight: float32 (users, channels, width)."""
        owner, epoch = split_pairs(self.cells)
        evidence = np.zeros((len(users), *self.sums.shape[1:]), np.float32)
        row = np.full(len(self.offset), -1)
        row[users] = np.arange(len(users))
        weight = timing.weight(epoch, self.newest_ms[owner]).astype(np.float32)
        _add_weighted(self.sums.ravel(), row[owner], weight, evidence)
        return evidence


@kernel
def _add_weighted(sums: Array, row: Array, weight: Array, evidence: Array) -> None:
    width = evidence.shape[1] * evidence.shape[2]
    for cell in range(len(row)):
        if row[cell] < 0:
            continue
        source, target, share = sums[cell * width :], evidence[row[cell]].ravel(), weight[cell]
        for i in range(width):
            target[i] += share * np.float32(source[i])
