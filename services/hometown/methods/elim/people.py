"""A mergeable sketch of distinct people and their towns."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from hometown.arrays import Array

_ALL = 2**64 - 1


class People(msgspec.Struct, frozen=True, array_like=True):
    """A theta sketch: everyone whose key is at most `theta`. Up to its size, it is exact.

    >>> some = People.of(np.array([7, 9], np.uint64), np.zeros(2, np.int32), size=8)
    >>> People.union([some, some]).count
    2
    """

    keys: bytes
    """Ascending uint64 user keys."""
    towns: bytes
    """int32, one for each key; `NO_TOWN` if unplaced."""
    theta: int = _ALL

    @classmethod
    def of(cls, keys: Array, towns: Array, size: int, theta: int = _ALL) -> Self:
        """A person who comes more than once keeps the first town that they come with."""
        order = np.argsort(towns == 0, kind="stable")
        keys, first = np.unique(keys[order], return_index=True)
        theta = min(theta, int(keys[size]) - 1) if len(keys) > size else theta
        kept = keys <= np.uint64(theta)
        return cls(keys[kept].tobytes(), towns[order][first][kept].astype("i4").tobytes(), theta)

    @classmethod
    def union(cls, parts: Sequence["People"]) -> Self:
        keys = np.frombuffer(b"".join(part.keys for part in parts), np.uint64)
        towns = np.frombuffer(b"".join(part.towns for part in parts), np.int32)
        return cls.of(keys, towns, len(keys), min(part.theta for part in parts))

    @property
    def sampled_share(self) -> float:
        return (self.theta + 1) / 2**64

    @property
    def count(self) -> int:
        return round(len(self.keys) / 8 / self.sampled_share)

    @property
    def sampled_towns(self) -> Array:
        towns = np.frombuffer(self.towns, np.int32)
        return towns.compress(towns != 0)
