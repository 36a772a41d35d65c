"""Puts an archive of any size and order roughly into time order, on disk once it is large."""

from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

import msgspec
import numpy as np

from hometown.core.rows import Rows
from hometown.stream.messages import pack_array, unpack_array

END_OF_TIME_MS = 1 << 62
_PIECE_ROWS = 4096
_MEMORY_BYTES = 64 << 20


def in_time_order(batches: Iterable[Rows], batch_rows: int) -> Iterator[tuple[Rows, int]]:
    """Batches, each with a time that no later row precedes. All input is read before the first."""
    with SpooledTemporaryFile(_MEMORY_BYTES) as file:
        pieces = []
        for rows in batches:
            order = np.argsort(rows.time_ms, kind="stable")
            for start in range(0, len(rows), _PIECE_ROWS):
                piece = rows.take(order[start : start + _PIECE_ROWS])
                data = msgspec.msgpack.encode(piece, enc_hook=pack_array)
                pieces.append((int(piece.time_ms[0]), file.tell(), file.write(data)))
        pieces.sort()

        step = max(1, batch_rows // _PIECE_ROWS)
        for first in range(0, len(pieces), step):
            parts = []
            for _, position, size in pieces[first : first + step]:
                file.seek(position)
                parts.append(
                    msgspec.msgpack.decode(file.read(size), type=Rows, dec_hook=unpack_array)
                )
            is_last = first + step >= len(pieces)
            yield Rows.concat(parts), END_OF_TIME_MS if is_last else pieces[first + step][0]
