"""The values of a JSON file, still as bytes: its lines, or the items of its array."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from hometown.errors import InputError
from hometown.inputs.faults import Fault, UnreadableError
from hometown.inputs.files import BATCH_ROWS, Batch, Source, decode_text

_DOCUMENT_START = re.compile(r"\[|\{\s*?\n")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_PAGE_NAME = re.compile(r"(data|users|errors)_([0-9]*\.json)")
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_decode = msgspec.json.Decoder().decode


def parse_json(value: bytes) -> Any:
    try:
        return _decode(value)
    except (ValueError, RecursionError):
        pass
    try:
        return _decode(_strict(_LENIENT.decode(value.decode("utf-8-sig"))))
    except UnicodeDecodeError as error:
        raise UnreadableError("invalid_utf8", "the text is not UTF-8; see --encoding") from error
    except (ValueError, RecursionError) as error:
        raise UnreadableError("bad_json", f"the JSON is malformed ({error})") from error


def _strict(value: Any) -> bytes:
    """Without Python's NaN, or the half of an emoji that is left where a text was cut."""
    return json.dumps(value, ensure_ascii=False).encode(errors="ignore")


def read_json(source: Source, *, is_of_posts: bool) -> Iterator[Batch]:
    path = source.path
    # academictwitteR saves the tweets of a page, its users and places, and its errors apart.
    page = _PAGE_NAME.fullmatch(path.name) if is_of_posts else None
    if page and page[1] != "data" and path.with_name(f"data_{page[2]}").is_file():
        return
    users = path.with_name(f"users_{page[2]}") if page and page[1] == "data" else None
    if users and users.is_file() and source.text_head().startswith("["):
        whole = b'{"data":%b,"includes":%b}' % (source.stream.read(), users.read_bytes())
        yield Batch(f"{path}, page", [whole], np.ones(1, np.int64), [])
        return
    if _DOCUMENT_START.match(source.text_head()):
        items = _items(b"".join(source.blocks(any_length=True)), source)
        for start in range(0, len(items), BATCH_ROWS):
            values = list(map(bytes, items[start : start + BATCH_ROWS]))
            yield Batch(f"{path}, item", values, np.arange(len(values)) + start + 1, [])
        return
    first_line = 1
    for block in source.blocks():
        lines, faults = block.splitlines(), list[Fault]()
        numbers = np.arange(len(lines)) + first_line
        first_line += len(lines)
        filled = np.ones(len(lines), np.bool_)
        if not all(lines) or any(map(bytes.isspace, lines)):
            filled = np.array([bool(line.strip()) for line in lines])
        if first_line > 2 and filled[-1] and not block.endswith((b"\n", b"\r")):
            try:
                parse_json(lines[-1])
            except UnreadableError:
                filled[-1] = False
                faults.append((first_line - 1, "cut_off", "the last line is cut off"))
        if not filled.all():
            lines, numbers = [lines[row] for row in np.flatnonzero(filled)], numbers[filled]
        yield Batch(f"{path}, line", lines, numbers, faults)


def _items(data: bytes, source: Source) -> list[Any]:
    """Indented documents and arrays have no line for each value, so they are read whole."""
    items: list[Any] = []
    try:
        return msgspec.json.decode(data, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        text, at = decode_text(data, source.path), 0
    try:
        while (at := _BETWEEN_VALUES.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = _LENIENT.raw_decode(text, at)
            items.append(_strict(value))
    except (ValueError, RecursionError) as error:
        at = getattr(error, "pos", at)
        if not items or re.search(r"[}\]]\s*\Z|\n.*\n", text[at:]):
            line, cause = text.count("\n", 0, at) + 1, getattr(error, "msg", error)
            raise InputError(
                f"{source.path}, line {line}: the JSON is malformed or cut off ({cause})."
            ) from error
    if not text.rstrip().endswith("]" if text.lstrip().startswith("[") else "}") or at < len(text):
        source.report.warnings[f"{source.path} is cut off after item {len(items):,}."] = None
    return items
