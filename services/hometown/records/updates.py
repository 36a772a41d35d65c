"""Applying changes to stored records, each change exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, Ragged, begins_run
from hometown.core.evidence import add_vectors
from hometown.model.model import Model
from hometown.records.changes import Changes, Kind
from hometown.records.codec import Records, RegionLookup, Stored, union, user_pairs
from hometown.records.region_sets import describe_regions

_VALUES_PER_BATCH = 500_000


@dataclass
class Update:
    """The records of a batch's distinct users, with the batch applied."""

    user: Array
    records: Records
    is_changed: Array
    """For each user: whether there is anything to write."""
    position: Array
    """For each entry of the batch: its user."""
    is_fresh: Array
    """For each entry: whether the record had not yet seen it."""
    is_counted: Array
    """For each entry: whether it was added."""


class Updater:
    def __init__(self, model: Model, regions_by_id: RegionLookup) -> None:
        self.regions = describe_regions(model)
        self.batch_users = max(64, _VALUES_PER_BATCH // len(model.region_towns))
        """Enough to hide the fixed cost of a batch, in 20 MB of sums an epoch."""
        self._timing = model.parameters.timing
        self._regions_by_id = regions_by_id

    @staticmethod
    def user_ids(batch: Changes) -> Ragged:
        """The distinct users of a batch from `Changes.by_user`."""
        return batch.user_id.take(np.flatnonzero(begins_run(batch.user)))

    def apply(self, batch: Changes, blobs: Sequence[bytes | None]) -> Update:
        """Add to each stored record the entries that come after the offset it reflects."""
        begins_user = begins_run(batch.user)
        position = np.cumsum(begins_user) - 1
        stored = Stored(blobs)
        is_fresh = self._is_fresh(batch, stored.heads["offset"][position])

        cell = user_pairs(position, self._timing.epoch_of(batch.time_ms))
        records = stored.open(cell[is_fresh], self.regions, self._regions_by_id)
        is_counted = is_fresh & self._count_periods(batch, position, is_fresh, records)

        counted = np.flatnonzero(is_counted)
        targets = np.searchsorted(records.cells, cell[counted])
        for channel, rows in batch.rows.items():
            if len(rows.values):
                wanted = rows if len(counted) == len(batch) else rows.take(counted)
                add_vectors(wanted, batch.vectors[channel], targets, records.sums, channel)
        np.maximum.at(records.newest_ms, position[counted], batch.time_ms[counted])
        np.maximum.at(records.offset, position[counted], batch.offset[counted])
        records.drop_old_epochs(self._timing)

        is_changed = np.zeros(len(blobs), bool)
        is_changed[position[is_counted | (batch.kind == Kind.REFRESH)]] = True
        return Update(batch.user[begins_user], records, is_changed, position, is_fresh, is_counted)

    @staticmethod
    def _is_fresh(batch: Changes, reflected_offset: Array) -> Array:
        """The replay guard."""
        return batch.offset > reflected_offset

    def _count_periods(
        self, batch: Changes, position: Array, is_fresh: Array, records: Records
    ) -> Array:
        """Note the periods of fresh posts; False for late posts whose period is counted already."""
        pair = user_pairs(position, self._timing.period_of(batch.time_ms))
        records.counted = union(records.counted, pair[is_fresh & (batch.kind == Kind.POST)])
        counts: Array = batch.kind != Kind.LATE_POST
        if len(late := np.flatnonzero(is_fresh & ~counts)):
            late = late[~np.isin(pair[late], records.counted)]
            pairs, first = np.unique(pair[late], return_index=True)
            counts[late[first]] = True
            records.counted = union(records.counted, pairs)
        return counts
