"""`hometown forget`: erase users and keep them out."""

from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import say
from hometown.errors import InputError, SettingsError
from hometown.settings import Settings


def forget(
    users: Annotated[list[str] | None, typer.Argument(metavar="USER...")] = None,
    export_to: Annotated[Path | None, options.output("Write the hashed list.", "--export")] = None,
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
    except (OSError, InputError):
        say(f"Could not keep a copy in {local_list()}. Give fit and infer --redis or --forgotten.")
