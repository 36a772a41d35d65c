"""The layouts of posts, labels, edges and lists of users, from the table in `spellings.txt`."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any, TypedDict

import msgspec

from hometown.core.notices import Restriction
from hometown.errors import SettingsError
from hometown.inputs import places, platforms
from hometown.inputs.mapping import Layout, Spelling, plain_name


def _expanded(text: str) -> list[str]:
    paths = []
    for word in text.split():
        if braces := re.search(r"\{(.*?)\}", word):
            choices = (word.replace(braces[0], choice, 1) for choice in braces[1].split(","))
            paths += _expanded(" ".join(choices))
        else:
            paths.append(word)
    return paths


def _spelling(row: str) -> Spelling:
    row, _, reading = row.partition(" -> ")
    row, _, marks = row.partition(" if ")
    paths, *beside = map(_expanded, row.split("+"))
    read = getattr(platforms, reading, None) or getattr(places, reading, None)
    constant = json.loads(reading) if reading and not read else None
    return Spelling(paths, beside, _expanded(marks), read, constant)


def _read_table() -> dict[str, dict[str, list[Spelling]]]:
    tables: defaultdict[str, dict[str, list[Spelling]]] = defaultdict(dict)
    names: dict[str, str] = {}
    rows: list[Spelling] | None = None
    for line in (files(__package__) / "spellings.txt").read_text("utf-8").splitlines():
        if rows is None and line.startswith("$"):
            name, line = line.split(maxsplit=1)
            names[name] = re.sub(r"\$\w+", lambda used: names[used[0]], line)
        elif line.startswith("["):
            table, name = line.strip("[]").split()
            rows = tables[table][name] = []
        elif rows is not None and line and not line.startswith("#"):
            rows.append(_spelling(re.sub(r"\$\w+", lambda used: names[used[0]], line)))
    for kind in Restriction:  # As `encode_notice` writes them.
        own = f"account_notice.is_on if account_notice.restriction={kind}"
        tables["signal"][kind].append(_spelling(own))
    return tables


_TABLES = _read_table()
POSTS = Layout(_TABLES["post"] | _TABLES["signal"], ("user_id", "timestamp", "text"))
LABELS, EDGES, USERS = (Layout(_TABLES[n], list(_TABLES[n])) for n in ("label", "edge", "user"))


def _outline(paths: list[list[str]]) -> Any:
    """The type of JSON values that keeps only what lies on these paths."""
    inner = {
        name: [path[1:] for path in paths if path[:1] == [name]] for name, *_ in filter(None, paths)
    }
    keys: Any = {name: _outline(rest) for name, rest in inner.items()}
    named: Any = TypedDict
    return named("Outline", keys, total=False) | list | str | int | float | None if keys else Any


_TWEET_KEYS = "created_at id_str full_text user geo coordinates place entities extended_tweet"
_TWEET_KEYS += f" retweeted_status lat lon lng {' '.join(_TABLES['post'])}"
_STEPS = [path.partition("=")[0].lstrip(".").split(".") for path in POSTS.paths]
decode_tweet = msgspec.json.Decoder(
    _outline([s for s in _STEPS if s[0] in _TWEET_KEYS.split()])
).decode
"""Most of a tweet is of no use, and Twitter spells its keys as the table does, so the rest can be
passed over unparsed."""


def post_layout(columns: Mapping[str, str] | None) -> Layout:
    """`POSTS` with the paths that the user has named. Such a path is no longer another field's."""
    if not columns:
        return POSTS
    fields, reserved = dict(POSTS.fields), set(map(plain_name, columns.values()))
    for name in columns.keys() - _TABLES["post"].keys():
        raise SettingsError(f"{name!r} is not a field. They are {', '.join(_TABLES['post'])}.")
    for name in _TABLES["post"]:
        if (path := columns.get(name)) == "" and name in POSTS.required:
            raise SettingsError(f"{name} is required, so it cannot be switched off.")
        # A known path is read as ever, so that `text=content` is still turned from HTML.
        wanted = reserved.isdisjoint if path is None else {plain_name(path)}.issuperset
        fields[name] = [
            replace(row, paths=[each for each in row.paths if wanted({plain_name(each)})])
            for row in fields[name]
        ] + [Spelling([path or ""], read=places.any_point if name == "position" else None)] * bool(
            path
        )
    # Where authors go by name, the ids that a platform lists would be nobody's.
    usernames = map(plain_name, POSTS.fields["username"][0].paths)
    if plain_name(columns.get("user_id", "")) in usernames and "mentions" not in columns:
        fields["mentions"] = [Spelling(["mentions"], read=platforms.names)]
    return Layout(fields, POSTS.required, dict(columns))
