"""From the options that name inputs to a reader of them."""

from contextlib import closing
from pathlib import Path

from hometown.adapters.forgotten_file import read_list, read_local_list
from hometown.api.sources import Reader
from hometown.commands.console import Steps
from hometown.commands.options import pairs


def make_reader(
    steps: Steps,
    column: list[str] | None,
    forgotten: Path | None,
    redis: str | None,
    encoding: str | None = None,
    time_format: str | None = None,
) -> Reader:
    entries = read_local_list() + (read_list(forgotten) if forgotten else [])
    if redis:
        from hometown.adapters.redis_client import Redis
        from hometown.adapters.redis_restrictions import RestrictionList

        with closing(Redis(redis)) as connection:
            entries += RestrictionList(connection).refresh().entries
    return Reader(
        pairs(column, "--column") or None,
        entries,
        on_posts=steps.advance,
        encoding=encoding,
        time_format=time_format,
    )
