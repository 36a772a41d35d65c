"""Puts an archive of any size and order roughly into time order, on disk once it is large."""

from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import TypeVar

import numpy as np

from hometown.arrays import Array

END_OF_TIME_MS = 1 << 62
_PIECE_ROWS = 4096
_MEMORY_BYTES = 64 << 20
_Batch = TypeVar("_Batch")


def in_time_order(
    batches: Iterable[tuple[_Batch, Array]],
    encode: Callable[[_Batch, Array], bytes],
    batch_rows: int,
) -> Iterator[tuple[list[bytes], int]]:
    """Encoded pieces, a batch's worth at a time, with a time that no later piece precedes.

    Each batch comes with its rows' times, and `encode` takes the positions of a piece's rows. All
    input is read before the first piece comes out. The file has no name, so it cannot be left
    behind however the process ends.
    """
    with SpooledTemporaryFile(_MEMORY_BYTES) as file:
        pieces = []
        for batch, time_ms in batches:
            order = np.argsort(time_ms, kind="stable")
            for start in range(0, len(order), _PIECE_ROWS):
                data = encode(batch, order[start : start + _PIECE_ROWS])
                pieces.append((int(time_ms[order[start]]), file.tell(), file.write(data)))
        pieces.sort()

        step = max(1, batch_rows // _PIECE_ROWS)
        for first in range(0, len(pieces), step):
            parts = []
            for _, position, size in pieces[first : first + step]:
                file.seek(position)
                parts.append(file.read(size))
            is_last = first + step >= len(pieces)
            yield parts, END_OF_TIME_MS if is_last else pieces[first + step][0]
