"""From the options that name inputs to a reader of them."""

from contextlib import closing
from pathlib import Path

import numpy as np

from hometown.api.forgotten import forgotten_keys
from hometown.api.sources import Reader
from hometown.commands.console import Steps
from hometown.commands.options import pairs


def make_reader(
    steps: Steps, column: list[str] | None, forgotten: Path | None, redis: str | None
) -> Reader:
    keys = forgotten_keys(forgotten)
    if redis:
        from hometown.adapters.redis_client import Redis
        from hometown.adapters.redis_forgotten import ForgottenList

        with closing(Redis(redis)) as connection:
            listed = ForgottenList(connection)
            listed.refresh()
        keys = np.concatenate([keys, listed.keys])
    return Reader(pairs(column, "--column") or None, keys, on_posts=steps.advance)
