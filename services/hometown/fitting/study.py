"""What every stage of fitting starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from hometown.arrays import Array
from hometown.core.rows import Rows
from hometown.fitting.network import Network
from hometown.geo.gazetteer import Gazetteer
from hometown.methods.area import Area
from hometown.model.parameters import Parameters

_FOLDS = 5
_ENOUGH_HELD_OUT = 8000
NOBODY = np.empty(0, np.int64)


@dataclass(frozen=True)
class Study:
    """The labelled users are numbered in random order, and are the network's first nodes."""

    parameters: Parameters
    gazetteer: Gazetteer
    area: Area
    network: Network
    rows: Rows | None
    points: Array
    """Each labelled user's own home, as a unit vector. Audited users are not among them."""
    towns: Array
    """The same, as a position in the gazetteer."""

    @cached_property
    def regions(self) -> Array:
        regions: Array = self.area.town_regions[self.towns].astype(np.int64)
        return regions

    @cached_property
    def folds(self) -> list[Array]:
        """The users who are hidden in turn. With many labels, a part of them is enough."""
        count = max(_FOLDS, len(self.towns) // _ENOUGH_HELD_OUT)
        folds = np.array_split(np.arange(len(self.towns)), count)
        return [fold for fold in folds if fold[0] < _ENOUGH_HELD_OUT]

    @cached_property
    def held_out(self) -> Array:
        return np.concatenate(self.folds)

    @property
    def shown_share(self) -> float:
        """The share of the labels that a fold's tables are made from."""
        return 1 - len(self.folds[0]) / len(self.towns)

    def known(self, values: Array, hidden: Array, unknown: float = -1) -> Array:
        """The labelled users' values on all nodes, but for the hidden users."""
        shape = (len(self.network.graph), *values.shape[1:])
        known = np.full(shape, unknown, values.dtype)
        known[: len(values)] = values
        known[hidden] = unknown
        return known

    def occurrences(self, counts: Any, hidden: Array) -> Any:
        """Equation 5.6: sparse words by regions, from sparse users by words."""
        users = np.delete(np.arange(len(self.towns)), hidden)
        cells = np.ones(len(users), np.int32), (self.regions[users], users)
        homes = sparse.csr_array(cells, (len(self.area), counts.shape[0]))
        return (homes @ (counts > 0)).T.tocsr()
