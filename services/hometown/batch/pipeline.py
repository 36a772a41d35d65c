"""The workers wired together in one process, for `infer` and `evaluate`."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.batch.external_sort import in_time_order
from hometown.channels import ALL_METHODS
from hometown.core.answer import ANSWER_FIELDS
from hometown.core.restrictions import Restrictions
from hometown.core.rows import Rows
from hometown.model.model import Model
from hometown.records.answers import Answerer
from hometown.records.changes import Changes, Kind
from hometown.records.codec import pack
from hometown.records.layout import RecordLayout
from hometown.records.records import Records
from hometown.records.updates import Update, Updater
from hometown.stream.bucket_worker import BucketWorker
from hometown.stream.messages import (
    Feed,
    Lane,
    Outgoing,
    Sourced,
    SourceMark,
    pack_array,
    shard_of,
    unpack_array,
)
from hometown.stream.partition import KEEP_NOTHING, Checkpoint
from hometown.text.hashing import user_keys
from hometown.threads import in_parallel, overlapped
from hometown.workers.bucketer.clock import screen_times
from hometown.workers.bucketer.router import Bucketer, keep_placed_text
from hometown.workers.elim.tracker import IncidentTracker
from hometown.workers.elim.windows import ElimWorker
from hometown.workers.olim.periods import PeriodWorker
from hometown.workers.olim.shard import Shard

_BATCH_ROWS = 100_000
_BATCHES_AHEAD = 10
"""Routing runs this far ahead, so that it goes on while the shards are written."""
_COALESCED_ROWS = 2_500_000
_SHARDS = 8
"""They are written side by side, and each needs room only for its own share of the rows."""


Observer = Callable[[Ragged, Array, Records], None]
"""Is shown the ids, keys and final records of the users asked about, from several threads."""


@dataclass
class Inference:
    answers: pl.DataFrame
    events: list[dict[str, Any]]
    refused_windows: int
    incidents: list[dict[str, Any]]
    """In their final state, oldest first; none unless they were asked for."""


def infer(
    model: Model,
    batches: Iterable[Rows],
    *,
    users: pl.Series | None = None,
    methods: frozenset[str] = ALL_METHODS,
    min_confidence: float = 0.0,
    restrictions: Callable[[], Restrictions] = Restrictions,
    everyone: bool = False,
    incidents: bool = False,
    observe: Observer | None = None,
) -> Inference:
    """What Redis would hold after these posts, for their authors.

    With `everyone`, the users whom the model names are answered too. With `users`, each of those
    gets a row instead, with nulls where there is no answer. `restrictions` is called only after all
    posts are read, since an archive can end with a deletion notice.
    """
    now_ms, timing = time.time_ns() // 1_000_000, model.parameters.timing
    restrictions = cache(restrictions)

    def screened() -> Iterator[tuple[Rows, Array]]:
        for rows in batches:
            time_ms = screen_times(rows.time_ms, now_ms, timing)
            yield replace(keep_placed_text(rows, model)[0], time_ms=time_ms), time_ms

    def encode(rows: Rows, positions: Array) -> bytes:
        return msgspec.msgpack.encode(rows.take(positions), enc_hook=pack_array)

    decode = msgspec.msgpack.Decoder(Rows, dec_hook=unpack_array).decode
    pipeline = _Pipeline(model, finds_events="elim" in methods or incidents, incidents=incidents)
    routed = (
        pipeline.route(restrictions().screen(Rows.concat(list(map(decode, pieces)))), watermark_ms)
        for pieces, watermark_ms in in_time_order(screened(), encode, _BATCH_ROWS)
    )
    for _ in overlapped(pipeline.apply, routed, _BATCHES_AHEAD):
        pass
    named = model.named_user_ids if everyone or users is not None else pl.Series(dtype=pl.String)
    answerer = Answerer(model, methods, min_confidence)
    answers = pipeline.answers(answerer, named, users, restrictions(), observe)
    return Inference(answers, pipeline.events, pipeline.refused_windows, pipeline.incidents())


class _Pipeline:
    """No topics between the workers, and dictionaries where Redis would be."""

    def __init__(self, model: Model, *, finds_events: bool, incidents: bool) -> None:
        self.events: list[dict[str, Any]] = []
        self.refused_windows = 0
        self._bucketer = Bucketer(model, dict.fromkeys(Lane, 1) | {Lane.INBOX: _SHARDS})
        # The posts come in time order, so none is late.
        as_owner = model, _SHARDS, 0, Checkpoint(), KEEP_NOTHING
        self._workers: dict[Lane, BucketWorker] = {Lane.PERIODS: PeriodWorker(*as_owner)}
        if finds_events:
            self._workers[Lane.WINDOWS] = elim = ElimWorker(*as_owner)
            elim.summarises = incidents
        self._tracker = IncidentTracker(model) if incidents else None
        self._incidents: dict[str, dict[str, Any]] = {}
        self._shards = [Shard(model, Checkpoint()) for _ in range(_SHARDS)]
        self._updater = Updater(model, dict[int, RecordLayout]().__getitem__)
        self._records: list[dict[bytes, bytes]] = [{} for _ in range(_SHARDS)]
        self._rows_fed = 0

    def route(self, rows: Rows, watermark_ms: int) -> list[Outgoing]:
        """What the bucketer, and the owners of windows and periods, send to the shards."""
        offset = np.arange(len(rows)) + self._rows_fed
        self._rows_fed += len(rows)
        posts = Sourced(rows, np.zeros(len(rows), np.int32), offset)
        marks = [SourceMark(0, 1, self._rows_fed, watermark_ms)]
        return list(self._to_shards(self._bucketer.route(posts, marks, is_backlog=True)))

    def apply(self, messages: list[Outgoing]) -> None:
        for _, partition, message in messages:
            shard = self._shards[partition]
            shard.read(shard.position, message)
        if sum(shard.waiting_rows for shard in self._shards) >= _COALESCED_ROWS:
            in_parallel(self._write, range(_SHARDS))

    def incidents(self) -> list[dict[str, Any]]:
        if self._tracker:
            self._incidents |= {record["id"]: record for record in self._tracker.updates()}
        found = (record for record in self._incidents.values() if record["status"] != "retracted")
        return sorted(found, key=lambda record: (record["started_at"], record["id"]))

    def answers(
        self,
        answerer: Answerer,
        named_ids: pl.Series,
        users: pl.Series | None,
        known: Restrictions,
        observe: Observer | None,
    ) -> pl.DataFrame:
        named = Changes.of(Ragged.from_strings(named_ids), Kind.REFRESH)
        wanted = None if users is None else KeyIndex(np.unique(user_keys(users)))

        def answer_shard(number: int) -> list[pl.DataFrame]:
            # The last changes go straight into answers, and are never packed.
            parts = [
                self._shards[number].drain(),
                Changes.of(Ragged.from_bytes(list(self._records[number])), Kind.REFRESH),
                named.where(shard_of(named.user, _SHARDS) == number),
            ]
            changes = Changes.concat([part for part in parts if part is not None])
            is_asked = ~known.withholds(changes.user)
            if wanted is not None:
                is_asked &= wanted.find(changes.user) >= 0
            batches = changes.where(is_asked).by_user(self._updater.batch_users)
            return [self._answer(answerer, number, batch, observe) for batch in batches]

        frames = chain.from_iterable(in_parallel(answer_shard, range(_SHARDS)))
        answers = pl.concat([pl.DataFrame(schema=ANSWER_FIELDS), *frames])
        if users is None:
            return answers.sort("user_id")
        return users.to_frame("user_id").join(answers, "user_id", "left", maintain_order="left")

    def _to_shards(self, messages: Iterable[Outgoing]) -> Iterator[Outgoing]:
        for outgoing in messages:
            lane, _, message = outgoing
            if lane is Lane.INBOX:
                yield outgoing
            elif (worker := self._workers.get(lane)) and isinstance(message, Feed):
                collected = worker.collector.read(worker.collector.position, message)
                for bucket in collected.closed:
                    result = worker.examine(bucket, collected)
                    self.events += result.events or []
                    self.refused_windows += result.is_refused
                    if self._tracker and result.summary:
                        self._tracker.add(result.summary)
                        if self._tracker.is_full:
                            self.incidents()
                    yield from result.outgoing

    def _write(self, shard: int) -> None:
        if changes := self._shards[shard].drain():
            for batch in changes.by_user(self._updater.batch_users):
                user_ids = self._updater.user_ids(batch).to_bytes()
                blobs = pack(self._update(shard, user_ids, batch).records, self._updater.layout)
                self._records[shard].update(zip(user_ids, blobs, strict=True))

    def _answer(
        self, answerer: Answerer, shard: int, batch: Changes, observe: Observer | None
    ) -> pl.DataFrame:
        user_id = self._updater.user_ids(batch)
        update = self._update(shard, user_id.to_bytes(), batch)
        if observe:
            observe(user_id, update.user, update.records)
        inferred = answerer.infer(update.user, update.records)
        return answerer.publish(user_id, update.user, update.records.newest_ms, inferred)[1]

    def _update(self, shard: int, user_ids: list[bytes], batch: Changes) -> Update:
        return self._updater.apply(batch, list(map(self._records[shard].get, user_ids)))
