"""The one mapping from the dotted paths of records, nested or flat, to a table's fields."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import accumulate
from operator import is_not, itemgetter
from typing import Any

import polars as pl

from hometown.errors import InputError
from hometown.inputs.cells import structure
from hometown.inputs.faults import MALFORMED, Fault
from hometown.inputs.values import Column, cells, plain_values

_is_given = partial(is_not, None)

Found = tuple[str, Column]
"""A column, after its name in the input."""


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`User ID`, `userId`, `user_id` and `user.id` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=4096)
def _splits(path: str) -> list[tuple[str, str]]:
    """Each name under which a path may begin, the longest first, with the rest of the path."""
    steps = path.partition("=")[0].removeprefix(".").split(".")
    heads = accumulate(map(plain_name, steps))
    return [(head, ".".join(steps[i:])) for i, head in enumerate(heads, 1)][::-1]


def _heads(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(head for path in paths for head, _ in _splits(path))


class Records:
    """A table, or objects by row, as columns by path. Any part of a path may have been flattened.

    >>> Records({0: {"user": {"id": 7}}, 1: {"User ID": 8}}).at("user.id")
    [('User ID', {1: 8}), ('user.id', {0: 7})]
    """

    def __init__(self, source: pl.DataFrame | Column) -> None:
        self.keys: defaultdict[str, list[tuple[str, Any]]] = defaultdict(list)
        """By plain name: each key, with its series or the objects that have it."""
        self._columns: dict[str, list[Found]] = {}
        self._inner: dict[str, Records] = {}
        self._by_value: dict[str, list[tuple[str, dict[str, Column]]]] = {}
        if isinstance(source, pl.Series) and source.dtype == pl.Struct:
            source = source.struct.unnest()
        if isinstance(source, pl.DataFrame):
            for column in source:
                self.keys[plain_name(column.name)].append((column.name, column))
            return
        shapes: defaultdict[tuple[str, ...], dict[int, Any]] = defaultdict(dict)
        for row, value in cells(source).items():
            if type(value) is not dict and isinstance(value := structure(value), list):
                value = {str(index): item for index, item in enumerate(value)}
            if type(value) is dict:
                shapes[tuple(value)][row] = value
        for keys, objects in shapes.items():
            for key in keys:
                self.keys[plain_name(key)].append((key, objects))

    def at(self, path: str) -> list[Found]:
        """With `=value` after the path, only the rows that have that value, in any case."""
        path, _, wanted = path.partition("=")
        if wanted:
            if path not in self._by_value:
                self._by_value[path] = [(name, _by_value(each)) for name, each in self.at(path)]
            return [(name, rows.get(wanted, {})) for name, rows in self._by_value[path]]
        found = []
        for head, rest in _splits(path):
            for name, column in self.named(head) if head in self.keys else ():
                if not rest:
                    found.append((name, column))
                    continue
                if name not in self._inner:
                    self._inner[name] = Records(column)
                found += [(f"{name}.{key}", inner) for key, inner in self._inner[name].at(rest)]
        return [each for each in found if "." in each[0]] if path[0] == "." else found

    def named(self, head: str) -> list[Found]:
        if head not in self._columns:
            columns: dict[str, Any] = {}
            for key, source in self.keys[head]:
                if isinstance(source, pl.Series):
                    columns[key] = source
                else:
                    values = map(itemgetter(key), source.values())
                    columns.setdefault(key, {}).update(zip(source, values, strict=True))
            is_table = isinstance(source, pl.Series)
            self._columns[head] = [*columns.items()] if is_table else sorted(columns.items())
        return self._columns[head]

    def merged(self, paths: Iterable[str]) -> dict[int, Any]:
        values: dict[int, Any] = {}
        for _, column in (found for path in paths for found in self.at(path)):
            values = cells(column) | {row: v for row, v in values.items() if v is not None}
        return values


def _by_value(column: Column) -> dict[str, Column]:
    groups: defaultdict[str, Any] = defaultdict(dict)
    for row, value in cells(column).items():
        groups[str(value).lower()][row] = value
    return groups


@dataclass(frozen=True)
class Spelling:
    """One way to write a field: a row of `spellings.txt`, which explains the parts."""

    paths: Sequence[str]
    beside: Sequence[Sequence[str]] = ()
    marks: Sequence[str] = ()
    read: Callable[..., Any] | None = None
    constant: Any = None

    @cached_property
    def _heads(self) -> tuple[frozenset[str], frozenset[str]]:
        return _heads(self.paths), _heads(self.marks or self.paths)

    def may_apply(self, plain_names: Iterable[str]) -> bool:
        return not any(heads.isdisjoint(plain_names) for heads in self._heads)

    def find(self, records: Records, name: str, ignored: list[Fault]) -> Iterator[Found]:
        """What each path holds, in the rows that have no earlier one."""
        paths = self.paths if self.may_apply(records.keys.keys()) else ()
        found = [each for path in paths for each in records.at(path) if len(each[1])]
        marks = [column for path in self.marks for _, column in records.at(path)] if found else []
        is_for_all = not self.marks or any(isinstance(mark, pl.Series) for mark in marks)
        marked = set() if is_for_all else set().union(*marks)
        taken: set[int] = set()
        for source, column in found if is_for_all or marked else ():
            if not self.read and self.constant is None and name != "mentions":
                column = plain_values(column)
            is_whole = isinstance(column, pl.Series)
            if taken or not (is_for_all or marked.issuperset(cells(column))):
                values = cells(column)
                rows = (values.keys() if is_for_all else values.keys() & marked) - taken
                column = {row: values[row] for row in rows}
            if self.read or self.constant is not None:
                yield source, self._read(cells(column), records, name, ignored)
            else:
                yield source, column
            if is_whole:
                return
            taken.update(column if len(found) > 1 else ())

    def _read(
        self, values: dict[int, Any], records: Records, name: str, ignored: list[Fault]
    ) -> Column:
        if not self.read:
            return {row: self.constant for row, value in values.items() if value is not None}
        beside = [map(records.merged(paths).get, values) for paths in self.beside]
        results: dict[int, Any] = {}
        for row, given in zip(values, zip(values.values(), *beside, strict=True), strict=True):
            try:
                if not (value := given[0]) and value in (None, "", {}):
                    results[row] = None
                elif (result := self.read(*given)) is not None:
                    results[row] = result
            except MALFORMED:
                ignored.append((row, name, f"{name} {ascii(value)[:40]} is not understood"))
        return results


@dataclass(frozen=True, eq=False)
class Layout:
    """The fields of one kind of table, each with its spellings, the most trusted first."""

    fields: Mapping[str, Sequence[Spelling]]
    required: Sequence[str]
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Paths that the user has named. An empty one switches its field off."""

    @cached_property
    def paths(self) -> list[str]:
        rows = [row for rows in self.fields.values() for row in rows]
        return [
            path for row in rows for part in (row.paths, row.marks, *row.beside) for path in part
        ]

    @cached_property
    def names(self) -> frozenset[str]:
        """The plain names of all the columns that may matter."""
        return _heads(self.paths)

    def may_hold(self, field: str, names: Iterable[str]) -> bool:
        plain = set(map(plain_name, names))
        return any(row.may_apply(plain) for row in self.fields.get(field, ()))

    def missing(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.required if not self.may_hold(name, names)]

    def refusal(self, names: Sequence[str], where: str) -> InputError:
        lacking = ", ".join(self.chosen.get(n, n) for n in self.missing(names) or self.required)
        shown = ", ".join(repr(name[:40]) for name in names[:20])
        advice = " Name one with --column FIELD=COLUMN, by its number if there is no header."
        advice *= "text" in self.fields
        return InputError(f"{where}: no column for {lacking}. The columns are {shown}.{advice}")

    def map(
        self, records: Records, used: dict[str, dict[str, None]], ignored: list[Fault]
    ) -> dict[str, Column]:
        """Each field that is there. The names of the columns that gave it are added to `used`."""
        fields: dict[str, Column] = {}
        for name, rows in self.fields.items():
            for source, column in (f for row in rows for f in row.find(records, name, ignored)):
                held = fields.get(name, {})
                if isinstance(held, pl.Series) and (held is column or not held.has_nulls()):
                    continue
                if len(held):
                    held, column = cells(held), cells(column)
                    new = {
                        r: v
                        for r, v in column.items()
                        if held.get(r) in (None, "") and v is not None
                    }
                    fields[name], column = column | held | new, new
                else:
                    fields[name] = column
                is_empty = isinstance(column, dict) and not any(map(_is_given, column.values()))
                if not is_empty or (name in self.chosen and len(column)):
                    used.setdefault(name, {})[source] = None
        return {name: column for name, column in fields.items() if len(column)}
