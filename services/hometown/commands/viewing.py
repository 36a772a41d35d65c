"""`locate`, `events` and `map`: the commands that read results."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import describe_event, say
from hometown.errors import SettingsError
from hometown.settings import Settings

_MAPPED_EVENTS = 200


def locate(
    users: Annotated[list[str], typer.Argument(metavar="USER...")],
    explain: Annotated[bool, typer.Option("--explain", help="Add the evidence.")] = False,
    model: Annotated[Path | None, options.setting("model", "Needed by --explain.", "DIR")] = None,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """Print one JSON object a user, from Redis.

    \b
    hometown locate user123 user456
    hometown locate user123 --explain --model model
    """
    from hometown.adapters.redis_client import Redis
    from hometown.api.reading import read_answers

    if explain and model is None:
        raise SettingsError("--explain needs the service's model: add --model DIR.")
    connection = Redis(redis)
    answers = read_answers(connection, users)
    if explain and model:
        from hometown.api import explaining
        from hometown.model.folder import load_model

        loaded = load_model(model)
        for answer in answers:
            if answer["model"] not in (None, loaded.version):
                say(f"An answer is from model {answer['model']}; this explains {loaded.version}.")
            answer["explanation"] = explaining.explain(connection, loaded, answer["user_id"])
    for answer in answers:
        print(json.dumps(answer, ensure_ascii=False))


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


def draw_map(
    out: Annotated[Path, typer.Option(help="The page to write.", metavar="FILE")] = Path(
        "map.html"
    ),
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

    located = read_answers(answers) if answers else reading.locate(redis=redis)
    if events:
        recent = read_events(events)[-_MAPPED_EVENTS:]
    else:
        recent = [] if answers else EventStream(Redis(redis)).latest(_MAPPED_EVENTS)
    towns = (
        located.filter(pl.col("confidence") >= min_confidence)
        .group_by("geonames_id", "place", "state", "country", "latitude", "longitude")
        .agg(users=pl.col("user_id").n_unique())
    )
    out.write_text(map_page(towns, recent), "utf-8")
    print(f"Wrote {out}, from {towns['users'].sum():,} confident answers.")
