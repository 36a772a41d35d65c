"""A toy channel: the hours of the day at which a user posts."""

import numpy as np

from hometown.arrays import Ragged
from hometown.channels import Channel
from hometown.core.evidence import UNITS_PER_NAT, Damping, VectorTable
from hometown.methods.archive import count_matrix


def _hours(rows):
    return Ragged((rows.time_ms // 3_600_000 % 24).astype(np.uint32), np.arange(len(rows) + 1))


def _fit(training, hidden):
    hours = training.posts().tokens(_hours)
    people = training.occurrences(count_matrix(hours, hours.values.astype(int), 24), hidden)
    shares = people.toarray() + training.area.prior
    nats = np.log(shares / shares.sum(1, keepdims=True) / training.area.prior)
    return VectorTable.of(np.arange(24, dtype=np.uint32), np.int16(nats * UNITS_PER_NAT))


CHANNEL = Channel(
    name="waking_hours",
    method="olim",
    source="hours",
    damping=Damping(slows_at=2, levels_at=10),
    tokens=_hours,
    fit=_fit,
    knots=(1, 10),
)
