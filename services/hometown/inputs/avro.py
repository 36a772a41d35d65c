"""Avro schemas, ours and other writers', and single records under them."""

import io
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

from hometown.inputs.faults import UnreadableError

SINGLE_OBJECT_MARKER = b"\xc3\x01"
FIRST_RELEASE_FIELDS = 9
_TIME_UNITS = {"timestamp-millis": "ms", "timestamp-micros": "us"}
_LARGEST_WITH_DECIMALS = 16 * 1024
"""The time to read a decimal grows with the square of its length."""


@dataclass(frozen=True, eq=False)
class WriterSchema:
    parsed: Any
    has_decimals: bool
    time_unit: Any
    """Of a field `timestamp`, which is read as a number, since a `datetime` is slow to make."""

    @classmethod
    def parse(cls, *texts: str) -> Self:
        """The last schema, after any that it refers to."""
        try:
            named: dict[str, Any] = {}
            sized: dict[str, bool] = {}
            for text in texts:
                _check_bounded(parsed := fastavro.parse_schema(json.loads(text), named), sized)
            fields = parsed.get("fields", ()) if isinstance(parsed, dict) else ()
            kind = next((field["type"] for field in fields if field["name"] == "timestamp"), None)
            unit = _TIME_UNITS.get(kind.get("logicalType", "")) if isinstance(kind, dict) else None
            if unit and kind:
                del kind["logicalType"]
            return cls(parsed, '"decimal"' in "".join(texts), unit)
        except Exception as error:  # fastavro has no one error for a bad schema.
            raise UnreadableError("bad_schema", f"the schema cannot be used: {error}") from error

    def read(self, body: bytes) -> Any:
        if self.has_decimals and len(body) > _LARGEST_WITH_DECIMALS:
            raise UnreadableError(
                "too_large", f"over {_LARGEST_WITH_DECIMALS} bytes, with decimals"
            )
        stream = io.BytesIO(body)
        try:
            record = fastavro.schemaless_reader(stream, self.parsed, None)
        except UnicodeDecodeError as error:
            raise UnreadableError("invalid_utf8", "a string is not UTF-8") from error
        except Exception as error:  # Nor has it one for a bad record.
            raise UnreadableError("bad_avro", "the record is cut off or corrupt") from error
        if stream.read(1):
            raise UnreadableError("bad_avro", "bytes follow the record: is the schema right?")
        return record


@cache
def post_schema(field_count: int | None = None) -> WriterSchema:
    """Ours. Fields are only ever added at the end, so each earlier release has the first few."""
    schema = json.loads((files("hometown") / "schemas" / "post.avsc").read_text("utf-8"))
    return WriterSchema.parse(json.dumps(schema | {"fields": schema["fields"][:field_count]}))


@cache
def single_object_prefix(field_count: int | None = None) -> bytes:
    """The marker, then the little-endian CRC-64 fingerprint of our schema."""
    canonical = to_parsing_canonical_form(post_schema(field_count).parsed)
    return SINGLE_OBJECT_MARKER + bytes.fromhex(fingerprint(canonical, "CRC-64-AVRO"))


def _check_bounded(schema: Any, named: dict[str, bool]) -> bool:
    """Whether a value takes up bytes. Refuses schemas that let a short message cost any amount."""
    if isinstance(schema, list):
        for branch in schema:
            _check_bounded(branch, named)
        return True
    if isinstance(schema, str):
        if schema in named:
            return named[schema]
        if schema not in ("null", "boolean", "int", "long", "float", "double", "bytes", "string"):
            raise ValueError(f"{schema} contains itself")
        return schema != "null"
    kind = schema["type"]
    if kind == "array" and not _check_bounded(schema["items"], named):
        raise ValueError("an array's items take up no bytes")
    if kind == "map":
        _check_bounded(schema["values"], named)
    if kind == "record":
        sized = [_check_bounded(field["type"], named) for field in schema["fields"]]
        named[schema["name"]] = any(sized)
    elif kind in ("enum", "fixed"):
        named[schema["name"]] = schema.get("size") != 0
    return named[schema["name"]] if "name" in schema else kind != "null"
