"""`hometown infer`: give the service's answers from files."""

from pathlib import Path
from typing import Annotated

from hometown.commands import options
from hometown.commands.console import progress, say_skipped


def infer(
    model: options.Model,
    out: Annotated[Path, options.output(".csv, .jsonl, .parquet or .geojson.")],
    posts: options.Posts = None,
    users: Annotated[Path | None, options.input_file("A table with a user_id column.")] = None,
    column: options.Column = None,
    methods: options.Methods = options.ALL_METHODS,
    min_confidence: options.MinConfidence = 0.0,
    events: Annotated[Path | None, options.output("Also write events, as JSON Lines.")] = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisForForgotten = None,
    config: options.Config = None,
) -> None:
    """Give the service's answers with no servers.

    \b
    hometown infer --model model --posts archive.jsonl --out answers.csv
    hometown infer --model model --users panel.csv --min-confidence 0.8 --out panel.geojson
    """
    from hometown.api.batch import read_and_infer
    from hometown.commands.reader import make_reader
    from hometown.inputs.tables import read_user_ids
    from hometown.model.folder import load_model
    from hometown.outputs import check_answers_path, write_answers
    from hometown.reports.event_files import write_events

    check_answers_path(out)
    with progress("Reading posts and inferring") as steps:
        reader = make_reader(steps, column, forgotten, redis)
        wanted = read_user_ids(users, report=reader.report) if users else None
        found = read_and_infer(
            reader, load_model(model), posts, wanted, methods.split(","), min_confidence
        )
        write_answers(found.answers, out)
    if events:
        write_events(found.events, events)
    reader.report.count("windows_too_large_for_events", found.refused_windows)
    say_skipped(reader.report)
    print(
        f"Wrote {found.answers['place'].count():,} answers to {out}; {len(found.events):,} events."
    )
