"""`hometown events`: list the latest local events."""

from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import describe_event
from hometown.settings import Settings


def events(
    count: Annotated[int, typer.Option(help="How many of the latest.", min=1)] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """List the local events that were found last.

    \b
    hometown events --count 10
    """
    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_events import EventStream
    from hometown.reports.event_files import event_lines

    found = EventStream(Redis(redis)).latest(count)
    print(
        event_lines(found) if as_json else "".join(f"{describe_event(e)}\n" for e in found), end=""
    )
