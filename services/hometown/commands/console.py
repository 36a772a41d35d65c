"""What commands tell a person: progress on a terminal only, and notes on standard error."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hometown.inputs.report import ReadReport


def say(text: str) -> None:
    print(text, file=sys.stderr)


def say_skipped(report: "ReadReport") -> None:
    """Which columns were used, and what was left out."""
    if report.usage.used:
        say(report.usage.describe())
    for loss in report.losses():
        say(loss)


def describe_town(town: Mapping[str, Any]) -> str:
    return ", ".join(filter(None, (town["place"], town["state"], town["country"])))


def describe_event(event: Mapping[str, Any]) -> str:
    terms = " ".join(event["terms"])
    return f"{event['started_at']}  {describe_town(event)}  {event['users']} users: {terms}"


def describe_incident(incident: Mapping[str, Any]) -> str:
    return f"{describe_event(incident)}  [{incident['status']} {incident['id']}]"


class Steps:
    """One line that shows the present step, and how many items it has got through."""

    def __init__(self, bar: Any) -> None:
        self._bar = bar
        self._task = bar.add_task("", total=None, count="")
        self._count = 0

    def begin(self, step: str, total: int | None = None) -> None:
        self._bar.remove_task(self._task)
        self._task, self._count = self._bar.add_task(step, total=total, count=""), 0

    def advance(self, count: int) -> None:
        self.reach(self._count + count)

    def reach(self, count: int) -> None:
        self._count = count
        self._bar.update(self._task, completed=count, count=f"{count:,}")


@contextmanager
def progress(first_step: str) -> Iterator[Steps]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        "{task.description}",
        bars.BarColumn(),
        "{task.fields[count]}",
        bars.TimeElapsedColumn(),
    )
    is_quiet = not sys.stderr.isatty()
    with bars.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        disable=is_quiet,
        redirect_stdout=False,
    ) as bar:
        steps = Steps(bar)
        steps.begin(first_step)
        yield steps
