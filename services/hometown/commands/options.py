"""Options that several commands share. A flag beats a variable, and that beats the config file."""

import os
import tomllib
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hometown.errors import SettingsError
from hometown.settings import Settings

_PROPERTY_PREFIX = "HOMETOWN_RDKAFKA_"
_FILE_KEYS = {field.name for field in fields(Settings)} | {"model", "forgotten", "webhook"}


def setting(name: str, text: str, metavar: str | None = None, **more: Any) -> Any:
    """An option that a `HOMETOWN_*` variable or the config file can also give."""
    variable = f"HOMETOWN_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", help=text, envvar=variable, metavar=metavar, **more)


def input_file(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE", show_default=False)


def output(text: str, *names: str, metavar: str = "FILE") -> Any:
    """A path that the command writes. It is refused if it is one of the command's inputs."""
    return typer.Option(*names, help=text, metavar=metavar, writable=True)


def _load_config(context: typer.Context, path: Path | None) -> Path | None:
    if path is not None:
        try:
            values = tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}") from None
        values = {name.replace("-", "_"): value for name, value in values.items()}
        if unknown := values.keys() - _FILE_KEYS:
            raise SettingsError(
                f"{path} has unknown settings: {', '.join(sorted(unknown))}. "
                f"The settings are {', '.join(sorted(_FILE_KEYS))}."
            )
        context.meta["kafka_properties"] = _flatten(values.pop("kafka_properties", {}))
        context.meta["columns"] = _flatten(values.pop("columns", {}))
        context.default_map = {k: v if isinstance(v, bool) else str(v) for k, v in values.items()}
    return path


def _flatten(table: Any, name: str = "") -> dict[str, str]:
    """TOML reads an unquoted `sasl.username` as a table inside a table."""
    if not isinstance(table, dict):
        return {name: str(table).lower() if isinstance(table, bool) else str(table)}
    flat = [_flatten(value, f"{name}.{key}".lstrip(".")) for key, value in table.items()]
    return {key: value for part in flat for key, value in part.items()}


def pairs(entries: list[str] | None, flag: str) -> dict[str, str]:
    if not all("=" in entry for entry in entries or []):
        raise SettingsError(f"Write each {flag} as NAME=VALUE.")
    return {k.strip(): v for k, _, v in (entry.partition("=") for entry in entries or [])}


def settings_of(context: typer.Context) -> Settings:
    """The settings among a command's options; the rest keep their defaults."""
    given = {f.name: context.params.get(f.name) for f in fields(Settings)}
    from_variables = {
        name.removeprefix(_PROPERTY_PREFIX).lower().replace("_", "."): value
        for name, value in os.environ.items()
        if name.startswith(_PROPERTY_PREFIX)
    }
    from_flags = pairs(context.params.get("kafka_property"), "--kafka-property")
    given["kafka_properties"] = (
        context.meta.get("kafka_properties", {}) | from_variables | from_flags
    )
    # Beside a file of posts, the flag speaks of the file and not of the topic.
    from_flags = (
        {} if context.params.get("posts") else pairs(context.params.get("column"), "--column")
    )
    given["columns"] = context.meta.get("columns", {}) | from_flags
    return Settings(**{name: value for name, value in given.items() if value is not None})


Config = Annotated[
    Path | None,
    setting("config", "A TOML file of settings.", "FILE", callback=_load_config, is_eager=True),
]
Kafka = Annotated[str, setting("kafka", "Kafka's bootstrap servers.", "HOST:PORT")]
KafkaProperty = Annotated[
    list[str] | None,
    typer.Option("--kafka-property", "-X", help="A librdkafka property.", metavar="NAME=VALUE"),
]
Topic = Annotated[str, setting("topic", "The topic of posts.", "NAME")]
Group = Annotated[str, setting("group", "Names the consumer groups and inner topics.", "NAME")]
Registry = Annotated[str | None, setting("registry", "A Confluent schema registry.", "URL")]
BareAvro = Annotated[bool, setting("bare-avro", "Read unmarked messages as Avro.")]
Redis = Annotated[
    str, setting("redis", f"Redis; {Settings.redis} if unset.", "URL", show_default=False)
]
RedisForForgotten = Annotated[
    str | None,
    setting(
        "redis", "Leave out the users on this Redis's forgotten list.", "URL", show_default=False
    ),
]
RedisUnlessFiles = Annotated[
    str | None,
    setting(
        "redis", f"{Settings.redis} if unset. With --posts, only its forgotten list is read.", "URL"
    ),
]
Forgotten = Annotated[
    Path | None, setting("forgotten", "Leave out the users on this exported list.", "FILE")
]
Model = Annotated[
    Path | None, setting("model", "The folder that `fit` wrote; else the starter model.", "DIR")
]
MinConfidence = Annotated[
    float, setting("min-confidence", "Withhold answers less sure than this.", "P", min=0, max=1)
]
Methods = Annotated[str, typer.Option(help="The methods to use.", metavar="LIST")]
ALL_METHODS = "olim,elim,lmm,claims"

Posts = Annotated[
    Path | None, input_file("Posts: JSON Lines, CSV, Avro, Parquet, .xlsx or a folder.")
]
Labels = Annotated[Path | None, input_file("Known homes: user_id,latitude,longitude.")]
Edges = Annotated[Path | None, input_file("Who follows whom: follower,followee.")]
AnswersOut = Annotated[Path, output(".csv, .jsonl, .parquet or .geojson.")]
Column = Annotated[
    list[str] | None,
    typer.Option(help="Name a field's column, as in user_id=sender.id.", metavar="FIELD=COLUMN"),
]
Encoding = Annotated[str | None, typer.Option(help="Of text files, if not UTF-8.", metavar="NAME")]
TimeFormat = Annotated[
    str | None, typer.Option(help="Of the posts' times, as in '%d/%m/%Y %H:%M'.", metavar="FORMAT")
]


class Preset(StrEnum):
    DEFAULT = "default"
    THESIS = "thesis"


PresetOption = Annotated[Preset | None, typer.Option(help="`thesis` is the methods as published.")]
Keywords = Annotated[Path | None, input_file("Seek events only in posts with these words.")]
Vocabulary = Annotated[Path | None, input_file("Take local words only from this list.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", help="Change a parameter: timing.window_s=300.", metavar="NAME=VALUE"),
]
