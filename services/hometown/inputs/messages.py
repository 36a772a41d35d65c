"""The values of Kafka messages: JSON, or Avro in any of its framings."""

import io
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import fastavro
import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core import limits
from hometown.core.notices import AccountNotice
from hometown.inputs.avro import (
    FIRST_RELEASE_FIELDS,
    SINGLE_OBJECT_MARKER,
    WriterSchema,
    post_schema,
    single_object_prefix,
)
from hometown.inputs.decoded import Decoded
from hometown.inputs.faults import Fault, UnreadableError
from hometown.inputs.records import Post, RecordReader
from hometown.inputs.report import Usage
from hometown.inputs.spellings import POSTS, post_layout

__all__ = ["Decoded", "MessageDecoder", "encode_notice", "encode_posts"]

SchemaId = int | uuid.UUID
MessageHeaders = Sequence[tuple[str, bytes | str | None]] | None

_SCHEMA_ID_HEADER = "__value_schema_id"
_ID_PREFIX_BYTES, _GUID_PREFIX_BYTES = 5, 17
_ENOUGH_TO_JUDGE = 100
_JSON_STARTS = b"{[ \t\r\n\xef"


class MessageDecoder:
    """Turns batches of values into posts. No value can affect how another is read.

    `fetch_schema` gives the registry's schema for an id, after any that it refers to, or None.
    What it raises comes through `decode`, so that the caller can try the batch again.
    """

    def __init__(
        self,
        fetch_schema: Callable[[SchemaId], Sequence[str] | None] | None = None,
        *,
        bare_avro: bool = False,
        columns: Mapping[str, str] | None = None,
        usage: Usage | None = None,
    ) -> None:
        self._fetch_schema = fetch_schema
        self._bare_avro = bare_avro
        self._schemas = {
            single_object_prefix(n): post_schema(n) for n in (None, FIRST_RELEASE_FIELDS)
        }
        self._records = RecordReader(post_layout(columns), usage or Usage(), one_each=True)
        self._own = RecordReader(POSTS, Usage())
        self._lacking_count = 0

    def decode(
        self,
        values: Sequence[bytes | None],
        headers: Callable[[int], MessageHeaders] = lambda _: None,
    ) -> Decoded:
        """`headers` gives the headers of the message at an index."""
        refused = Decoded()
        json_indices: list[int] = []
        # By the marker that names the schema, and the size of the prefix before the record.
        avro_indices: defaultdict[tuple[bytes, int], list[int]] = defaultdict(list)
        ours = single_object_prefix()
        our_indices = avro_indices[ours, len(ours)]
        for index, value in enumerate(values):
            if value is None:
                refused.skipped["tombstone"] += 1
            elif len(value) > limits.MESSAGE_BYTES:
                refused.dead.append((index, "too_large", f"over {limits.MESSAGE_BYTES} bytes"))
            elif value[:2] == b'{"':
                json_indices.append(index)
            elif value[:10] == ours:
                our_indices.append(index)
            elif not value:
                refused.dead.append((index, "empty", "the value is empty"))
            elif framing := self._avro_framing(value, headers(index)):
                avro_indices[framing].append(index)
            elif value[0] in _JSON_STARTS:
                json_indices.append(index)
            else:
                refused.dead.append((index, "unknown_format", "neither JSON nor framed Avro"))

        parts = [refused, self._records.read(*_pick(values, json_indices))]
        for framing, indices in avro_indices.items():
            try:
                parts.append(self._read_avro(*_pick(values, indices), *framing))
            except UnreadableError as fault:
                refused.dead += map(fault.at, indices)
        decoded = Decoded.merge(parts)
        self._refuse_unmatched(decoded.dead)
        return decoded

    def _avro_framing(self, value: bytes, headers: MessageHeaders) -> tuple[bytes, int] | None:
        for name, marker in headers or ():
            if name == _SCHEMA_ID_HEADER and isinstance(marker, bytes):
                return marker, 0
        if value[0] == 0:
            return value[:_ID_PREFIX_BYTES], _ID_PREFIX_BYTES
        if value[0] == 1:
            return value[:_GUID_PREFIX_BYTES], _GUID_PREFIX_BYTES
        if value.startswith(SINGLE_OBJECT_MARKER):
            return value[: len(single_object_prefix())], len(single_object_prefix())
        # A bare record begins with the length of an id, and no length is written as a brace.
        if self._bare_avro and not value.startswith(b"{"):
            try:
                post_schema(FIRST_RELEASE_FIELDS).read(value)
            except UnreadableError:
                return single_object_prefix(), 0
            return single_object_prefix(FIRST_RELEASE_FIELDS), 0
        return None

    def _schema(self, marker: bytes) -> WriterSchema:
        if marker not in self._schemas:
            schema_id = _schema_id(marker)
            if not self._fetch_schema:
                raise UnreadableError("unknown_schema", f"schema {schema_id} needs a registry")
            if (texts := self._fetch_schema(schema_id)) is None:
                raise UnreadableError("unknown_schema", f"the registry has no schema {schema_id}")
            self._schemas[marker] = WriterSchema.parse(*texts)
        return self._schemas[marker]

    def _read_avro(
        self, values: list[bytes], positions: Array, marker: bytes, start: int
    ) -> Decoded:
        schema, records, dead = self._schema(marker), {}, []
        for value, position in zip(values, positions.tolist(), strict=True):
            try:
                records[position] = schema.read(value[start:])
            except UnreadableError as fault:
                dead.append(fault.at(position))
        reader = self._own if marker.startswith(SINGLE_OBJECT_MARKER) else self._records
        time_unit = None if "timestamp" in reader.layout.chosen else schema.time_unit
        decoded = reader.read([*records.values()], np.array([*records], np.int64), time_unit)
        decoded.dead += dead
        return decoded

    def _refuse_unmatched(self, dead: list[Fault]) -> None:
        """A mistyped path would otherwise send the whole topic to the dead letters."""
        layout = self._records.layout
        self._lacking_count += sum(reason == "missing_field" for _, reason, _ in dead)
        if self._lacking_count >= _ENOUGH_TO_JUDGE:
            required = {n: path for n, path in layout.chosen.items() if n in layout.required}
            self._records.usage.refuse_unmatched(required)


