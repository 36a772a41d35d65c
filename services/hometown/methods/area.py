"""The part of the world that a model knows, as regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hometown.arrays import Array
from hometown.geo.distance import arc_km

OUTSIDE = -1
"""Stands where a region would, for a place far from all of them."""


@dataclass(frozen=True)
class Area:
    """Arrays with one row a region, but for the last."""

    points: Array
    """The centre, as a unit vector."""
    towns: Array
    """int32 GeoNames id of the town that answers for the region."""
    prior: Array
    """The share of all users who live there."""
    town_regions: Array
    """int16 region of each of the gazetteer's towns, or `OUTSIDE`."""

    def __len__(self) -> int:
        return len(self.prior)

    @cached_property
    def distances_km(self) -> Array:
        return arc_km(self.points[:, None], self.points).astype(np.float32)

    @cached_property
    def log_prior(self) -> Array:
        log_prior: Array = np.log(self.prior).astype(np.float32)
        return log_prior

    def blur(self, reach_km: float) -> tuple[Array, Array]:
        """A matrix that pools each region with those around it, and the prior so pooled."""
        # The floor keeps products clear of subnormal numbers, which are very slow.
        matrix = np.exp(-np.minimum(self.distances_km / np.float32(reach_km), 25))
        return matrix, (self.prior @ matrix).astype(np.float32)
