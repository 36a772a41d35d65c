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
    from_topic: Annotated[bool, typer.Option("--from-topic", help="Also read the topic.")] = False,
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY_OR_TIME, help="Leave out earlier posts (UTC).")
    ] = None,
    preset: options.PresetOption = options.Preset.DEFAULT,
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
    hometown fit --from-topic --since 2026-03-01 --out model
    """
    from itertools import chain

    import polars as pl

    from hometown.commands.parameters import choose_parameters
    from hometown.commands.reader import make_reader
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
