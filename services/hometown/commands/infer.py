"""`hometown infer`: give the service's answers from files."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import progress, say_skipped
from hometown.errors import SettingsError


def infer(
    out: options.AnswersOut,
    model: options.Model = None,
    posts: options.Posts = None,
    users: Annotated[Path | None, options.input_file("A table with a user_id column.")] = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
    methods: options.Methods = options.ALL_METHODS,
    min_confidence: options.MinConfidence = 0.0,
    explain: Annotated[bool, typer.Option("--explain", help="Add each answer's reasons.")] = False,
    events: Annotated[Path | None, options.output("Also write events, as JSON Lines.")] = None,
    incidents: Annotated[
        Path | None, options.output("Also write incidents, as JSON Lines.")
    ] = None,
    located: Annotated[
        Path | None, options.output("Also write each post with its author's answer.")
    ] = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisForForgotten = None,
    config: options.Config = None,
) -> None:
    """Give the service's answers with no servers.

    \b
    hometown infer --posts archive.jsonl --explain --out answers.jsonl
    hometown infer --model model --users panel.csv --min-confidence 0.8 --out panel.geojson
    """
    from hometown.api.batch import model_of, read_and_infer
    from hometown.api.located import HeldPosts
    from hometown.commands.reader import make_reader
    from hometown.inputs.tables import read_user_ids
    from hometown.outputs import check_table_path, write_answers, write_table
    from hometown.reports.event_files import write_events

    if not (model or posts):
        raise SettingsError("Name the posts with --posts, or a fitted model with --model.")
    if located and not posts:
        raise SettingsError("--located needs --posts.")
    for path in filter(None, (out, located)):
        check_table_path(path)
    with progress("Reading posts and inferring") as steps, TemporaryFile() as scratch:
        reader = make_reader(steps, column, forgotten, redis, encoding, time_format)
        wanted = read_user_ids(users, encoding=encoding, report=reader.report) if users else None
        held = HeldPosts(scratch)
        found = read_and_infer(
            reader,
            model_of(model),
            posts,
            wanted,
            methods,
            min_confidence,
            incidents=bool(incidents),
            explain=explain,
            on_posts=held.add if located else lambda _: None,
        )
        write_answers(found.answers, out)
        if located:
            left_out = reader.forgotten()
            write_table(held.located(found.answers, left_out, only_these=bool(users)), located)
    if events:
        write_events(found.events, events)
    if incidents:
        write_events(found.incidents, incidents)
    reader.report.count("windows_too_large_for_events", found.refused_windows)
    say_skipped(reader.report)
    print(
        f"Wrote {found.answers['place'].count():,} answers to {out}; {len(found.events):,} events"
        + (f" and {len(found.incidents):,} incidents." if incidents else ".")
    )
