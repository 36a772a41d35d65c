"""Users' records, many at a time, and the bytes that each is stored as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, Ragged, begins_run, bounds_of
from hometown.core.evidence import TALLIES, Channel
from hometown.core.timing import EPOCHS_KEPT, UNDATED, Timing
from hometown.errors import StateError
from hometown.kernels import kernel
from hometown.records import varints
from hometown.records.region_sets import regions_id, translate

FORMAT_VERSION = 1
HEADER = np.dtype(
    [
        ("version", "u1"),
        ("offset", "<i8"),
        ("newest_ms", "<i8"),
        ("regions", "<u4"),
        ("epoch_count", "u1"),
        ("epochs", "<u2", EPOCHS_KEPT + 1),
        ("period_count", "<u4"),
    ]
)
"""Then, packed as varints: the steps between counted periods, and B for each epoch."""
GUARD_BYTES = 9
"""A write succeeds only if the record still begins with the version and offset that were read."""

_BLANK = np.array((FORMAT_VERSION, -1, 0, 0, 0, 0, 0), HEADER).tobytes()
_LOW_BITS = 40
_BIAS = 1 << 20

RegionLookup = Callable[[int], bytes]


def user_pairs(user: Array, number: Array) -> Array:
    """Sortable keys that join a user's position in a batch to an epoch or period."""
    pairs: Array = (user.astype(np.int64) << _LOW_BITS) + (number.astype(np.int64) + _BIAS)
    return pairs


def _split(pairs: Array) -> tuple[Array, Array]:
    return pairs >> _LOW_BITS, (pairs & ((1 << _LOW_BITS) - 1)) - _BIAS


def union(first: Array, second: Array) -> Array:
    merged = np.sort(np.concatenate([first, second]))
    return merged[begins_run(merged)]


