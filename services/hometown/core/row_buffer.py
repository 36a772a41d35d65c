"""Gathering more rows than are worth holding twice."""

from collections import defaultdict
from typing import Any

import numpy as np

from hometown.arrays import Array, Ragged, bounds_of
from hometown.core.rows import Rows


class RowBuffer:
    """Joins rows as they come. A bytearray grows in place, where `Rows.concat` makes a copy."""

    def __init__(self) -> None:
        self._data: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._lengths: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._latest: Rows | None = None

    def append(self, rows: Rows) -> None:
        self._latest = rows
        for i, column in enumerate(rows.columns()):
            self._data[i] += np.ascontiguousarray(_values(column)).data
            if isinstance(column, Ragged):
                self._lengths[i] += column.lengths.astype(np.uint32).data

    def rows(self) -> Rows | None:
        """All that was appended, if anything. Nothing more can be appended afterwards."""
        if self._latest is None:
            return None
        columns: list[Any] = []
        for i, like in enumerate(self._latest.columns()):
            values = np.frombuffer(self._data[i], _values(like).dtype)
            if isinstance(like, Ragged):
                lengths = np.frombuffer(self._lengths[i], np.uint32)
                columns.append(Ragged(values, bounds_of(lengths)))
            else:
                columns.append(values)
        return Rows(*columns)

    def last(self, count: int) -> Rows | None:
        """A copy of the last rows, after which more can still be appended."""
        tail = RowBuffer()
        tail._latest = self._latest
        for i, like in enumerate(self._latest.columns() if self._latest is not None else []):
            values = count
            if isinstance(like, Ragged):
                tail._lengths[i] = self._lengths[i][-4 * count :]
                values = int(np.frombuffer(tail._lengths[i], np.uint32).sum())
            start = len(self._data[i]) - values * _values(like).itemsize
            tail._data[i] = self._data[i][max(start, 0) :]
        return tail.rows()


def _values(column: Array | Ragged) -> Array:
    return column.values if isinstance(column, Ragged) else column
