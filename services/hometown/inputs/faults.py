"""What is wrong with a message or a row."""

from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array

Fault = tuple[int, str, str]
"""A position, a fixed reason fit for a metric label, and a detail for people."""


class UnreadableError(Exception):
    """One value cannot be read. It is set aside, and its neighbours go on."""

    def __init__(self, reason: str, detail: object) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = str(detail)[:300].encode(errors="replace").decode()

    def at(self, position: int) -> Fault:
        return position, self.reason, self.detail


class RowFaults:
    """The first fault of each row of a table."""

    def __init__(self, positions: Array) -> None:
        self.sound = np.ones(len(positions), np.bool_)
        self.found: list[Fault] = []
        self._positions = positions

    def add(self, failing: pl.Series, values: pl.Series, reason: str, complaint: str) -> None:
        """Fault the marked rows. The detail is the column, the value and the complaint."""
        if not failing.any():
            return
        rows = np.flatnonzero(failing.fill_null(False).to_numpy() & self.sound)
        self.sound[rows] = False
        self.found += [
            (position, reason, f"{values.name} {_shown(value)}{complaint}")
            for position, value in zip(self._positions[rows].tolist(), values[rows], strict=True)
        ]

    def keep_sound(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(self.sound) if self.found else table


def _shown(value: Any) -> str:
    return "" if value in (None, "") else f"{str(value)[:40]!r} "
