"""`hometown forget`: erase users and keep them out."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hometown.commands import options
from hometown.commands.console import say
from hometown.errors import SettingsError
from hometown.settings import Settings

if TYPE_CHECKING:
    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_restrictions import RestrictionList

_COPY_PATIENCE_S = 15


def forget(
    context: typer.Context,
    users: Annotated[list[str] | None, typer.Argument(metavar="USER...")] = None,
    export_to: Annotated[Path | None, options.output("Write the hashed list.", "--export")] = None,
    import_from: Annotated[
        Path | None, typer.Option("--import", help="Add an exported list.", metavar="FILE")
    ] = None,
    redis: options.Redis = Settings.redis,
    kafka: Annotated[
        str | None,
        options.setting("kafka", "Copy the list to Kafka, if no service is running.", "HOST:PORT"),
    ] = None,
    topic: options.Topic = Settings.topic,
    kafka_property: options.KafkaProperty = None,
    config: options.Config = None,
) -> None:
    """Erase users from Redis and keep them out for good.

    \b
    hometown forget user123 user456
    hometown forget --export forgotten.txt
    """
    from hometown.adapters import forgotten_file
    from hometown.adapters.redis_client import Redis
    from hometown.adapters.redis_restrictions import RestrictionList
    from hometown.arrays import Ragged
    from hometown.core.restrictions import forgetting, is_forgetting
    from hometown.text.hashing import hash_bytes
    from hometown.writing import write_text

    if not (users or export_to or import_from):
        raise SettingsError("Name the users to forget, or give --export or --import.")
    connection = Redis(redis)
    listed = RestrictionList(connection)
    if users:
        user_ids = [user.encode(errors="surrogateescape") for user in users]
        entries = forgetting(hash_bytes(Ragged.from_bytes(user_ids)))
        erased = listed.restrict(dict(zip(entries, user_ids, strict=True)))
        print(f"Forgot {len(users):,}; erased {erased:,} records.")
    if import_from:
        erased = listed.restore(forgotten_file.read_list(import_from))
        print(f"Imported {import_from}; erased {erased:,} records.")
    hashes = set(filter(is_forgetting, listed.refresh().entries))
    if export_to:
        write_text(export_to, forgotten_file.list_text(hashes))
        print(f"Wrote {len(hashes):,} hashes to {export_to}.")
    try:
        forgotten_file.add_to_local_list(hashes - set(forgotten_file.read_local_list()))
    except OSError:
        local_list = forgotten_file.local_list()
        say(f"Could not keep a copy in {local_list}. Give fit and infer --redis or --forgotten.")
    if users or import_from:
        _copy_to_kafka(connection, listed, options.settings_of(context) if kafka else None)


def _copy_to_kafka(redis: "Redis", listed: "RestrictionList", settings: Settings | None) -> None:
    """Until the topic has its copy, restoring a backup of Redis would undo the forgetting."""
    from hometown.adapters.forgotten_topic import ForgottenTopic
    from hometown.adapters.kafka_client import Cluster
    from hometown.adapters.redis_sources import Sources
    from hometown.service.publishing import open_topic

    if settings:
        ForgottenTopic(Cluster(settings), settings).add(open_topic(settings), listed.known.entries)
    elif positions := Sources(redis).positions():
        last_heard_s = max(each.saved_at_ms for each in positions.values()) / 1000
        deadline_s = min(last_heard_s, time.time()) + _COPY_PATIENCE_S
        while not listed.is_copied():
            if time.time() > deadline_s:
                say(
                    "No bucketer is running to copy the list to Kafka. The next one will. "
                    "If Redis may be restored before then, run this again with --kafka."
                )
                return
            time.sleep(0.1)
