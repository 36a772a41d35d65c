"""`run`, `publish`, `forget` and `demo`: the commands that change what the servers hold."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from hometown.commands import options
from hometown.commands.console import progress, say, say_skipped
from hometown.commands.options import setting
from hometown.errors import SettingsError
from hometown.settings import Settings


class Role(StrEnum):
    BUCKETER = "bucketer"
    ELIM = "elim"
    OLIM = "olim"


def run(
    context: typer.Context,
    model: options.Model,
    role: Annotated[Role | None, typer.Argument(help="One role; all three if left out.")] = None,
    kafka: options.Kafka = Settings.kafka,
    redis: options.Redis = Settings.redis,
    topic: options.Topic = Settings.topic,
    metrics: Annotated[str, setting("metrics", "Where to serve.", "HOST:PORT")] = Settings.metrics,
    kafka_property: options.KafkaProperty = None,
    registry: options.Registry = None,
    bare_avro: options.BareAvro = False,
    min_confidence: options.MinConfidence = 0.0,
    group: options.Group = Settings.group,
    shards: Annotated[
        int | None,
        setting("shards", "Shards of users, at a first start; 12 if unset.", min=1, max=4096),
    ] = None,
    lateness_s: Annotated[
        float, setting("lateness-s", "How long a window waits for stragglers.", min=0)
    ] = Settings.lateness_s,
    idle_s: Annotated[
        float, setting("idle-s", "After how long a quiet partition holds nothing back.", min=0.1)
    ] = Settings.idle_s,
    expire_days: Annotated[
        float, setting("expire-days", "How long a record outlives its last write.", min=0.001)
    ] = Settings.expire_days,
    skip_lost: Annotated[
        bool, setting("skip-lost", "Go on past messages that Kafka's retention has deleted.")
    ] = False,
    config: options.Config = None,
) -> None:
    """Run the service until SIGTERM or Ctrl-C.

    \b
    hometown run --model model
    hometown run olim --model model --kafka broker:9092 --redis redis://cache:6379
    """
    from hometown.service import supervisor

    roles = [each.value for each in Role if role in (each, None)]
    raise typer.Exit(supervisor.run(roles, model, options.settings_of(context)))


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
        count = publishing.publish(outlet, topic, batches, encoding, steps.advance)
        publishing.publish_deletions(outlet, topic, reader.report.deleted_users)
    say_skipped(reader.report)
    print(f"Published {count:,} posts to {topic}.")


def forget(
    users: Annotated[list[str] | None, typer.Argument(metavar="USER...")] = None,
    export_to: Annotated[
        Path | None, typer.Option("--export", help="Write the hashed list.", metavar="FILE")
    ] = None,
    import_from: Annotated[
        Path | None, typer.Option("--import", help="Add an exported list.", metavar="FILE")
    ] = None,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """Erase users from Redis and keep them out for good.

    \b
    hometown forget user123 user456
    hometown forget --export forgotten.txt
    """
    import numpy as np

    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_forgotten import ForgottenList
    from hometown.api.forgotten import forgotten_keys, local_list, read_list, write_list

    if not (users or export_to or import_from):
        raise SettingsError("Name the users to forget, or give --export or --import.")
    listed = ForgottenList(Redis(redis))
    if users:
        erased = listed.forget([user.encode(errors="surrogateescape") for user in users])
        print(f"Forgot {len(users):,}; erased {erased:,} records.")
    if import_from:
        print(
            f"Imported {import_from}; erased {listed.take_over(read_list(import_from)):,} records."
        )
    listed.refresh()
    if export_to:
        write_list(listed.keys, export_to)
        print(f"Wrote {len(listed.keys):,} hashes to {export_to}.")
    try:
        write_list(np.concatenate([forgotten_keys(), listed.keys]), local_list())
    except OSError:
        say(f"Could not keep a copy in {local_list()}. Give fit and infer --redis or --forgotten.")


def demo(
    keep: Annotated[bool, typer.Option("--keep", help="Stay up until Ctrl-C.")] = False,
) -> None:
    """Run the real service on an embedded broker and a private Redis, with generated posts.

    \b
    hometown demo --keep
    """
    from hometown.commands.tour import take_tour

    take_tour(keep=keep)
