"""`hometown demo`: show the real service at work on generated posts."""

from typing import Annotated

import typer


def demo(
    keep: Annotated[bool, typer.Option("--keep", help="Stay up until Ctrl-C.")] = False,
) -> None:
    """Run the real service on an embedded broker and a private Redis, with generated posts.

    \b
    hometown demo --keep
    """
    from hometown.commands.demo_tour import take_tour

    take_tour(keep=keep)
