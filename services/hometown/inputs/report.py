"""What reading used and left out, and when that is too much to go on."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf

import polars as pl

from hometown.core.notices import AccountNotice
from hometown.core.posts import POST_SCHEMA
from hometown.errors import InputError
from hometown.inputs.decoded import Decoded
from hometown.inputs.faults import Fault

UNREADABLE_SHARE = 0.01
"""A long archive may have a cut-off line here and there. More means that it is misunderstood."""

_LOOKS_LIKE = {
    "latitude": r"(?:lat|latitude|lon|lng|longitude)$|geo|coord|^point|^position|^gps",
    "profile_location": r"location|^hometown$|^city$|^loc$|^place$",
    "profile_bio": r"bio$|biography|description$|^about",
    "mentions": r"mention",
}
LOOKS_USEFUL = re.compile("|".join(_LOOKS_LIKE.values()), re.IGNORECASE)
_MOST_CANDIDATES = 30
# One such value casts doubt on its whole column.
_NEVER_SKIPPED = ("mangled_id", "bad_coordinates")


@dataclass
class Usage:
    """Which columns were taken for which fields of posts."""

    used: dict[str, dict[str, None]] = field(default_factory=dict)
    candidates: list[str] = field(default_factory=list)
    """The columns that look like a position, a profile or mentions, whether used or not."""

    def note_candidate(self, name: str) -> None:
        if len(self.candidates) < _MOST_CANDIDATES:
            self.candidates.append(name[:40])

    def refuse_unmatched(self, columns: Mapping[str, str]) -> None:
        for name, path in columns.items():
            if path and name not in self.used:
                raise InputError(f"--column {name}={path}: no post has {path}.")

    def describe(self) -> str:
        shown = [n for n in ("user_id", "timestamp", *POST_SCHEMA, "position") if n in self.used]
        sources = {name: "|".join(list(self.used[name])[:4]) for name in shown}
        taken = {source.partition(".")[0] for names in self.used.values() for source in names}
        found = self.used.keys() | ({"latitude"} if "position" in self.used else set())
        lacking = "|".join(pattern for name, pattern in _LOOKS_LIKE.items() if name not in found)
        unused = [
            n for n in self.candidates if n not in taken and lacking and re.search(lacking, n, re.I)
        ]
        line = ", ".join(n if n == source else f"{n}={source}" for n, source in sources.items())
        return f"Columns: {line}." + f" Not used: {', '.join(unused)} (see --column)." * bool(
            unused
        )


@dataclass
class ReadReport:
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    ignored: Counter[str] = field(default_factory=Counter)
    """Optional values that could not be read, by field."""
    examples: dict[str, str] = field(default_factory=dict)
    """For each of those that is a fault, the file, line and cause of its first case."""
    warnings: dict[str, None] = field(default_factory=dict)
    notices: list[AccountNotice] = field(default_factory=list)
    """What platforms have said of accounts, in order of reading."""
    follows: list[pl.DataFrame] = field(default_factory=list, compare=False)
    """Edges found among the posts."""
    usage: Usage = field(default_factory=Usage, compare=False)
    _most_notices: int = field(default=100_000, compare=False)

    def count(self, reason: str, rows: int) -> None:
        if rows:
            self.skipped[reason] += rows

    def add(self, where: str, decoded: Decoded) -> None:
        """`where` comes before a fault's position: "posts.csv, line"."""
        for counts, faults in ((self.skipped, decoded.dead), (self.ignored, decoded.ignored)):
            for fault in sorted(faults):
                counts[fault[1]] += 1
                self.examples.setdefault(fault[1], _message(where, fault))
        # `+=` would walk the counter while the tokenising thread may be adding to it.
        self.skipped.update(+decoded.skipped)
        self.notices += decoded.notices
        if (
            len(self.notices) > self._most_notices
        ):  # Each post may repeat that its author is public.
            by_time = sorted(self.notices, key=lambda n: inf if n.time_ms is None else n.time_ms)
            newest = {notice[:3]: id(notice) for notice in by_time}
            self.notices = [n for n in self.notices if newest[n[:3]] == id(n)]
            self._most_notices += 2 * len(self.notices)
        self.follows += decoded.follows

    def take_notices(self) -> list[AccountNotice]:
        """For a reading that never ends, and so can keep neither notices nor follows."""
        notices, self.notices, self.follows = self.notices, [], []
        return notices

    def losses(self, *, faults_only: bool = False) -> Iterator[str]:
        """A sentence on each thing that was left out or is in doubt."""
        for counts, verb in ((self.skipped, "Skipped"), (self.ignored, "Ignored")):
            for reason, count in sorted((+counts).items()):
                what = reason.replace("_", " ") if verb == "Skipped" else f"unreadable {reason}"
                first = f" The first: {self.examples[reason]}" if reason in self.examples else ""
                if first or not faults_only:
                    yield f"{verb} {count:,}: {what}.{first}"
        yield from self.warnings


class Tally:
    """Counts the faults of one reading into a report, and refuses input that has too many."""

    def __init__(self, report: ReadReport, *, is_strict: bool) -> None:
        self.report, self._is_strict = report, is_strict
        self._sound = self._unreadable = 0
        self._first = ""

    def add(self, where: str, decoded: Decoded) -> None:
        if fatal := [f for f in decoded.dead if self._is_strict or f[1] in _NEVER_SKIPPED]:
            raise InputError(_message(where, min(fatal)))
        self.report.add(where, decoded)
        self._sound += len(decoded.posts) + decoded.skipped.total()
        if faults := [fault for fault in decoded.dead if fault[1] != "cut_off" or not self._sound]:
            self._first = self._first or _message(where, min(faults))
            self._unreadable += len(faults)
        if self._unreadable > 10_000:  # Enough to judge by, with no need to read to the end.
            self.close()

    def close(self) -> None:
        rows = self._sound + self._unreadable
        if self._unreadable > UNREADABLE_SHARE * rows:
            advice = " Name it with --column." * (
                ": there is no " in self._first and bool(self.report.usage.used)
            )
            raise InputError(
                f"{self._first}{advice} {self._unreadable:,} of {rows:,} rows are unreadable."
            )


def _message(where: str, fault: Fault) -> str:
    position, _, detail = fault
    return f"{where} {position}: {detail}{'' if detail.endswith('?') else '.'}"
