"""What is wrong with a message or a row."""

from collections import Counter

import numpy as np
import polars as pl

from hometown.arrays import Array

Fault = tuple[int, str, str]
"""A position, a fixed reason fit for a metric label, and a detail for people."""

MALFORMED = (
    OSError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
)
"""What comes of treating a value as the kind that its platform documents, when it is not."""


class UnreadableError(Exception):
    """One value cannot be read. It is set aside, and its neighbours go on."""

    def __init__(self, reason: str, detail: object) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = str(detail)[:300].encode(errors="replace").decode()

    def at(self, position: int) -> Fault:
        return position, self.reason, self.detail


class RowFaults:
    """The first fault of each row of a table, and the rows and values that are passed over."""

    def __init__(self, positions: Array) -> None:
        self.sound = np.ones(len(positions), np.bool_)
        self.found: list[Fault] = []
        self.ignored: list[Fault] = []
        self.skipped: Counter[str] = Counter()
        self.positions = positions

    def add(self, failing: pl.Series, values: pl.Series, reason: str | None, why: str) -> None:
        """Fault the marked rows. With no reason, the rows stay and only their values are lost."""
        if not failing.any():
            return
        rows = np.flatnonzero(failing.fill_null(False).to_numpy() & self.sound)
        self.sound[rows] = reason is None
        shown = ("" if value in (None, "") else f"{str(value)[:40]!r} " for value in values[rows])
        (self.found if reason else self.ignored).extend(
            (position, reason or values.name, f"{values.name} {value}{why}")
            for position, value in zip(self.positions[rows].tolist(), shown, strict=True)
        )

    def skip(self, marked: pl.Series, reason: str) -> None:
        if marked.any():
            rows = marked.fill_null(False).to_numpy() & self.sound
            self.sound[rows] = False
            self.skipped += Counter({reason: int(rows.sum())})

    def keep_sound(self, table: pl.DataFrame) -> pl.DataFrame:
        return table if self.sound.all() else table.filter(self.sound)
