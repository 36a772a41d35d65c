"""The bytes that a record is stored as."""

from collections.abc import Sequence

import numpy as np

from hometown.arrays import Array, Ragged, begins_run, bounds_of
from hometown.core.timing import EPOCHS_KEPT
from hometown.errors import StateError
from hometown.kernels import kernel
from hometown.records import varints
from hometown.records.layout import LayoutLookup, RecordLayout
from hometown.records.records import (
    FINGERPRINT_BITS,
    MOST_USERS,
    Records,
    split_pairs,
    union,
    user_pairs,
)

FORMAT_VERSION = 2
_FORMAT_1_FIELDS = [
    ("version", "u1"),
    ("offset", "<i8"),
    ("newest_ms", "<i8"),
    ("layout", "<u4"),
    ("epoch_count", "u1"),
    ("epochs", "<u2", EPOCHS_KEPT + 1),
    ("post_count", "<u4"),
]
HEADER = np.dtype([*_FORMAT_1_FIELDS, ("ties_id", "<u4"), ("claim_count", "<u2")])
"""Then, packed as varints: the steps between counted posts, the claims, and B for each epoch."""
GUARD_BYTES = 9
"""A write succeeds only if the record still begins with the version and offset that were read."""

_FORMAT_1_BYTES = np.dtype(_FORMAT_1_FIELDS).itemsize
_BLANK = np.array((FORMAT_VERSION, -1, 0, 0, 0, 0, 0, 0, 0), HEADER).tobytes()
_NO_CELLS = np.empty(0, np.int64)


class Stored:
    """Records as they were read. Only their headers are unpacked until `open`."""

    def __init__(self, blobs: Sequence[bytes | None]) -> None:
        assert len(blobs) <= MOST_USERS
        self._data = Ragged.from_bytes([blob or _BLANK for blob in blobs])
        starts = self._data.bounds[:-1]
        version = self._data.values[starts]
        self._head_bytes = np.where(version == 1, _FORMAT_1_BYTES, HEADER.itemsize)
        is_readable = (version >= 1) & (version <= FORMAT_VERSION)
        if not (is_readable & (self._data.lengths >= self._head_bytes)).all():
            raise StateError("Redis holds a user record that this release cannot read. Upgrade it.")
        heads = self._data.values.take(starts[:, None] + np.arange(HEADER.itemsize), mode="clip")
        heads[version == 1, _FORMAT_1_BYTES:] = 0
        self.heads = heads.view(HEADER)[:, 0]

    def open(
        self, layout: RecordLayout, layout_by_id: LayoutLookup, cells: Array = _NO_CELLS
    ) -> Records:
        """Unpack into a model's layout, with room for the given (user, epoch) pairs."""
        heads, data, ends = self.heads, self._data.values, self._data.bounds[1:]
        cursors = self._data.bounds[:-1] + self._head_bytes

        def unpack_lists(lengths: Array) -> Ragged:
            bounds = bounds_of(lengths)
            lists = Ragged(np.zeros(bounds[-1], np.int64), bounds)
            users = np.arange(len(heads))
            _unpack_pieces(data, cursors, ends, users, bounds[:-1], lists.lengths, lists.values)
            return lists

        steps, claims = unpack_lists(heads["post_count"]), unpack_lists(heads["claim_count"])
        totals, authors = bounds_of(steps.values), steps.owners
        posts = totals[1:] - totals[steps.bounds[authors]]
        # Format 1 listed periods alone, which leaves `WHOLE_PERIOD` as their fingerprint.
        posts[(heads["version"] == 1)[authors]] <<= FINGERPRINT_BITS

        owners, slots = np.nonzero(np.arange(EPOCHS_KEPT + 1) < heads["epoch_count"][:, None])
        held = user_pairs(owners, heads["epochs"][owners, slots])
        cells = union(held, cells)
        targets = np.searchsorted(cells, held)

        def unpack_sums(wanted: Array, rows: Array, count: int, shape: tuple[int, int]) -> Array:
            sums, size = np.zeros((count, *shape), np.int64), shape[0] * shape[1]
            sizes = np.full(len(rows), size)
            _unpack_pieces(data, cursors, ends, owners[wanted], rows * size, sizes, sums.ravel())
            return sums

        written_under = heads["layout"][owners]
        is_current = written_under == layout.id
        sums = unpack_sums(is_current, targets[is_current], len(cells), layout.shape)
        for other in np.unique(written_under[~is_current]).tolist():
            wanted, old = written_under == other, layout_by_id(other)
            old_sums = unpack_sums(wanted, np.arange(wanted.sum()), wanted.sum(), old.shape)
            sums[targets[wanted]] = layout.adopt(old_sums, old)
        return Records(
            offset=heads["offset"].copy(),
            newest_ms=heads["newest_ms"].copy(),
            ties_id=heads["ties_id"].copy(),
            counted=user_pairs(authors, posts),
            claims=claims,
            cells=cells,
            sums=sums,
        )


def pack(records: Records, layout: RecordLayout) -> list[bytes]:
    count, claims = len(records.offset), records.claims
    owner, epoch = split_pairs(records.cells)
    author, post = split_pairs(records.counted)
    cell_bounds = bounds_of(np.bincount(owner, minlength=count))
    post_bounds = bounds_of(np.bincount(author, minlength=count))
    steps = np.where(begins_run(author), post, np.diff(post, prepend=0))

    heads = np.zeros(count, HEADER)
    heads["version"], heads["layout"], heads["ties_id"] = FORMAT_VERSION, layout.id, records.ties_id
    heads["offset"], heads["newest_ms"] = records.offset, records.newest_ms
    heads["epoch_count"], heads["post_count"] = np.diff(cell_bounds), np.diff(post_bounds)
    heads["claim_count"] = claims.lengths
    heads["epochs"][owner, np.arange(len(owner)) - cell_bounds[owner]] = epoch

    values = len(steps) + len(claims.values) + records.sums.size
    data = np.empty(heads.nbytes + values * varints.MOST_BYTES_PER_VALUE, np.uint8)
    sums = records.sums.reshape(len(owner), layout.shape[0] * layout.shape[1])
    head_bytes = heads.view(np.uint8).reshape(count, HEADER.itemsize)
    bounds = _pack_all(
        head_bytes, steps, post_bounds, claims.values, claims.bounds, sums, cell_bounds, data
    )
    return Ragged(data[: bounds[-1]], bounds).to_bytes()


@kernel
def _unpack_pieces(
    data: Array,
    cursors: Array,
    ends: Array,
    owners: Array,
    starts: Array,
    sizes: Array,
    into: Array,
) -> None:
    for i, owner in enumerate(owners):
        piece = into[starts[i] : starts[i] + sizes[i]]
        cursors[owner] = varints.unpack(data, cursors[owner], ends[owner], piece)


@kernel
def _pack_all(
    heads: Array,
    steps: Array,
    step_bounds: Array,
    claims: Array,
    claim_bounds: Array,
    sums: Array,
    cell_bounds: Array,
    data: Array,
) -> Array:
    bounds = np.zeros(len(heads) + 1, np.int64)
    for user in range(len(heads)):
        at = bounds[user]
        for byte in heads[user]:
            data[at] = byte
            at += 1
        at = varints.pack(steps[step_bounds[user] : step_bounds[user + 1]], data, at)
        at = varints.pack(claims[claim_bounds[user] : claim_bounds[user + 1]], data, at)
        for cell in range(cell_bounds[user], cell_bounds[user + 1]):
            at = varints.pack(sums[cell], data, at)
        bounds[user + 1] = at
    return bounds
