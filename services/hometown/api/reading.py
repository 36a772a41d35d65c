"""Answers from Redis."""

import json
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_users import UserStore
from hometown.core.answer import ANSWER_FIELDS
from hometown.settings import Settings

if TYPE_CHECKING:
    import polars as pl


def read_answers(redis: Redis, user_ids: Iterable[str]) -> list[dict[str, Any]]:
    """One answer a user, in order; all but `user_id` is None where there is none."""
    user_ids = list(user_ids)
    held = UserStore(redis).answers([each.encode(errors="surrogateescape") for each in user_ids])
    return [
        json.loads(answer) if answer else dict.fromkeys(ANSWER_FIELDS) | {"user_id": user_id}
        for user_id, answer in zip(user_ids, held, strict=True)
    ]


def locate(users: Iterable[str] | None = None, *, redis: str = Settings.redis) -> "pl.DataFrame":
    """The service's answers for these users, or for everyone who has one, in `infer`'s columns."""
    import polars as pl

    with closing(Redis(redis)) as connection:
        if users is not None:
            return pl.DataFrame(read_answers(connection, map(str, users)), ANSWER_FIELDS)
        store = UserStore(connection)
        pages = (b"\n".join(filter(None, store.answers(ids))) for ids in store.every_user_id())
        frames = [pl.read_ndjson(page, schema=pl.Schema(ANSWER_FIELDS)) for page in pages if page]
    everyone = pl.concat([pl.DataFrame(schema=ANSWER_FIELDS), *frames])
    return everyone.unique("user_id", keep="last").sort("user_id")
