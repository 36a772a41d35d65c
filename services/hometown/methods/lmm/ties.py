"""What a user's ties said of their home when the model was fitted."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array
from hometown.core.evidence import VectorTable

ANCHORS = 6


@dataclass(frozen=True)
class Ties:
    """One row a user. A user who has none is all zeros."""

    vectors: Array
    """Log-likelihood ratios of the regions in `UNITS_PER_NAT`; for LMM, 1 in the one it chose."""
    anchors: Array
    """int32, shape (users, ANCHORS): likely home towns, as positions in the gazetteer."""
    shares: Array
    """uint8: the chance, in 255ths, that home is by that town if it is in that town's region."""
    are_own: Array
    """Whether they include the user's own follows and mentions, and not only others' mentions."""

    @classmethod
    def none(cls, users: int, regions: int) -> "Ties":
        return cls(
            np.zeros((users, regions), np.int8),
            np.zeros((users, ANCHORS), np.int32),
            np.zeros((users, ANCHORS), np.uint8),
            np.zeros(users, bool),
        )

    def take(self, rows: Array) -> "Ties":
        """These rows, where -1 stands for a user without ties."""
        taken = Ties.none(len(rows), self.vectors.shape[1])
        found = np.flatnonzero(rows >= 0)
        taken.put(found, Ties(*(column[rows[found]] for column in self.columns())))
        return taken

    def put(self, rows: Array, ties: "Ties") -> None:
        for column, values in zip(self.columns(), ties.columns(), strict=True):
            column[rows] = values

    def columns(self) -> tuple[Array, ...]:
        return self.vectors, self.anchors, self.shares, self.are_own


@dataclass(frozen=True)
class TieTable:
    """The landmark scores of every user and account that the graph says anything of."""

    scores: VectorTable
    """By user key."""
    anchors: Array
    shares: Array
    are_own: Array
    as_of_ms: int
    """When the ties were seen. The later a user's posts, the likelier it is that they moved."""

    def of(self, user_keys: Array) -> Ties:
        rows = self.scores.index.find(user_keys)
        rows[rows >= 0] = self.scores.rows[rows[rows >= 0]]
        return Ties(self.scores.vectors, self.anchors, self.shares, self.are_own).take(rows)
