"""`hometown map`: draw people and incidents on a page."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from hometown.commands import options
from hometown.settings import Settings
from hometown.writing import write_text

_RECOUNT_AFTER_S = 60
_Value = TypeVar("_Value")


def draw_map(
    out: Annotated[Path, options.output("The page to write.")] = Path("map.html"),
    answers: Annotated[Path | None, options.input_file("From `infer`, instead of Redis.")] = None,
    incidents: Annotated[Path | None, options.input_file("From `infer --incidents`.")] = None,
    events: Annotated[Path | None, options.input_file("From `infer --events`.")] = None,
    min_confidence: Annotated[
        float, typer.Option(help="Tally only answers this sure.", min=0, max=1)
    ] = 0.7,
    live: Annotated[
        bool, typer.Option("--live", help="Serve the page on loopback, and keep it current.")
    ] = False,
    port: Annotated[int, typer.Option(help="For --live; any if 0.", min=0, max=65535)] = 0,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """Draw people by area, and incidents, on one offline page.

    \b
    hometown map --out map.html
    hometown map --answers answers.csv --incidents incidents.jsonl
    hometown map --live
    """
    from hometown.api.reading import stored_answers
    from hometown.outputs import read_answers
    from hometown.reports.event_files import read_events
    from hometown.reports.live import live_server
    from hometown.reports.map import Content, People, map_content, map_page
    from hometown.reports.tally import tally

    @_kept_a_while
    def people() -> People:
        return tally(read_answers(answers) if answers else stored_answers(redis), min_confidence)

    def content_now() -> Content:
        if answers or incidents or events:
            listed = [read_events(path) if path else [] for path in (incidents, events)]
            return map_content(people(), *listed)
        return map_content(people(), *_in_redis(redis))

    content = content_now()
    if not live:
        write_text(out, map_page(content))
        print(f"Wrote {out}: {content.summary}")
        return
    with live_server(content_now, port) as server, suppress(KeyboardInterrupt):
        print(f"The map is at http://127.0.0.1:{server.server_port}/ until Ctrl-C.", flush=True)
        server.serve_forever()


def _in_redis(url: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_events import EventStream
    from hometown.adapters.redis_incidents import IncidentStream

    with closing(Redis(url)) as connection:
        return IncidentStream(connection).latest(), EventStream(connection).latest()


def _kept_a_while(compute: Callable[[], _Value]) -> Callable[[], _Value]:
    """Counting reads all of Redis, so it is given at most a tenth of the time."""
    held: list[_Value] = []
    stale_at = 0.0

    def recent() -> _Value:
        nonlocal stale_at
        if not held or time.monotonic() >= stale_at:
            began = time.monotonic()
            held[:] = [compute()]
            stale_at = began + max(_RECOUNT_AFTER_S, 10 * (time.monotonic() - began))
        return held[0]

    return recent
