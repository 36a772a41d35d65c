"""Posts that come one record at a time: JSON values, and Avro records of any shape."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core.notices import AccountNotice
from hometown.inputs.columns import POSTS, Layout
from hometown.inputs.decoded import Decoded, check_posts
from hometown.inputs.faults import UnreadableError
from hometown.inputs.platforms import read_platform
from hometown.inputs.post import OTHER_NOTICE, Items, Post, with_parsed_times
from hometown.inputs.values import column_of, lists_of

_MOST_EXTRA_KEYS = 64
_PYTHON_NAN = re.compile(rb'(?<!\\)": ?NaN')


class RecordReader:
    """Reads flat posts and platforms' payloads.

    A value that is a list or a page may hold many posts in a file, but only one in a message.
    """

    def __init__(self, layout: Layout = POSTS, *, one_post_each: bool = False) -> None:
        self._layout = layout
        self._one_post_each = one_post_each
        self._extra_keys: set[str] = set()
        self._decode_flat = _flat_decoder(layout, ())

    def read_json(self, values: Iterable[bytes], positions: Array) -> Decoded:
        posts: list[Post] = []
        others: list[bytes] = []
        other_rows = []
        for value in values:
            try:
                posts.append(self._decode_flat(value))
            except (ValueError, RecursionError):
                other_rows.append(len(posts) + len(others))
                others.append(value)
        flat = _check(posts, np.delete(positions, other_rows))
        if not others:
            return flat
        return Decoded.merge([flat, self.read_records(others, positions[other_rows], parse_json)])

    def read_records(
        self, values: Iterable[Any], positions: Array, parse: Callable[[Any], Any]
    ) -> Decoded:
        """Read what `parse` makes of each value. It may raise `UnreadableError`."""
        rest = Decoded()
        posts, post_positions = [], []
        for value, position in zip(values, positions.tolist(), strict=True):
            try:
                items = self._items(parse(value))
            except UnreadableError as fault:
                rest.dead.append(fault.at(position))
                continue
            for item in items:
                if isinstance(item, Post):
                    posts.append(item)
                    post_positions.append(position)
                elif isinstance(item, AccountNotice):
                    rest.notices.append(item)
                else:
                    rest.skipped[item.reason] += 1
                    rest.notices += [item.account] if item.account else []
        rest.notices = with_parsed_times(rest.notices)
        return Decoded.merge([rest, _check(posts, np.array(post_positions, np.int64))])

    def _items(self, value: Any) -> Items:
        try:
            records = value if isinstance(value, list) else [value]
            items = [item for record in records for item in self._interpret(record)]
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise UnreadableError("bad_field", error) from error
        if self._one_post_each and sum(not isinstance(i, AccountNotice) for i in items) > 1:
            raise UnreadableError("many_posts", "a message holds one post; publish splits pages")
        return items or [OTHER_NOTICE]

    def _interpret(self, record: Any) -> Items:
        if isinstance(record, dict) and self._layout.chosen:
            record = record | _nested_values(record, self._layout.chosen.values())
        elif isinstance(record, dict) and not record.keys() >= POSTS.required.keys():
            items = read_platform(record)
            if items is not None:
                return items
        fields = {name: record[key] for name, key in keys_of(record, self._layout).items()}
        self._tolerate(_extra_keys(self._layout, tuple(record)))
        return [msgspec.convert(msgspec.to_builtins(fields, builtin_types=[bytes]), Post)]

    def _tolerate(self, keys: frozenset[str]) -> None:
        """Let the quick decoder pass over keys that have turned out to mean nothing to us."""
        if not keys <= self._extra_keys and len(keys | self._extra_keys) <= _MOST_EXTRA_KEYS:
            self._extra_keys |= keys
            self._decode_flat = _flat_decoder(self._layout, self._extra_keys)


def parse_json(value: bytes) -> Any:
    try:
        if b"NaN" in value:
            value = _PYTHON_NAN.sub(b'":null', value)
        return msgspec.json.decode(value.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError) as error:
        try:
            value.decode()
        except UnicodeDecodeError:
            raise UnreadableError("invalid_utf8", "the text is not UTF-8") from error
        raise UnreadableError("bad_json", error) from error


def _flat_decoder(layout: Layout, extra_keys: Iterable[str]) -> Callable[[bytes], Any]:
    """A decoder that takes only the keys whose meaning is settled, and refuses the rest."""
    extras = {f"extra_{number}": key for number, key in enumerate(extra_keys)}
    # A key that the user gives to one field is no longer the key of the field of that name.
    displaced = {key: f"unused {key}" for key in layout.chosen.values()}
    fields = [
        (field.name, field.type) if field.required else (field.name, field.type, None)
        for field in msgspec.structs.fields(Post)
    ]
    flat_post = msgspec.defstruct(
        "FlatPost",
        [*fields, *((name, Any, None) for name in extras)],
        rename={**displaced, **layout.chosen, **extras},
        forbid_unknown_fields=True,
        gc=False,
    )
    return msgspec.json.Decoder(flat_post).decode


def keys_of(record: Any, layout: Layout) -> dict[str, str]:
    """The key under which a record holds each field."""
    if not isinstance(record, dict):
        raise UnreadableError("not_a_record", "the value is not an object with named fields")
    keys = _find_keys(layout, tuple(record))
    if missing := [name for name in layout.required if name not in keys]:
        raise UnreadableError("missing_field", f"there is no {', '.join(missing)}")
    return keys


@lru_cache(maxsize=64)
def _find_keys(layout: Layout, keys: tuple[str, ...]) -> dict[str, str]:
    return {name: keys[position] for name, position in layout.find(keys).items()}


@lru_cache(maxsize=64)
def _extra_keys(layout: Layout, keys: tuple[str, ...]) -> frozenset[str]:
    """The keys that could be no field's."""
    extra = [k for k in keys[:_MOST_EXTRA_KEYS] if k.isidentifier() and not layout.find([k])]
    return frozenset(extra) - set(Post.__struct_fields__)


def _nested_values(record: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """The values at paths such as `author.id`."""
    found = {}
    for path in paths:
        if "." in path and path not in record:
            value: Any = record
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            found[path] = value
    return found


def _check(posts: Sequence[Post], positions: Array) -> Decoded:
    if not posts:
        return Decoded()
    fields = {
        "user_id": column_of([post.user_id for post in posts]),
        "timestamp": column_of([post.timestamp for post in posts]),
        "text": column_of([post.text for post in posts]),
        "id": column_of([post.id for post in posts]),
        "latitude": column_of([post.latitude for post in posts], float),
        "longitude": column_of([post.longitude for post in posts], float),
        "profile_location": column_of([post.profile_location for post in posts]),
        "is_repost": column_of([post.is_repost for post in posts], bool),
        "profile_bio": column_of([post.profile_bio for post in posts]),
        "lang": column_of([post.lang for post in posts]),
        "username": column_of([post.username for post in posts]),
        "is_bot": column_of([post.is_bot for post in posts], bool),
    }
    mentions = [post.mentions for post in posts]
    if mentions.count(None) < len(mentions):
        lengths = np.array([-1 if names is None else len(names) for names in mentions])
        names = column_of(list(chain.from_iterable(filter(None, mentions))))
        fields["mentions"] = lists_of(names, lengths)
    return check_posts(pl.DataFrame(fields), positions)
