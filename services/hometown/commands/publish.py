"""`hometown publish`: send a file of posts to the topic."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from hometown.commands import options
from hometown.commands.console import progress, say_skipped
from hometown.errors import SettingsError
from hometown.settings import Settings


def publish(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="A file or folder of posts.")] = None,
    column: options.Column = None,
    encoding: Annotated[Literal["json", "avro"], typer.Option(help="Of the messages.")] = "json",
    dead_letters: Annotated[
        bool, typer.Option("--dead-letters", help="Publish the dead letters again, instead.")
    ] = False,
    kafka: options.Kafka = Settings.kafka,
    topic: options.Topic = Settings.topic,
    group: options.Group = Settings.group,
    kafka_property: options.KafkaProperty = None,
    config: options.Config = None,
) -> None:
    """Send a file of posts to the topic, in time order.

    \b
    hometown publish archive.jsonl.gz
    hometown publish --dead-letters
    """
    from hometown.adapters.dead_letters import revive
    from hometown.api.sources import Reader
    from hometown.service import publishing

    if (file is not None) == dead_letters:
        raise SettingsError("Name a file of posts, or give --dead-letters.")
    settings = options.settings_of(context)
    outlet = publishing.open_topic(settings)
    if dead_letters:
        print(f"Published {revive(outlet, settings):,} dead letters to {topic} again.")
        return
    reader = Reader(options.pairs(column, "--column") or None)
    with progress("Publishing") as steps:
        batches = publishing.sorted_by_time(reader.posts(file))
        first = list(islice(batches, 1))
        # The whole file has been read by now. Its notices go first, so that they cover its posts.
        publishing.publish_notices(outlet, topic, reader.report.notices)
        count = publishing.publish(outlet, topic, chain(first, batches), encoding, steps.advance)
    say_skipped(reader.report)
    print(f"Published {count:,} posts to {topic}.")
