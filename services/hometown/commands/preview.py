"""`hometown preview`: show posts as they are read."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hometown.commands import options
from hometown.commands.console import say_skipped


def preview(
    file: Annotated[
        Path, typer.Argument(help="A file or folder of posts, or - for standard input.")
    ],
    limit: Annotated[int, typer.Option(help="How many posts to show; 0 for all.", min=0)] = 10,
    column: options.Column = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
) -> None:
    """Print posts as they are read, and say which columns were used.

    \b
    hometown preview tweets.csv
    hometown preview archive.jsonl --column user_id=sender.id --limit 3
    """
    from hometown.inputs.messages import encode_posts
    from hometown.inputs.posts import ReadReport, read_posts

    report, left = ReadReport(), limit or sys.maxsize
    columns = options.pairs(column, "--column")
    for posts in read_posts(
        file, columns=columns, encoding=encoding, time_format=time_format, report=report
    ):
        sys.stdout.buffer.writelines(line + b"\n" for line in encode_posts(posts[:left], "json"))
        sys.stdout.flush()
        if (left := left - len(posts)) <= 0:
            report.usage.refuse_unmatched(columns)
            break
    say_skipped(report)
