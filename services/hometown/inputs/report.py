"""What reading a file left out, and when that is too much to go on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from hometown.core.notices import AccountNotice
from hometown.errors import InputError
from hometown.inputs.faults import Fault

UNREADABLE_SHARE = 0.01
"""A long archive may have a cut-off line here and there. More means that it is misunderstood."""

# One such value casts doubt on its whole column.
_NEVER_SKIPPED = ("mangled_id", "bad_coordinates")


@dataclass
class ReadReport:
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    examples: dict[str, str] = field(default_factory=dict)
    """For each reason that is a fault, the file, line and cause of its first case."""
    notices: list[AccountNotice] = field(default_factory=list)
    """What platforms have said of accounts, in order of reading."""

    def count(self, reason: str, rows: int) -> None:
        if rows:
            self.skipped[reason] += rows


class Tally:
    """Counts the faults of one reading into a report, and refuses input that has too many."""

    def __init__(self, report: ReadReport | None) -> None:
        self.report = report or ReadReport()
        self._sound = self._unreadable = 0
        self._first = ""

    def add(self, where: str, sound: int, faults: Sequence[Fault]) -> None:
        """`where` comes before a fault's position: "posts.csv, line"."""
        for fault in sorted(faults):
            reason, message = fault[1], _message(where, fault)
            if reason in _NEVER_SKIPPED:
                raise InputError(message)
            self.report.skipped[reason] += 1
            self.report.examples.setdefault(reason, message)
            self._first = self._first or message
        self._sound += sound
        self._unreadable += len(faults)
        if self._unreadable > 10_000:  # Enough to judge by, with no need to read to the end.
            self.close()

    def close(self) -> None:
        rows = self._sound + self._unreadable
        if self._unreadable > UNREADABLE_SHARE * rows:
            raise InputError(f"{self._first} {self._unreadable:,} of {rows:,} rows are unreadable.")


def refuse_any(where: str, faults: Sequence[Fault]) -> None:
    """For input that has no report in which to count what is left out."""
    if faults:
        raise InputError(_message(where, min(faults)))


def _message(where: str, fault: Fault) -> str:
    position, _, detail = fault
    return f"{where} {position}: {detail}{'' if detail.endswith('?') else '.'}"
