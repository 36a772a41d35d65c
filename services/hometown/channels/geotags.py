"""The towns that a user's posts were tagged with."""

import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.channels import Channel
from hometown.core.evidence import UNITS_PER_NAT, Damping, VectorTable
from hometown.core.rows import Rows
from hometown.geo.gazetteer import NO_TOWN
from hometown.methods.area import OUTSIDE
from hometown.methods.training import TrainingSet

_AWAY_SHARE, _REACH_KM = 0.2, 30.0
"""Assumed, not tuned: how often a geotagged post is made away from home, and how far home goes."""


def _tagged_towns(rows: Rows) -> Ragged:
    is_tagged = rows.town != NO_TOWN
    return Ragged(rows.town[is_tagged].astype(np.uint32), bounds_of(is_tagged))


def _fit(training: TrainingSet, hidden: Array) -> VectorTable:
    """Not learned: labels often come from geotags, which would then seem never to be wrong."""
    area = training.area
    blur, pooled = area.blur(_REACH_KM)
    ratios = _AWAY_SHARE + (1 - _AWAY_SHARE) * blur / pooled[:, None]
    vectors = np.rint(np.log(ratios / _AWAY_SHARE) * UNITS_PER_NAT).astype(np.int16)
    inside = area.town_regions != OUTSIDE
    rows = area.town_regions[inside].astype(np.int32)
    return VectorTable(training.gazetteer.ids[inside].astype(np.uint32), rows, vectors)


CHANNEL = GEOTAGS = Channel(
    name="geotags",
    method="olim",
    source="geotags",
    damping=Damping(slows_at=3, levels_at=3),
    tokens=_tagged_towns,
    fit=_fit,
    shows_presence=True,
)
