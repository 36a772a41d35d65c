"""A compiled reader for flat Avro records, several times as fast as a general one.

It checks every length against the end of its own message, so a bad one cannot touch another.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array, bounds_of
from hometown.inputs.columns import POSTS
from hometown.inputs.values import lists_of, only
from hometown.kernels import inner_kernel, kernel

_NULL, _BOOLEAN, _LONG, _FLOAT, _DOUBLE, _STRING, _STRINGS, _NO_BRANCH = range(8)
_KINDS = {
    "null": _NULL,
    "boolean": _BOOLEAN,
    "int": _LONG,
    "long": _LONG,
    "float": _FLOAT,
    "double": _DOUBLE,
    "string": _STRING,
}
_TIME_UNITS: dict[str, Any] = {"timestamp-millis": "ms", "timestamp-micros": "us"}
_USUAL_KINDS = {
    "user_id": (_STRING, _LONG),
    "timestamp": (_STRING, _LONG),
    "text": (_STRING,),
    "id": (_STRING, _LONG),
    "latitude": (_DOUBLE, _FLOAT),
    "longitude": (_DOUBLE, _FLOAT),
    "profile_location": (_STRING,),
    "is_repost": (_BOOLEAN,),
    "mentions": (_STRINGS,),
    "profile_bio": (_STRING,),
    "lang": (_STRING,),
    "username": (_STRING,),
    "is_bot": (_BOOLEAN,),
}


@dataclass(frozen=True)
class FlatSchema:
    """A record of posts whose fields are primitives or lists of strings, each perhaps nullable."""

    branches: Array
    """For each field, the kinds of its two branches; the second is `_NO_BRANCH` if no union."""
    wanted: dict[str, int]
    """The position of each of our fields."""
    time_unit: Any

    @staticmethod
    def of(schema: Any) -> "FlatSchema | None":
        """The plan for reading a parsed schema, or None if it needs a general reader."""
        fields = schema.get("fields", []) if isinstance(schema, dict) else []
        names = [field["name"] for field in fields]
        if POSTS.missing(names):
            return None
        wanted = POSTS.find(names)
        branches, time_unit = [], None
        for position, field in enumerate(fields):
            types = field["type"] if isinstance(field["type"], list) else [field["type"]]
            if isinstance(field["type"], list) and (len(types) != 2 or types.count("null") != 1):
                return None
            kinds = [_kind_of(branch) for branch in types]
            if _NO_BRANCH in kinds:
                return None
            branches.append([*kinds, _NO_BRANCH][:2])
            logical = [
                t["logicalType"] for t in types if isinstance(t, dict) and "logicalType" in t
            ]
            if logical and position == wanted["timestamp"] and logical[0] in _TIME_UNITS:
                time_unit = _TIME_UNITS[logical[0]]
            elif logical and position in wanted.values():
                return None
        plan = FlatSchema(np.array(branches, np.int64), wanted, time_unit)
        usual = all(plan._kind(at) in _USUAL_KINDS[name] for name, at in wanted.items())
        return plan if usual else None

    def read(self, data: Array, starts: Array, stops: Array) -> tuple[pl.DataFrame, Array]:
        """The fields of the sound records among `data[start:stop]`, and a mask of those."""
        cells, items, sound = _read_records(data, starts, stops, self.branches)
        cells = cells if sound.all() else cells[:, :, sound]
        blob = pl.Series([data.tobytes()])
        columns = {
            name: _column(self._kind(position), cells[position], blob, items)
            for name, position in self.wanted.items()
            if name in POSTS.required or (cells[position, 1] >= 0).any()
        }
        if self.time_unit:
            columns["timestamp"] = columns["timestamp"].cast(pl.Datetime(self.time_unit))
        return pl.DataFrame(columns), sound

    def _kind(self, position: int) -> int:
        first, second = self.branches[position].tolist()
        return int(second if first == _NULL else first)


def _kind_of(schema: Any) -> int:
    if isinstance(schema, str):
        return _KINDS.get(schema, _NO_BRANCH)
    if schema["type"] == "array" and schema["items"] == "string":
        return _STRINGS
    return _kind_of(schema["type"])


def _column(kind: int, cells: Array, blob: pl.Series, items: Array) -> pl.Series:
    value, size = cells
    if kind == _STRINGS:
        bounds = bounds_of(size.clip(0))
        rows = np.arange(bounds[-1]) + np.repeat(value - bounds[:-1], size.clip(0))
        return lists_of(_strings(blob, *items[rows].T), size)
    if kind == _STRING:
        column = _strings(blob, value, size.clip(0))
    elif kind == _DOUBLE:
        column = pl.Series(np.ascontiguousarray(value).view(np.float64))
    elif kind == _FLOAT:
        column = pl.Series(value.astype(np.uint32).view(np.float32)).cast(pl.Float64)
    else:
        column = pl.Series(value != 0 if kind == _BOOLEAN else value)
    return only(column, pl.Series(size >= 0))


def _strings(blob: pl.Series, starts: Array, sizes: Array) -> pl.Series:
    if not len(starts):
        return pl.Series(dtype=pl.String)
    pieces = pl.lit(blob).bin.slice(pl.Series(starts), pl.Series(sizes))
    return pl.select(pieces.cast(pl.String)).to_series()


@inner_kernel
def _read_long(data: Array, at: int, stop: int) -> tuple[int, int]:
    """A zigzag varint and the position after it, which is past `stop` if it is cut off."""
    bits = np.uint64(0)
    for i in range(min(stop - at, 10)):
        bits |= np.uint64(data[at + i] & 0x7F) << np.uint64(7 * i)
        if data[at + i] < 0x80:
            return int(np.int64(bits >> np.uint64(1)) ^ -np.int64(bits & np.uint64(1))), at + i + 1
    return 0, stop + 1


@inner_kernel
def _read_string(data: Array, at: int, stop: int) -> tuple[int, int]:
    """The size of a string and the position after it, which is past `stop` unless it is UTF-8."""
    size, at = _read_long(data, at, stop)
    if not 0 <= size <= stop - at:
        return 0, stop + 1
    text = data[at : at + size]
    high_bits = 0
    for byte in text:
        high_bits |= byte
    i = 0 if high_bits >= 0x80 else size
    while i < size:
        lead = text[i]
        i += 1
        if lead < 0x80:
            continue
        more = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
        if not 0xC2 <= lead <= 0xF4 or i + more > size:
            return 0, stop + 1
        # These narrower ranges rule out overlong forms, surrogates and points past U+10FFFF.
        low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        for _ in range(more):
            if not low <= text[i] <= high:
                return 0, stop + 1
            i, low, high = i + 1, 0x80, 0xBF
    return size, at + size


@kernel
def _read_records(
    data: Array, starts: Array, stops: Array, branches: Array
) -> tuple[Array, Array, Array]:
    """Cells of (value, size) by field and record; the (start, size) of list items; soundness.

    A string's value is its start, a list's its first item, a float's its bits. A null's size is -1.
    """
    cells = np.empty((len(branches), 2, len(starts)), np.int64)
    items = np.empty((len(data), 2), np.int32)
    sound = np.empty(len(starts), np.bool_)
    item_count = 0
    for record in range(len(starts)):
        at, stop = starts[record], stops[record]
        for field in range(len(branches)):
            kind, value, size = branches[field, 0], 0, 0
            if branches[field, 1] != _NO_BRANCH:
                branch, at = _read_long(data, at, stop)
                kind = branches[field, branch] if 0 <= branch <= 1 else _NO_BRANCH
            if kind == _NULL:
                size = -1
            elif kind == _LONG:
                value, at = _read_long(data, at, stop)
            elif kind == _STRING:
                size, at = _read_string(data, at, stop)
                value = at - size
            elif kind == _STRINGS:
                value = item_count
                block, at = _read_long(data, at, stop)
                while block != 0 and at <= stop:
                    if block < 0:  # The block's size in bytes follows.
                        block, at = -block, _read_long(data, at, stop)[1]
                    length, at = _read_string(data, at, stop)
                    if at <= stop:
                        items[item_count, 0], items[item_count, 1] = at - length, length
                        item_count, block = item_count + 1, block - 1
                    if block == 0:
                        block, at = _read_long(data, at, stop)
                size = item_count - value
            elif kind == _NO_BRANCH:
                at = stop + 1
            else:
                width = 1 if kind == _BOOLEAN else 4 if kind == _FLOAT else 8
                for i in range(min(width, stop - at)):
                    value |= int(np.int64(data[at + i])) << 8 * i
                at += width
            cells[field, 0, record], cells[field, 1, record] = value, size
        sound[record] = at == stop
    return cells, items[:item_count], sound
