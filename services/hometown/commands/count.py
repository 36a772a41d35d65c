"""`hometown count`: people and posts by area."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hometown.commands import options
from hometown.commands.console import progress, say, say_skipped
from hometown.errors import SettingsError
from hometown.settings import Settings


def count(
    by: Annotated[Literal["town", "county", "state", "country"], typer.Option(help="The areas.")],
    out: Annotated[Path, options.output(".csv, .jsonl or .parquet.")],
    model: options.Model = None,
    posts: options.Posts = None,
    users: Annotated[Path | None, options.input_file("Count only these: a user_id column.")] = None,
    match: Annotated[
        list[str] | None,
        typer.Option(help="Count the posts with this word, and their authors.", metavar="WORD"),
    ] = None,
    every: Annotated[
        Literal["day", "week", "month"] | None, typer.Option(help="Count each period by itself.")
    ] = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisUnlessFiles = None,
    config: options.Config = None,
) -> None:
    """Estimate people and posts by area, with intervals, from posts or else from Redis.

    \b
    hometown count --posts archive.jsonl --by state --match flu --every week --out flu.csv
    hometown count --model model --by county --out counties.csv
    """
    from hometown.api.counting import published, read_and_estimate
    from hometown.commands.reader import make_reader
    from hometown.inputs.tables import read_user_ids
    from hometown.outputs import check_table_path, write_table

    check_table_path(out)
    if ".geojson" in out.name.lower():
        raise SettingsError(f"{out}: counts have no points. Write .csv, .jsonl or .parquet.")
    with progress("Counting") as steps:
        reader = make_reader(steps, column, forgotten, redis, encoding, time_format)
        wanted = read_user_ids(users, encoding=encoding, report=reader.report) if users else None
        found = read_and_estimate(
            reader, model, posts, wanted, match or (), every, redis or Settings.redis
        )
        counts = published(found, by, has_topic=bool(match))
        write_table([counts], out)
    say_skipped(reader.report)
    if wanted is not None and (missing := len(wanted) - found.counted - found.bots):
        say(f"Left out {missing:,} of the users, who are unknown, forgotten or did not post.")
    print(f"Wrote {len(counts):,} rows to {out}. {found.describe()}")
