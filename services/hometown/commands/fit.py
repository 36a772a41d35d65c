"""`hometown fit`: build a model folder."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import progress, say, say_skipped
from hometown.settings import Settings

_DAY_OR_TIME = ["%Y-%m-%d", "%Y-%m-%dT%H:%M"]


def fit(
    context: typer.Context,
    out: Annotated[Path, options.output("The model folder to write.", metavar="DIR")],
    posts: options.Posts = None,
    labels: options.Labels = None,
    edges: options.Edges = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
    from_topic: Annotated[bool, typer.Option("--from-topic", help="Also read the topic.")] = False,
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY_OR_TIME, help="Leave out earlier posts (UTC).")
    ] = None,
    update: Annotated[
        Path | None, typer.Option(help="Keep this model's labels and settings.", metavar="OLD")
    ] = None,
    accept_worse: Annotated[
        bool, typer.Option("--accept-worse", help="Write an update even if it is worse.")
    ] = False,
    preset: options.PresetOption = None,
    keywords: options.Keywords = None,
    vocabulary: options.Vocabulary = None,
    changes: options.Changes = None,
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
    hometown fit --update model --from-topic --since 2026-03-01 --out model-2
    """
    from itertools import chain

    import polars as pl

    from hometown.api.batch import read_and_fit
    from hometown.commands.parameters import choose_parameters
    from hometown.commands.reader import make_reader
    from hometown.commands.summaries import describe_expected
    from hometown.model.folder import load_model, save_model
    from hometown.model.parameters import DEFAULT
    from hometown.reports.markup import counted

    old = load_model(update) if update else None
    base = old.parameters if old else DEFAULT
    parameters = choose_parameters(preset, keywords, vocabulary, changes, base)
    with progress("Reading posts") as steps:
        reader = make_reader(steps, column, forgotten, redis, encoding, time_format)
        batches = reader.posts(posts)
        if from_topic:
            from hometown.api.topic import topic_posts

            batches = chain(batches, topic_posts(options.settings_of(context), reader.report))
        if since:
            is_recent = pl.col("time_ms") >= since.replace(tzinfo=UTC).timestamp() * 1000
            batches = (batch.filter(is_recent) for batch in batches)
        model = read_and_fit(
            reader,
            labels,
            batches,
            edges,
            parameters,
            old=old,
            accept_worse=accept_worse,
            on_step=steps.begin,
            say=say,
        )
        save_model(model, out)
    say_skipped(reader.report)
    print(f"Wrote model {model.version} to {out}, with {counted(len(model.area), 'region')}.")
    print(describe_expected(model))
