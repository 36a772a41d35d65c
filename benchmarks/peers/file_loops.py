"""What one would run over a file of JSON lines instead of `hometown infer`.

    python file_loops.py regex|carmen FILE COPY COPIES

Each copy takes the lines that begin in its share of the file's bytes.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path


def regex(lines: Iterable[bytes]) -> None:
    """The least that reading the words can cost. It locates nobody."""
    find_words = re.compile(r"\w+").findall
    for line in lines:
        find_words(json.loads(line)["text"])


def carmen(lines: Iterable[bytes]) -> None:
    """As a library, which spares it the writing out of every tweet that its command does."""
    import carmen

    resolver = carmen.get_resolver()
    resolver.load_locations()
    places = {}
    for tweet in map(json.loads, lines):
        if found := resolver.resolve_tweet(tweet):
            places[tweet["user"]["id_str"]] = found[1]
    for user_id, place in places.items():
        print(user_id, place.latitude, place.longitude)


def share_of(path: Path, copy: int, copies: int) -> Iterator[bytes]:
    start, end = (path.stat().st_size * each // copies for each in (copy, copy + 1))
    with path.open("rb") as file:
        if start:
            file.seek(start - 1)
            start += len(file.readline()) - 1
        for line in file:
            if start >= end:
                return
            start += len(line)
            yield line


if __name__ == "__main__":
    name, path, copy, copies = sys.argv[1:]
    {"regex": regex, "carmen": carmen}[name](share_of(Path(path), int(copy), int(copies)))
