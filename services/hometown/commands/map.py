"""`hometown map`: draw users and events on a page."""

from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.settings import Settings
from hometown.writing import write_text

_MAPPED_EVENTS = 200


def draw_map(
    out: Annotated[Path, options.output("The page to write.")] = Path("map.html"),
    answers: Annotated[Path | None, options.input_file("From `infer`, instead of Redis.")] = None,
    events: Annotated[Path | None, options.input_file("From `infer --events`.")] = None,
    min_confidence: Annotated[
        float, typer.Option(help="Count only answers this sure.", min=0, max=1)
    ] = 0.7,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """Draw users by town, and recent events, on one offline page.

    \b
    hometown map --out map.html
    hometown map --answers answers.csv --events events.jsonl
    """
    import polars as pl

    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_events import EventStream
    from hometown.api import reading
    from hometown.outputs import read_answers
    from hometown.reports.event_files import read_events
    from hometown.reports.map import map_page

    located = read_answers(answers) if answers else reading.stored_answers(redis)
    if events:
        recent = read_events(events)[-_MAPPED_EVENTS:]
    else:
        recent = [] if answers else EventStream(Redis(redis)).latest(_MAPPED_EVENTS)
    towns = (
        located.filter(pl.col("confidence") >= min_confidence)
        .group_by("geonames_id", "place", "state", "country", "latitude", "longitude")
        .agg(users=pl.col("user_id").n_unique())
    )
    write_text(out, map_page(towns, recent))
    print(f"Wrote {out}, from {towns['users'].sum():,} confident answers.")
