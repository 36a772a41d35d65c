"""Who may not be located: the state that `forget` and platforms' notices add up to."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex
from hometown.core.notices import AccountNotice, Restriction
from hometown.core.rows import Rows
from hometown.text.hashing import user_keys

ENTRY = re.compile(rf"[0-9a-f]{{16}}(:({'|'.join(Restriction)}):\d{{1,18}}:[01])?")
"""A forgotten user's hash; or a hash, a restriction, its time and whether it is on."""
_HASH_DIGITS = 16
_WITHHELD, _SCRUBBED_MS = range(2)
_NEVER = np.iinfo(np.int64).min


def is_forgetting(entry: str) -> bool:
    return len(entry) == _HASH_DIGITS


def forgetting(user: Array) -> list[str]:
    """The entries that forget these users."""
    return [f"{key:016x}" for key in user.tolist()]


class Restrictions:
    """A set of entries, of which the newest for each user and restriction holds.

    So copies of the set can be merged in any order. They hold hashes, never ids.
    """

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries: dict[str, None] = {}
        """In the order in which they were added."""
        self._states: dict[int, dict[str, tuple[int, bool]]] = {}
        self._rows: dict[int, int] = {}
        self._table = KeyIndex(np.empty(0, np.uint64)), np.array([[0, _NEVER]])
        self.add(entries)

    def add(self, entries: Iterable[str]) -> list[str]:
        """Return those that were new."""
        new = [entry for entry in dict.fromkeys(entries) if entry not in self.entries]
        self.entries.update(dict.fromkeys(new))
        for entry in new:
            key, *rest = entry.split(":")
            name, time_ms, is_on = rest or (Restriction.FORGOTTEN, "0", "1")
            states = self._states.setdefault(int(key, 16), {})
            states[name] = max(states.get(name, (-1, False)), (int(time_ms), is_on == "1"))
        if new:
            self._tabulate(new)
        return new

    def entries_for(self, notices: Sequence[AccountNotice], now_ms: int) -> dict[str, bytes]:
        """The entries that would record these notices, each with its user's id.

        Most notices only confirm what holds already, and give none.
        """
        entries, said = {}, dict[tuple[int, str], tuple[int, bool]]()
        notices = sorted(notices, key=lambda each: min(each.time_ms or now_ms, now_ms))
        keys = user_keys(pl.Series([notice.user_id for notice in notices], dtype=pl.String))
        for key, (user_id, name, is_on, time_ms) in zip(keys.tolist(), notices, strict=True):
            held = said.get((key, name)) or self._states.get(key, {}).get(name, (-1, False))
            if is_on == held[1] and name != Restriction.GEOTAGS_SCRUBBED:
                continue
            # A notice with no time is news, and none may claim the future.
            time_ms = max(now_ms, held[0]) if time_ms is None else min(max(time_ms, 0), now_ms)
            if name == Restriction.FORGOTTEN and is_on:
                entries[f"{key:016x}"] = user_id.encode()
            elif name != Restriction.FORGOTTEN and time_ms >= held[0]:
                said[key, name] = max(time_ms, held[0] + (not is_on)), is_on
                entries[f"{key:016x}:{name}:{said[key, name][0]}:{is_on:d}"] = user_id.encode()
        return entries

    def withholds(self, user: Array) -> Array:
        """Whether each user is to have no record and no answer."""
        return self._look_up(user, _WITHHELD) > 0

    @property
    def withheld(self) -> Array:
        """The keys of those users."""
        keys = np.array(list(self._rows), np.uint64)
        withheld: Array = keys[self.withholds(keys)]
        return withheld

    def has_scrubbed(self, user: Array) -> Array:
        return self._look_up(user, _SCRUBBED_MS) > _NEVER

    def scrub(self, rows: Rows) -> Rows:
        """The same rows, without the geotags that their authors have withdrawn."""
        is_scrubbed = rows.time_ms <= self._look_up(rows.user, _SCRUBBED_MS)
        if not is_scrubbed.any():
            return rows
        return rows.without_geotags(is_scrubbed)

    def screen(self, rows: Rows) -> Rows:
        """What may be used of these rows."""
        return self.scrub(rows.where(~self.withholds(rows.user)))

    def _look_up(self, user: Array, column: int) -> Array:
        index, table = self._table
        values: Array = table[index.find(user), column]
        return values

    def _tabulate(self, entries: list[str]) -> None:
        """A row for each user. The last row stands for everyone else."""
        index, table = self._table
        keys = [int(entry[:_HASH_DIGITS], 16) for entry in entries]
        rows = [self._rows.setdefault(key, len(self._rows)) for key in keys]
        if added := len(self._rows) + 1 - len(table):
            index = KeyIndex(np.fromiter(self._rows, np.uint64, len(self._rows)))
        table = np.concatenate([table, table[-1:].repeat(added, axis=0)])
        for key, row in zip(keys, rows, strict=True):
            states = self._states[key].copy()
            table[row, _SCRUBBED_MS] = states.pop(Restriction.GEOTAGS_SCRUBBED, (_NEVER,))[0]
            table[row, _WITHHELD] = any(is_on for _, is_on in states.values())
        self._table = index, table  # One assignment, since other threads are reading.
