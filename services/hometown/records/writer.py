"""The guarded write: read records, apply changes, and write back unless someone else has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Protocol

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core.restrictions import Restrictions
from hometown.estimators.protocol import Answers
from hometown.records.answers import Answerer
from hometown.records.changes import Changes, Kind
from hometown.records.codec import GUARD_BYTES, pack
from hometown.records.updates import Update, Updater

_AS_JSON = pl.struct(pl.all()).struct.json_encode().cast(pl.Binary)


class RecordStore(Protocol):
    def records(self, user_ids: Sequence[bytes]) -> list[bytes | None]: ...

    def write(
        self,
        user_ids: Sequence[bytes],
        guards: Sequence[bytes],
        records: Sequence[bytes],
        answers: Sequence[bytes],
        *,
        expire_s: int,
        renews: bool,
    ) -> list[int]: ...

    def erase(self, user_ids: Sequence[bytes]) -> int: ...


@dataclass
class Written:
    """One row for each distinct user of the batch."""

    user_ids: list[bytes]
    update: Update
    inferred: Answers
    answers: Array
    """JSON, or empty where there is none."""
    was_held: Array
    is_written: Array
    is_withheld: Array


@dataclass(frozen=True)
class RecordWriter:
    updater: Updater
    answerer: Answerer
    store: RecordStore
    restrictions: Callable[[], Restrictions]
    """Gives the lists as they stand just now."""
    check_store: Callable[[], None]
    """Raises if the store may have lost writes, which a later offset written over would hide."""
    expire_s: int

    def write(self, batch: Changes) -> Written:
        """Takes a batch from `Changes.by_user`. It is safe to repeat after any failure."""
        while (written := self._try(batch)) is None:
            pass
        # This look after the write is what guarantees erasure.
        written.is_withheld = self.restrictions().withholds(written.update.user)
        self.store.erase(list(compress(written.user_ids, written.is_withheld)))
        return written

    def _try(self, batch: Changes) -> Written | None:
        user_id = self.updater.user_ids(batch)
        user_ids = user_id.to_bytes()
        blobs = self.store.records(user_ids)
        self.check_store()
        update = self.updater.apply(batch, blobs)
        inferred = self.answerer.infer(update.user, update.records)
        answered, frame = self.answerer.publish(
            user_id, update.user, update.records.newest_ms, inferred
        )
        answers = np.full(len(user_ids), b"", object)
        answers[answered] = frame.select(_AS_JSON).to_series().to_list()

        records = np.array(pack(update.records, self.updater.layout), object)
        is_empty = update.records.offset < 0
        is_empty[answered] = False
        records[is_empty] = b""
        is_withheld = self.restrictions().withholds(update.user)
        is_held = np.fromiter(map(bool, blobs), bool, len(blobs))
        wanted = update.is_changed & ~is_withheld & (is_held | ~is_empty)
        guards = [blob[:GUARD_BYTES] if blob else b"" for blob in blobs]
        columns = [user_ids, guards, records.tolist(), answers.tolist()]
        if not wanted.all():
            columns = [list(compress(column, wanted.tolist())) for column in columns]
        renews = bool((batch.kind < Kind.SCRUB).any())
        if not all(self.store.write(*columns, expire_s=self.expire_s, renews=renews)):
            return None
        return Written(user_ids, update, inferred, answers, is_held, wanted, is_withheld)
