"""`fit`, `infer` and `evaluate`: the commands that need no server."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import progress, say, say_skipped
from hometown.settings import Settings


class Preset(StrEnum):
    DEFAULT = "default"
    THESIS = "thesis"


PresetOption = Annotated[Preset, typer.Option(help="`thesis` is the methods as published.")]
Keywords = Annotated[Path | None, options.input_file("Seek events only in posts with these words.")]
Vocabulary = Annotated[Path | None, options.input_file("Take local words only from this list.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", help="Change a parameter: timing.window_s=300.", metavar="NAME=VALUE"),
]
_DAY_OR_TIME = ["%Y-%m-%d", "%Y-%m-%dT%H:%M"]


def fit(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The model folder to write.", metavar="DIR")],
    posts: options.Posts = None,
    labels: options.Labels = None,
    edges: options.Edges = None,
    column: options.Column = None,
    from_topic: Annotated[bool, typer.Option("--from-topic", help="Also read the topic.")] = False,
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY_OR_TIME, help="Leave out earlier posts (UTC).")
    ] = None,
    preset: PresetOption = Preset.DEFAULT,
    keywords: Keywords = None,
    vocabulary: Vocabulary = None,
    changes: Changes = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisForForgotten = None,
    kafka: options.Kafka = Settings.kafka,
    topic: options.Topic = Settings.topic,
    kafka_property: options.KafkaProperty = None,
    registry: options.Registry = None,
    bare_avro: options.BareAvro = False,
    config: options.Config = None,
) -> None:
    """Build a model from whichever inputs there are.

    \b
    hometown fit --posts archive.jsonl --out model
    hometown fit --labels homes.csv --edges follows.csv --out model
    hometown fit --from-topic --since 2026-03-01 --out model
    """
    from itertools import chain

    import polars as pl

    from hometown.commands.reading import choose_parameters, make_reader
    from hometown.commands.summaries import describe_expected, describe_labels
    from hometown.fitting.fit import fit_model
    from hometown.model.folder import save_model

    parameters = choose_parameters(preset, keywords, vocabulary, changes)
    with progress("Reading posts") as steps:
        reader = make_reader(steps, column, forgotten, redis)
        batches = reader.posts(posts)
        if from_topic:
            from hometown.api.topic import topic_posts

            batches = chain(batches, topic_posts(options.settings_of(context), reader.report))
        if since:
            is_recent = pl.col("time_ms") >= since.replace(tzinfo=UTC).timestamp() * 1000
            batches = (batch.filter(is_recent) for batch in batches)
        homes, rows = reader.training_set(labels, batches, parameters)
        say(describe_labels(homes, rows))
        ties = reader.edges(edges) if edges else None
        model = fit_model(
            homes, rows, ties, parameters, forgotten=reader.forgotten(), on_step=steps.begin
        )
        save_model(model, out)
    say_skipped(reader.report)
    print(f"Wrote model {model.version} to {out}, with {len(model.region_towns)} regions.")
    print(describe_expected(model))


def infer(
    model: options.Model,
    out: Annotated[Path, typer.Option(help=".csv, .jsonl, .parquet or .geojson.", metavar="FILE")],
    posts: options.Posts = None,
    users: Annotated[Path | None, options.input_file("A table with a user_id column.")] = None,
    column: options.Column = None,
    methods: options.Methods = options.ALL_METHODS,
    min_confidence: options.MinConfidence = 0.0,
    events: Annotated[Path | None, options.input_file("Also write events, as JSON Lines.")] = None,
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
    from hometown.commands.reading import make_reader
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


def evaluate(
    posts: options.Posts = None,
    labels: options.Labels = None,
    edges: options.Edges = None,
    column: options.Column = None,
    folds: Annotated[int, typer.Option(help="Cross-validate over this many folds.", min=2)] = 10,
    test_share: Annotated[
        float | None, typer.Option(help="Hold this share out once, instead.", min=0.001, max=0.9)
    ] = None,
    truth: Annotated[Path | None, options.input_file("Score these homes, instead.")] = None,
    unseen: Annotated[bool, typer.Option("--unseen", help="Hide test posts from fit.")] = False,
    methods: options.Methods = options.ALL_METHODS,
    min_confidence: options.MinConfidence = 0.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    report: Annotated[Path | None, options.input_file("Also write an HTML report.")] = None,
    preset: PresetOption = Preset.DEFAULT,
    keywords: Keywords = None,
    vocabulary: Vocabulary = None,
    changes: Changes = None,
    forgotten: options.Forgotten = None,
    redis: options.RedisForForgotten = None,
    config: options.Config = None,
) -> None:
    """Measure accuracy and calibration on homes that are held back.

    \b
    hometown evaluate --posts archive.jsonl --report report.html
    hometown evaluate --labels homes.csv --edges follows.csv --test-share 0.1 --json
    """
    import msgspec

    from hometown.api.batch import checked_methods
    from hometown.commands.reading import choose_parameters, make_reader
    from hometown.commands.summaries import describe_evaluation, describe_labels
    from hometown.evaluation import holdout
    from hometown.reports.evaluation import evaluation_page

    parameters = choose_parameters(preset, keywords, vocabulary, changes)
    chosen_methods = checked_methods(methods.split(","))
    with progress("Reading posts") as steps:
        reader = make_reader(steps, column, forgotten, redis)
        homes, rows = reader.training_set(labels, reader.posts(posts), parameters)
        say(describe_labels(homes, rows))
        result = holdout.evaluate(
            homes.drop("source"),
            rows,
            (lambda: reader.edges(edges)) if edges else None,
            parameters,
            folds=folds,
            truth=reader.labels(truth) if truth else None,
            test_share=test_share,
            unseen=unseen,
            methods=chosen_methods,
            min_confidence=min_confidence,
            on_step=steps.begin,
        )
    say_skipped(reader.report)
    print(msgspec.json.encode(result).decode() if as_json else describe_evaluation(result))
    if report:
        report.write_text(evaluation_page(result), "utf-8")
