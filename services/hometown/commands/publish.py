"""`hometown publish`: send a file of posts to the topic."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hometown.commands import options
from hometown.commands.console import progress, say_skipped
from hometown.errors import SettingsError
from hometown.settings import Settings


def publish(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="A file or folder of posts, or -.")] = None,
    column: options.Column = None,
    encoding: Annotated[
        list[str] | None,
        typer.Option(help="Of the messages: json or avro. Or of the file: cp1252.", metavar="NAME"),
    ] = None,
    time_format: options.TimeFormat = None,
    dead_letters: Annotated[
        bool, typer.Option("--dead-letters", help="Publish the dead letters again, instead.")
    ] = False,
    kafka: options.Kafka = Settings.kafka,
    topic: options.Topic = Settings.topic,
    group: options.Group = Settings.group,
    kafka_property: options.KafkaProperty = None,
    config: options.Config = None,
) -> None:
    """Send a file of posts to the topic, in time order, or those of a pipe as they come.

    \b
    hometown publish archive.jsonl.gz
    websocat -U "$JETSTREAM" | hometown publish -
    hometown publish --dead-letters
    """
    from hometown.adapters.dead_letters import revive
    from hometown.inputs.files import STANDARD_INPUT
    from hometown.inputs.posts import ReadReport, read_posts
    from hometown.service import publishing

    if (file is not None) == dead_letters:
        raise SettingsError("Name a file of posts, or give --dead-letters.")
    settings = options.settings_of(context)
    outlet = publishing.open_topic(settings)
    if dead_letters:
        print(f"Published {revive(outlet, settings):,} dead letters to {topic} again.")
        return
    form: Literal["json", "avro"] = "avro" if "avro" in (encoding or ()) else "json"
    of_text = next((name for name in encoding or () if name not in ("json", "avro")), None)
    report, count = ReadReport(), 0
    batches = read_posts(
        file,
        columns=options.pairs(column, "--column"),
        encoding=of_text,
        time_format=time_format,
        report=report,
    )
    try:
        with progress("Publishing") as steps:
            for posts in batches if file == STANDARD_INPUT else publishing.sorted_by_time(batches):
                # Notices go first, to cover the posts. A file's have all been read by now.
                publishing.publish_notices(outlet, topic, report.take_notices())
                count += publishing.publish(outlet, topic, [posts], form, steps.advance)
            publishing.publish_notices(outlet, topic, report.take_notices())
    finally:
        say_skipped(report)
    print(f"Published {count:,} posts to {topic}.")
