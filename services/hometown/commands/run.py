"""`hometown run`: run the service."""

from enum import StrEnum
from typing import Annotated, Literal

import typer

from hometown.commands import options
from hometown.commands.options import setting
from hometown.errors import SettingsError
from hometown.settings import Settings


class Role(StrEnum):
    BUCKETER = "bucketer"
    ELIM = "elim"
    OLIM = "olim"


def run(
    context: typer.Context,
    role: Annotated[Role | None, typer.Argument(help="One role; all three if left out.")] = None,
    model: options.Model = None,
    kafka: options.Kafka = Settings.kafka,
    redis: options.Redis = Settings.redis,
    topic: options.Topic = Settings.topic,
    metrics: Annotated[str, setting("metrics", "Where to serve.", "HOST:PORT")] = Settings.metrics,
    kafka_property: options.KafkaProperty = None,
    registry: options.Registry = None,
    bare_avro: options.BareAvro = False,
    column: options.Column = None,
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
        float, setting("idle-s", "How long an archive's window waits for more posts.", min=0.1)
    ] = Settings.idle_s,
    expire_days: Annotated[
        float, setting("expire-days", "How long a record outlives its last write.", min=0.001)
    ] = Settings.expire_days,
    skip_lost: Annotated[
        bool, setting("skip-lost", "Go on past messages that Kafka's retention has deleted.")
    ] = False,
    answers_topic: Annotated[
        bool, setting("answers-topic", "Send every change of an answer to TOPIC.answers.")
    ] = False,
    located_topic: Annotated[
        bool, setting("located-topic", "Send each post with its author's answer to TOPIC.located.")
    ] = False,
    feed_encoding: Annotated[
        Literal["json", "avro"], setting("feed-encoding", "Of those two topics.")
    ] = "json",
    config: options.Config = None,
) -> None:
    """Run the service until SIGTERM or Ctrl-C.

    \b
    hometown run --model model
    hometown run olim --model model --kafka broker:9092 --redis redis://cache:6379
    """
    from hometown.service import supervisor

    if feed_encoding == "avro" and not registry:
        raise SettingsError("--feed-encoding avro needs --registry.")
    roles = [each.value for each in Role if role in (each, None)]
    raise typer.Exit(supervisor.run(roles, model, options.settings_of(context)))
