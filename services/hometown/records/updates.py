"""Applying changes to stored records, each change exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array, Ragged, begins_run
from hometown.channels.geotags import GEOTAGS
from hometown.core.evidence import FOUND, add_vectors
from hometown.model.model import Model
from hometown.places import claim
from hometown.places.merging import merge_claims, without
from hometown.records.changes import Changes, Kind
from hometown.records.codec import Stored
from hometown.records.layout import LayoutLookup, RecordLayout
from hometown.records.records import (
    FINGERPRINT_BITS,
    MOST_USERS,
    WHOLE_PERIOD,
    Records,
    split_pairs,
    union,
    user_pairs,
)
from hometown.text.hashing import pair_keys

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
    is_repeat: Array
    """For each entry: whether it is a post that was published before."""


class Updater:
    def __init__(self, model: Model, layout_by_id: LayoutLookup) -> None:
        self.layout = RecordLayout.of(model)
        self.batch_users = min(max(64, _VALUES_PER_BATCH // self.layout.shape[1]), MOST_USERS)
        """Enough to hide the fixed cost of a batch, in 20 MB of sums an epoch."""
        self._model = model
        self._timing = model.parameters.timing
        self._layout_by_id = layout_by_id

    @staticmethod
    def user_ids(batch: Changes) -> Ragged:
        """The distinct users of a batch from `Changes.by_user`."""
        return batch.user_id.take(np.flatnonzero(begins_run(batch.user)))

    def apply(self, batch: Changes, blobs: Sequence[bytes | None]) -> Update:
        """Apply to each stored record the entries that come after the offset it reflects."""
        begins_user = begins_run(batch.user)
        position = np.cumsum(begins_user) - 1
        stored = Stored(blobs)
        is_fresh = self._is_fresh(batch, stored.heads["offset"][position])

        cell = user_pairs(position, self._timing.epoch_of(batch.time_ms))
        adds = is_fresh & (batch.kind < Kind.SCRUB)
        records = stored.open(self.layout, self._layout_by_id, cell[adds])
        is_unset = (stored.heads["post_count"] == 0) | (records.ties_id == 0)
        records.ties_id[is_unset] = self._model.ties_id
        is_repeat = self._count_posts(batch, position, is_fresh, records)
        adds &= ~(is_repeat & batch.may_repeat)

        scrubs = is_fresh & (batch.kind == Kind.SCRUB)
        scrubbed_at = self._scrub(records, position[scrubs], batch.offset[scrubs])
        target = np.searchsorted(records.cells, cell)
        retracts = adds & (batch.kind == Kind.RETRACTION)
        self._add(batch, adds & ~retracts, target, records.sums, scrubbed_at[position])
        if retracts.any():
            retracted = np.zeros_like(records.sums)
            self._add(batch, retracts, target, retracted, scrubbed_at[position])
            records.sums -= retracted
            # A record that was erased in between never had what is taken back.
            records.sums[records.sums[..., FOUND] < 0] = 0

        self._merge_claims(batch, np.flatnonzero(adds), position, records, scrubbed_at)

        done = adds | scrubs
        np.maximum.at(records.newest_ms, position[adds], batch.time_ms[adds])
        np.maximum.at(records.offset, position[done], batch.offset[done])
        records.drop_old_epochs(self._timing)
        is_changed = np.zeros(len(blobs), bool)
        is_changed[position[done | (batch.kind == Kind.REFRESH)]] = True
        return Update(batch.user[begins_user], records, is_changed, position, is_repeat)

    @staticmethod
    def _is_fresh(batch: Changes, reflected_offset: Array) -> Array:
        """The replay guard."""
        return batch.offset > reflected_offset

    def _count_posts(
        self, batch: Changes, position: Array, is_fresh: Array, records: Records
    ) -> Array:
        """Note the fresh posts in their records, and mark the late entries that are there already.

        A fingerprint is short, so it settles the matter only where the shard cannot.
        """
        period = user_pairs(position, self._timing.period_of(batch.time_ms) << FINGERPRINT_BITS)
        post = period + batch.fingerprint
        is_repeat = np.zeros(len(batch), bool)
        is_post = is_fresh & (batch.kind <= Kind.LATE_POST)
        is_late = is_post & (batch.kind == Kind.LATE_POST)
        if len(late := np.flatnonzero(is_late | (is_fresh & batch.may_repeat))):
            is_listed = (
                np.isin(period[late] + WHOLE_PERIOD, records.counted) & batch.may_repeat[late]
            )
            is_listed |= np.isin(post[late], records.counted) & is_late[late]
            is_repeat[late] = is_listed & (batch.time_ms[late] <= records.newest_ms[position[late]])
            # A shard that is catching up may bring both copies in one batch.
            posts = np.flatnonzero(is_post)
            _, first = np.unique(pair_keys(post[posts].view(np.uint64), batch.time_ms[posts]), True)
            is_repeat[np.delete(posts, first)] = True
            # Where the shard still holds the period, a post that brings a new token is no repeat.
            tokens = sum(rows.lengths for rows in batch.rows.values())
            is_repeat &= batch.may_repeat | (is_late & (tokens == 0))
        records.counted = union(records.counted, post[is_post & ~(is_repeat & batch.may_repeat)])
        return is_repeat

    def _scrub(self, records: Records, users: Array, offsets: Array) -> Array:
        """Clear these users' geotags, and give each user's last offset of that, or -1."""
        scrubbed_at = np.full(len(records.offset), -1)
        if len(users) and GEOTAGS.name in self.layout.channels:
            np.maximum.at(scrubbed_at, users, offsets)
            is_scrubbed = scrubbed_at[split_pairs(records.cells)[0]] >= 0
            records.sums[is_scrubbed, self.layout.channels.index(GEOTAGS.name)] = 0
        return scrubbed_at

    @staticmethod
    def _merge_claims(
        batch: Changes, entries: Array, position: Array, records: Records, scrubbed_at: Array
    ) -> None:
        held, users = records.claims, position[entries]
        new = batch.claims if len(entries) == len(batch) else batch.claims.take(entries)
        if (scrubbed_at >= 0).any():
            held = without(held, claim.Kind.GEOTAG, scrubbed_at >= 0)
            new = without(new, claim.Kind.GEOTAG, batch.offset[entries] <= scrubbed_at[users])
        records.claims = merge_claims(held, new, batch.time_ms[entries], users)

    def _add(
        self, batch: Changes, wanted: Array, target: Array, sums: Array, scrubbed_at: Array
    ) -> None:
        for position, channel in enumerate(self.layout.channels):
            if (rows := batch.rows.get(channel)) and len(rows.values):
                counts = (
                    wanted & (batch.offset > scrubbed_at) if channel == GEOTAGS.name else wanted
                )
                entries = np.flatnonzero(counts)
                rows = rows if len(entries) == len(batch) else rows.take(entries)
                add_vectors(rows, batch.vectors[channel], target[entries], sums, position)
