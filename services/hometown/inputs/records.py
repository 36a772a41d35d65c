"""From records and tables to posts: plain ones by a short cut, and all else by the mapping."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.inputs.decoded import Decoded, check_posts
from hometown.inputs.faults import MALFORMED, Fault, RowFaults, UnreadableError
from hometown.inputs.json_files import parse_json
from hometown.inputs.mapping import Layout, Records
from hometown.inputs.report import LOOKS_USEFUL, Usage
from hometown.inputs.spellings import POSTS, decode_tweet
from hometown.inputs.values import Column, cells, column_of, mention_lists
from hometown.inputs.wrappers import unwrap

Fields = tuple[dict[str, pl.Series], RowFaults]

_MOST_PLAIN_KEYS = 80
_FIRST_LOOK = 20
_RECORDS_AT_ONCE = 1000
"""Few enough that whole payloads are mapped and freed while they are in the processor's cache."""
_USUAL_TYPES = {"latitude": float, "longitude": float, "is_repost": bool, "is_bot": bool}
_API_NAMES = {"user_id": "author_id", "timestamp": "created_at"}


class Post(msgspec.Struct, gc=False, omit_defaults=True):
    """A post under our own field names, before its values are checked."""

    user_id: str | int | float
    timestamp: str | int | float
    text: str | None
    id: str | int | float | None = None
    latitude: float | str | None = None
    longitude: float | str | None = None
    profile_location: str | None = None
    is_repost: bool | int | str | None = None
    mentions: list[str | int] | None = None
    profile_bio: str | None = None
    lang: str | None = None
    username: str | None = None
    is_bot: bool | None = None


_POST_TYPES = {field.name: field.type for field in msgspec.structs.fields(Post)}


