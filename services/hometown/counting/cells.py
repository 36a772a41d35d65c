"""A coarse map of where some users live, which is finer where they are many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from hometown.arrays import Array
from hometown.counting.areas import Sparse, areas, one_hot
from hometown.geo.gazetteer import world

_CELLS, _TOWNS_TRIED = 120, 3000
_FAR_CHORD = 0.1
"""About 600 km. A town farther than this from every centre is no better a choice."""


@dataclass(frozen=True)
class Cells:
    centres: Array
    """Rows of the gazetteer."""
    of_town: Array
    """Each town's cell: that of the nearest centre, in its own country if there is one."""

    @classmethod
    def around(cls, users_by_town: Array) -> "Cells":
        """Each next centre is the town with the most users, times its distance from the others."""
        points, countries = world().points, areas("country").of_town
        tried = np.argsort(-users_by_town, kind="stable")[:_TOWNS_TRIED]
        chords, centres = np.full(len(tried), _FAR_CHORD), np.zeros(_CELLS, np.int64)
        for cell in range(_CELLS):
            centres[cell] = centre = tried[np.argmax(users_by_town[tried] * chords)]
            from_centre = np.linalg.norm(points[tried] - points[centre], axis=1)
            chords = np.minimum(chords, from_centre + (countries[tried] != countries[centre]))

        of_town = KDTree(points[centres]).query(points)[1]
        for country in np.unique(countries[centres]):
            own, towns = np.flatnonzero(countries[centres] == country), countries == country
            of_town[towns] = own[KDTree(points[centres[own]]).query(points[towns])[1]]
        return cls(centres, of_town)

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def matrix(self) -> Sparse:
        return one_hot(self.of_town, len(self))
