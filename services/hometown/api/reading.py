"""Answers from Redis."""

import json
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_users import UserStore
from hometown.core.answer import ANSWER_FIELDS
from hometown.settings import Settings

if TYPE_CHECKING:
    import polars as pl

    from hometown.api.batch import ModelOrPath
    from hometown.api.frames import Frame, Users


def read_answers(redis: Redis, user_ids: Iterable[str]) -> list[dict[str, Any]]:
    """One answer a user, in order; all but `user_id` is None where there is none."""
    user_ids = list(user_ids)
    held = UserStore(redis).answers([each.encode(errors="surrogateescape") for each in user_ids])
    return [
        json.loads(answer) if answer else dict.fromkeys(ANSWER_FIELDS) | {"user_id": user_id}
        for user_id, answer in zip(user_ids, held, strict=True)
    ]


def stored_answers(url: str) -> "pl.DataFrame":
    """Everyone who has an answer, exactly as `infer` writes them."""
    import polars as pl

    with closing(Redis(url)) as connection:
        store = UserStore(connection)
        pages = (b"\n".join(filter(None, store.answers(ids))) for ids in store.every_user_id())
        frames = [pl.read_ndjson(page, schema=pl.Schema(ANSWER_FIELDS)) for page in pages if page]
    everyone = pl.concat([pl.DataFrame(schema=ANSWER_FIELDS), *frames])
    return everyone.unique("user_id", keep="last").sort("user_id")


def locate(
    users: "Users | None" = None,
    *,
    redis: str = Settings.redis,
    explain: bool = False,
    model: "ModelOrPath | None" = None,
) -> "Frame":
    """The service's answers for these users, or for everyone who has one, in `infer`'s columns.

    >>> hometown.locate("nobody", redis=redis_url).select("user_id", "place").rows()
    [('nobody', None)]
    """
    import polars as pl

    from hometown.api.frames import handed_back, user_ids, with_explanations

    with closing(Redis(redis)) as connection:
        if users is None:
            answers = stored_answers(redis)
        else:
            answers = pl.DataFrame(read_answers(connection, user_ids(users)), ANSWER_FIELDS)
        if explain:
            from hometown.api import explaining

            why = partial(explaining.explain, connection, explaining.model_for(connection, model))
            answers = with_explanations(answers, {each: why(each) for each in answers["user_id"]})
    return handed_back(answers, users)