def _plain_type(keys: set[str]) -> Any:
    """A post with only these keys, each either ours or of no meaning. Any other is refused."""
    others = {f"other_{n}": key for n, key in enumerate(keys - _POST_TYPES.keys())}
    fields: list[Any] = [(name, _POST_TYPES[name]) for name in POSTS.required]
    optional = (keys & _POST_TYPES.keys()).difference(POSTS.required)
    fields += [(name, _POST_TYPES.get(name, Any), None) for name in (*optional, *others)]
    return msgspec.defstruct("Post", fields, rename=others, forbid_unknown_fields=True, gc=False)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Payloads have no cycles, and looking for them took a quarter of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class RecordReader:
    """A wrapper may hold many posts in a file, but only `one_each` in a message."""

    def __init__(
        self, layout: Layout, usage: Usage, time_format: str | None = None, one_each: bool = False
    ) -> None:
        self.layout, self.usage, self.time_format = layout, usage, time_format
        self._one_each = one_each
        self._plain_keys: set[str] = set()
        self._plain = _plain_type(self._plain_keys)

    @_collector_paused()
    def read(self, values: Sequence[Any], positions: Array, time_unit: Any = None) -> Decoded:
        """The values are JSON, or else all are Avro records with `timestamp` in `time_unit`."""
        if values and not self._plain_keys:  # To learn them.
            self.map_records(values[:_FIRST_LOOK], positions[:_FIRST_LOOK])
        as_plain: Any = partial(msgspec.convert, type=self._plain)
        if values and isinstance(values[0], bytes):
            as_plain = msgspec.json.Decoder(self._plain).decode
        posts: list[Post] = []
        others: list[int] = []
        for value in () if self.layout.chosen else values:
            try:
                posts.append(as_plain(value))
            except (ValueError, RecursionError):
                others.append(len(posts) + len(others))
        parts = [self._plain_fields(posts, np.delete(positions, others))] if posts else []
        if rest := others if posts else range(len(values)):
            parts.append(self.map_records([values[row] for row in rest], positions[rest]))
        for fields, _ in parts if time_unit else ():
            numbers = fields["timestamp"].cast(pl.Int64, strict=False)
            fields["timestamp"] = numbers.cast(pl.Datetime(time_unit))
        return Decoded.merge([check_posts(*part, self.time_format) for part in parts])

    def map_table(self, table: pl.DataFrame, positions: Array) -> Fields:
        ignored: list[Fault] = []
        return self._fields(self._map(Records(table), ignored), positions, [], ignored)

    def map_records(self, values: Sequence[Any], positions: Array) -> Fields:
        columns: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        kept: list[int] = []
        dead: list[Fault] = []
        ignored: list[Fault] = []
        waiting: dict[int, Any] = {}
        for count, (value, position) in enumerate(zip(values, positions.tolist(), strict=True), 1):
            try:
                records = unwrap(self._parse(value) if type(value) is bytes else value, self.layout)
                if len(records) > 1 and self._one_each:
                    raise UnreadableError("many_posts", "publish splits a page into its posts")
            except UnreadableError as fault:
                records = []
                dead.append(fault.at(position))
            for record in records:
                if type(record) is dict:
                    waiting[len(kept)] = record
                    kept.append(position)
                else:
                    dead.append((position, "not_a_record", "the value has no named fields"))
            if len(waiting) >= _RECORDS_AT_ONCE or count == len(values):
                for name, column in self._map(Records(waiting), ignored).items():
                    columns[name].update(cells(column))
                waiting = {}
        return self._fields(dict(columns), np.array(kept, np.int64), dead, ignored)

    def _parse(self, value: bytes) -> Any:
        if value.startswith(b'{"created_at":') and self.layout is POSTS:
            with suppress(*MALFORMED):
                if "id_str" in (tweet := decode_tweet(value)).get("user", ()):
                    return tweet
        return parse_json(value)

    def _plain_fields(self, posts: list[Post], positions: Array) -> Fields:
        fields = {}
        for name in _POST_TYPES.keys() & posts[0].__struct_fields__:
            values = list(map(attrgetter(name), posts))
            if name == "text" or values[0] is not None or values.count(None) < len(values):
                fields[name] = _series(name, values)
                self.usage.used.setdefault(name, {})[name] = None
        return fields, RowFaults(positions)

    def _map(self, records: Records, ignored: list[Fault]) -> dict[str, Column]:
        keys = set(self._plain_keys)
        for head, [(key, _), *_] in records.keys.items():
            if key in _POST_TYPES:
                keys.add(key)
            elif LOOKS_USEFUL.search(key) and key not in self.usage.candidates:
                if any(cells(records.named(head)[0][1]).values()):
                    self.usage.note_candidate(key)
            elif head not in POSTS.names and key.isidentifier() and len(keys) < _MOST_PLAIN_KEYS:
                keys.add(key)
        if keys != self._plain_keys:
            self._plain_keys, self._plain = keys, _plain_type(keys)
        return self.layout.map(records, self.usage.used, ignored)

    def _fields(
        self, columns: dict[str, Column], positions: Array, dead: list[Fault], ignored: list[Fault]
    ) -> Fields:
        """The mapped columns as series, with the rows that are no posts set aside."""
        rows, faults, chosen = range(len(positions)), RowFaults(positions), self.layout.chosen
        faults.found += dead
        faults.ignored += [(int(positions[row]), name, why) for row, name, why in ignored]
        points = {row: p for row, p in cells(columns.pop("position", {})).items() if p}
        for axis, name in enumerate(("latitude", "longitude")):
            if points and name not in chosen:
                stated = {r: v for r, v in cells(columns.get(name, {})).items() if v is not None}
                columns[name] = {row: point[axis] for row, point in points.items()} | stated
        if weak := cells(columns.pop("kind_if_no_text", {})):
            texts, users = cells(columns.get("text", {})), cells(columns.get("user_id", {}))
            weak = {r: kind for r, kind in weak.items() if not (r in texts and users.get(r))}
            columns["kind"] = weak | cells(columns.get("kind", {}))
        columns = {name: columns.get(name, {}) for name in (*self.layout.required, *columns)}
        fields = {name: _series(name, column, rows) for name, column in columns.items()}
        for kind in set(fields["kind"].unique()) - {None, "post"} if "kind" in fields else ():
            faults.skip(fields["kind"] == kind, kind)
        short = [name for name in self.layout.required if len(columns[name]) < len(rows)]
        for row in np.flatnonzero(faults.sound).tolist() if short else ():
            if lacking := [chosen.get(name, name) for name in short if row not in columns[name]]:
                others = ", ".join(filter(None, map(_API_NAMES.get, lacking)))
                detail = f"there is no {', '.join(lacking)}" + f" (nor {others})" * bool(others)
                faults.found.append((int(positions[row]), "missing_field", detail))
                faults.sound[row] = False
        return fields, faults


def _series(name: str, column: Column | list[Any], rows: range = range(0)) -> pl.Series:
    if isinstance(column, pl.Series):
        if name != "mentions" or column.dtype == pl.List(pl.String):
            return column.alias(name)
        column = column.to_list()
    values = column if isinstance(column, list) else list(map(column.get, rows))
    if name == "mentions":
        return mention_lists(values)
    return column_of(values, _USUAL_TYPES.get(name, str)).alias(name)
