"""`hometown locate`: print users' answers from Redis."""

import json
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import say
from hometown.settings import Settings


def locate(
    users: Annotated[list[str], typer.Argument(metavar="USER...")],
    explain: Annotated[bool, typer.Option("--explain", help="Add the evidence.")] = False,
    model: options.Model = None,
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

    connection = Redis(redis)
    answers = read_answers(connection, users)
    if explain:
        from hometown.api import explaining

        loaded = explaining.model_for(connection, model)
        for answer in answers:
            if answer["model"] not in (None, loaded.version):
                say(f"An answer is from model {answer['model']}; this explains {loaded.version}.")
            answer["explanation"] = explaining.explain(connection, loaded, answer["user_id"])
    for answer in answers:
        print(json.dumps(answer, ensure_ascii=False))