class Stored:
    """Records as they were read. Only their headers are unpacked until `open`."""

    def __init__(self, blobs: Sequence[bytes | None]) -> None:
        self._data = Ragged.from_bytes([blob or _BLANK for blob in blobs])
        starts = self._data.bounds[:-1]
        too_short = self._data.lengths < HEADER.itemsize
        if too_short.any() or (self._data.values[starts] != FORMAT_VERSION).any():
            raise StateError("Redis holds a user record that this release cannot read. Upgrade it.")
        heads = self._data.values[starts[:, None] + np.arange(HEADER.itemsize)]
        self.heads = heads.view(HEADER)[:, 0]

    def open(self, cells: Array, regions: bytes, regions_by_id: RegionLookup) -> "Records":
        """Unpack into a model's regions, with room for the given (user, epoch) pairs."""
        heads, data, ends = self.heads, self._data.values, self._data.bounds[1:]
        cursors = self._data.bounds[:-1] + HEADER.itemsize
        users = np.arange(len(heads))

        bounds = bounds_of(heads["period_count"])
        periods = Ragged(np.zeros(bounds[-1], np.int64), bounds)
        _unpack_pieces(data, cursors, ends, users, bounds[:-1], periods.lengths, periods.values)
        totals = bounds_of(periods.values)
        counted = user_pairs(periods.owners, totals[1:] - totals[bounds[periods.owners]])

        owners, slots = np.nonzero(np.arange(EPOCHS_KEPT + 1) < heads["epoch_count"][:, None])
        held = user_pairs(owners, heads["epochs"][owners, slots])
        cells = union(held, cells)
        targets = np.searchsorted(cells, held)

        def unpack_sums(wanted: Array, rows: Array, count: int, described: bytes) -> Array:
            sums = np.zeros((count, len(Channel), len(described) // 12 + TALLIES), np.int64)
            size = sums.shape[1] * sums.shape[2]
            sizes = np.full(len(rows), size)
            _unpack_pieces(data, cursors, ends, owners[wanted], rows * size, sizes, sums.ravel())
            return sums

        written_under = heads["regions"][owners]
        is_current = written_under == regions_id(regions)
        sums = unpack_sums(is_current, targets[is_current], len(cells), regions)
        for other in np.unique(written_under[~is_current]).tolist():
            wanted, described = written_under == other, regions_by_id(other)
            old = unpack_sums(wanted, np.arange(wanted.sum()), wanted.sum(), described)
            vectors = translate(old[..., :-TALLIES], described, regions)
            sums[targets[wanted]] = np.concatenate([vectors, old[..., -TALLIES:]], axis=-1)
        return Records(heads["offset"].copy(), heads["newest_ms"].copy(), counted, cells, sums)


@dataclass
class Records:
    offset: Array
    """The last inbox offset that each record reflects."""
    newest_ms: Array
    counted: Array
    """Sorted (user, period) pairs."""
    cells: Array
    """Sorted (user, epoch) pairs, one for each row of `sums`."""
    sums: Array
    """int64, shape (cells, channels, regions + TALLIES)."""

    def drop_old_epochs(self, timing: Timing) -> None:
        owner, epoch = _split(self.cells)
        newer = np.searchsorted(owner, owner, "right") - 1 - np.arange(len(owner))
        is_kept = (newer < EPOCHS_KEPT) | (epoch == UNDATED)
        if not is_kept.all():
            self.cells, self.sums = self.cells[is_kept], self.sums[is_kept]
            user, period = _split(self.counted)
            cell = user_pairs(user, timing.epoch_of(period * timing.period_s * 1000))
            self.counted = self.counted[np.isin(cell, self.cells)]

    def faded(self, timing: Timing, users: Array) -> Array:
        """These users' B, with every epoch at its weight: float32 (users, channels, width)."""
        owner, epoch = _split(self.cells)
        evidence = np.zeros((len(users), *self.sums.shape[1:]), np.float32)
        row = np.full(len(self.offset), -1)
        row[users] = np.arange(len(users))
        weight = timing.weight(epoch, self.newest_ms[owner]).astype(np.float32)
        _add_weighted(self.sums.ravel(), row[owner], weight, evidence)
        return evidence

    def pack(self, regions: bytes) -> list[bytes]:
        count = len(self.offset)
        owner, epoch = _split(self.cells)
        user, period = _split(self.counted)
        cell_bounds = bounds_of(np.bincount(owner, minlength=count))
        period_bounds = bounds_of(np.bincount(user, minlength=count))
        steps = np.where(begins_run(user), period, np.diff(period, prepend=0))

        heads = np.zeros(count, HEADER)
        heads["version"], heads["regions"] = FORMAT_VERSION, regions_id(regions)
        heads["offset"], heads["newest_ms"] = self.offset, self.newest_ms
        heads["epoch_count"], heads["period_count"] = np.diff(cell_bounds), np.diff(period_bounds)
        heads["epochs"][owner, np.arange(len(owner)) - cell_bounds[owner]] = epoch

        room = heads.nbytes + (len(steps) + self.sums.size) * varints.MOST_BYTES_PER_VALUE
        data = np.empty(room, np.uint8)
        sums = self.sums.reshape(len(owner), self.sums.shape[1] * self.sums.shape[2])
        head_bytes = heads.view(np.uint8).reshape(count, HEADER.itemsize)
        bounds = _pack_all(head_bytes, steps, period_bounds, sums, cell_bounds, data)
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
    heads: Array, steps: Array, step_bounds: Array, sums: Array, cell_bounds: Array, data: Array
) -> Array:
    bounds = np.zeros(len(heads) + 1, np.int64)
    for user in range(len(heads)):
        at = bounds[user]
        for byte in heads[user]:
            data[at] = byte
            at += 1
        at = varints.pack(steps[step_bounds[user] : step_bounds[user + 1]], data, at)
        for cell in range(cell_bounds[user], cell_bounds[user + 1]):
            at = varints.pack(sums[cell], data, at)
        bounds[user + 1] = at
    return bounds


@kernel
def _add_weighted(sums: Array, row: Array, weight: Array, evidence: Array) -> None:
    width = evidence.shape[1] * evidence.shape[2]
    for cell in range(len(row)):
        if row[cell] < 0:
            continue
        source, target, share = sums[cell * width :], evidence[row[cell]].ravel(), weight[cell]
        for i in range(width):
            target[i] += share * np.float32(source[i])