def encode_posts(frame: pl.DataFrame, format: Literal["json", "avro"]) -> list[bytes]:
    """One message value for each post of a `POST_SCHEMA` table. Avro is single-object encoded."""
    time = pl.col("time_ms")
    if format == "json":
        time = time.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
    table = frame.with_columns(timestamp=time).select(Post.__struct_fields__)
    if format == "json":
        table = table.with_columns(is_repost=pl.when("is_repost").then(True))
        posts = map(Post, *(column.to_list() for column in table))
        return list(map(msgspec.json.encode, posts))
    values = []
    for record in table.iter_rows(named=True):
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, post_schema().parsed, record)
        values.append(single_object_prefix() + stream.getvalue())
    return values


def encode_notice(notice: AccountNotice) -> bytes:
    """A message value that `MessageDecoder` reads back as this notice."""
    fields = notice._asdict()
    if (time_ms := fields.pop("time_ms")) is not None:
        fields["time"] = f"{np.datetime64(time_ms, 'ms')}Z"
    return msgspec.json.encode({"account_notice": fields})


def _pick(values: Sequence[bytes | None], indices: list[int]) -> tuple[list[bytes], Array]:
    return [values[index] or b"" for index in indices], np.array(indices, np.int64)


def _schema_id(marker: bytes) -> SchemaId:
    if len(marker) == _ID_PREFIX_BYTES and marker[0] == 0:
        return int.from_bytes(marker[1:], "big")
    if len(marker) == _GUID_PREFIX_BYTES and marker[0] == 1:
        return uuid.UUID(bytes=marker[1:])
    raise UnreadableError("unknown_schema", f"no known schema has the marker {marker[:20].hex()}")
