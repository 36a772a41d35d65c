"""`hometown locate`: print users' answers from Redis."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import say
from hometown.errors import SettingsError
from hometown.settings import Settings


def locate(
    users: Annotated[list[str], typer.Argument(metavar="USER...")],
    explain: Annotated[bool, typer.Option("--explain", help="Add the evidence.")] = False,
    model: Annotated[Path | None, options.setting("model", "Needed by --explain.", "DIR")] = None,
    redis: options.Redis = Settings.redis,
    config: options.Config = None,
) -> None:
    """Print one JSON object a user, from Redis.

    \b
    hometown locate user123 user456
    hometown locate user123 --explain --model model
    """
    from hometown.adapters.redis_client import Redis
    from hometown.api.reading import read_answers

    if explain and model is None:
        raise SettingsError("--explain needs the service's model: add --model DIR.")
    connection = Redis(redis)
    answers = read_answers(connection, users)
    if explain and model:
        from hometown.api import explaining
        from hometown.model.folder import load_model

        loaded = load_model(model)
        for answer in answers:
            if answer["model"] not in (None, loaded.version):
                say(f"An answer is from model {answer['model']}; this explains {loaded.version}.")
            answer["explanation"] = explaining.explain(connection, loaded, answer["user_id"])
    for answer in answers:
        print(json.dumps(answer, ensure_ascii=False))
