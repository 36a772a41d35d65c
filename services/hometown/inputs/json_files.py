"""The values of a JSON file, still as bytes: its lines, or the items of its array."""

import re
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.errors import InputError
from hometown.inputs.files import BATCH_ROWS, decode_text, read_block

_DOCUMENT_START = re.compile(rb"\s*(\[|\{\s*?\n)")


def read_json_values(
    stream: BufferedReader, path: Path
) -> Iterator[tuple[str, list[bytes], Array]]:
    """Batches of values, each with what to call their positions, and those positions."""
    if _DOCUMENT_START.match(stream.peek()):
        items = _items(stream.read(), path)
        for start in range(0, len(items), BATCH_ROWS):
            values = [bytes(item) for item in items[start : start + BATCH_ROWS]]
            yield f"{path}, item", values, np.arange(len(values)) + start + 1
        return
    first_line = 1
    while block := read_block(stream):
        lines = block.splitlines()
        numbers = np.arange(len(lines)) + first_line
        first_line += len(lines)
        filled = np.fromiter(map(len, map(bytes.strip, lines)), np.bool_, len(lines))
        if not filled.all():
            lines, numbers = [lines[row] for row in np.flatnonzero(filled)], numbers[filled]
        yield f"{path}, line", lines, numbers


def _items(data: bytes, path: Path) -> list[msgspec.Raw]:
    """Indented documents and arrays have no line for each value, so they are read whole."""
    decode_text(data, path)
    items = []
    try:
        for document in msgspec.json.Decoder(msgspec.Raw).decode_lines(data):
            is_array = memoryview(document)[0] == ord("[")
            items += (
                msgspec.json.decode(document, type=list[msgspec.Raw]) if is_array else [document]
            )
    except (msgspec.DecodeError, RecursionError) as error:
        offset = re.search(r"byte (\d+)", str(error))
        line = data.count(b"\n", 0, int(offset[1]) if offset else len(data.rstrip())) + 1
        raise InputError(f"{path}, line {line}: {error}.") from error
    return items
