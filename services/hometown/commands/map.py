"""`hometown map`: draw people and incidents on a page."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import progress
from hometown.errors import SettingsError
from hometown.settings import Settings
from hometown.writing import write_text


def draw_map(
    out: Annotated[Path, options.output("The page to write.")] = Path("map.html"),
    model: options.Model = None,
    posts: options.Posts = None,
    answers: Annotated[Path | None, options.input_file("From `infer`, for a rough tally.")] = None,
    incidents: Annotated[Path | None, options.input_file("From `infer --incidents`.")] = None,
    events: Annotated[Path | None, options.input_file("From `infer --events`.")] = None,
    min_confidence: Annotated[
        float, typer.Option(help="Tally only answers this sure.", min=0, max=1)
    ] = 0.7,
    live: Annotated[
        bool, typer.Option("--live", help="Serve the page on loopback, and keep it current.")
    ] = False,
    port: Annotated[int, typer.Option(help="For --live; any if 0.", min=0, max=65535)] = 0,
    column: options.Column = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisUnlessFiles = None,
    config: options.Config = None,
) -> None:
    """Draw people by area, and incidents, on one offline page.

    \b
    hometown map --model model --out map.html
    hometown map --posts archive.jsonl
    hometown map --live
    """
    from hometown.commands.map_sources import MapSources
    from hometown.commands.reader import make_reader
    from hometown.reports.live import live_server
    from hometown.reports.map import map_page

    if posts and answers:
        raise SettingsError("Give --posts or --answers, not both. Posts give the better counts.")
    with progress("Counting") as steps:
        reader = partial(make_reader, steps, column, forgotten, redis, encoding, time_format)
        sources = MapSources(
            reader,
            model,
            posts,
            answers,
            incidents,
            events,
            redis or Settings.redis,
            min_confidence,
        )
        content = sources.content()
    if not live:
        write_text(out, map_page(content))
        print(f"Wrote {out}: {content.summary} {content.notes[0]}")
        return
    with live_server(sources.content, port) as server, suppress(KeyboardInterrupt):
        print(f"The map is at http://127.0.0.1:{server.server_port}/ until Ctrl-C.", flush=True)
        server.serve_forever()
