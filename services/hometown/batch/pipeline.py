"""The roles wired together in one process, for `infer` and `evaluate`."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array, KeyIndex, Ragged
from hometown.batch.external_sort import in_time_order
from hometown.channels import ALL_METHODS
from hometown.core.answer import ANSWER_FIELDS
from hometown.core.rows import Rows
from hometown.model.model import Model
from hometown.records.answers import Answerer
from hometown.records.changes import Changes
from hometown.records.updates import Update, Updater
from hometown.stream.bucket_worker import EventFinder, Finder, WordFinder
from hometown.stream.messages import Feed, Lane, Mark, Outgoing, Sourced, shard_of
from hometown.stream.partition import Checkpoint
from hometown.text.hashing import user_keys
from hometown.threads import in_parallel, overlapped
from hometown.workers.bucketer.clock import screen_times
from hometown.workers.bucketer.router import Bucketer, keep_placed_text
from hometown.workers.olim.shard import Shard

_BATCH_ROWS = 100_000
_BATCHES_AHEAD = 10
"""Routing runs this far ahead, so that it goes on while the shards are written."""
_COALESCED_ROWS = 2_500_000
_SHARDS = 8
"""They are written side by side, and each needs room only for its own share of the rows."""


@dataclass
class Inference:
    answers: pl.DataFrame
    events: list[dict[str, Any]]
    refused_windows: int


def infer(
    model: Model,
    batches: Iterable[Rows],
    *,
    users: pl.Series | None = None,
    methods: frozenset[str] = ALL_METHODS,
    min_confidence: float = 0.0,
    forgotten: Callable[[], Array] = lambda: np.empty(0, np.uint64),
) -> Inference:
    """What Redis would hold after these posts, none of them late.

    With `users`, each of them gets a row, with nulls where there is no answer. `forgotten` is asked
    for user keys only after all posts are read, since an archive can end with a deletion notice.
    """
    now_ms = time.time_ns() // 1_000_000
    timing = model.parameters.timing
    screened = (
        replace(
            keep_placed_text(rows, model)[0], time_ms=screen_times(rows.time_ms, now_ms, timing)
        )
        for rows in batches
    )
    pipeline = _Pipeline(model, finds_events="elim" in methods)
    routed = (
        pipeline.route(rows.where(~np.isin(rows.user, forgotten())), watermark_ms)
        for rows, watermark_ms in in_time_order(screened, _BATCH_ROWS)
    )
    for _ in overlapped(pipeline.apply, routed, _BATCHES_AHEAD):
        pass
    answers = pipeline.answers(Answerer(model, methods, min_confidence), users, forgotten())
    return Inference(answers, pipeline.events, pipeline.refused_windows)


class _Pipeline:
    """No topics between the roles, and dictionaries where Redis would be."""

    def __init__(self, model: Model, *, finds_events: bool) -> None:
        self.events: list[dict[str, Any]] = []
        self.refused_windows = 0
        self._model = model
        self._bucketer = Bucketer(model, dict.fromkeys(Lane, 1) | {Lane.INBOX: _SHARDS})
        self._finders: dict[Lane, Finder] = {Lane.PERIODS: WordFinder(model, _SHARDS)}
        if finds_events:
            self._finders[Lane.WINDOWS] = EventFinder(model, _SHARDS)
        self._gatherers = {lane: f.gatherer(Checkpoint()) for lane, f in self._finders.items()}
        self._shards = [Shard(model, Checkpoint()) for _ in range(_SHARDS)]
        self._updater = Updater(model, dict[int, bytes]().__getitem__)
        self._records: list[dict[bytes, bytes]] = [{} for _ in range(_SHARDS)]
        self._rows_fed = 0

    def route(self, rows: Rows, watermark_ms: int) -> list[Outgoing]:
        """What the bucketer, and the owners of windows and periods, send to the shards."""
        offset = np.arange(len(rows)) + self._rows_fed
        self._rows_fed += len(rows)
        posts = Sourced(rows, np.zeros(len(rows), np.int32), offset)
        marks = [Mark(0, 1, self._rows_fed, watermark_ms)]
        return list(self._to_shards(self._bucketer.route(posts, marks, is_backlog=True)))

    def apply(self, messages: list[Outgoing]) -> None:
        for _, partition, message in messages:
            shard = self._shards[partition]
            shard.read(shard.position, message)
        if sum(shard.waiting_rows for shard in self._shards) >= _COALESCED_ROWS:
            in_parallel(self._write, range(_SHARDS))

    def answers(
        self, answerer: Answerer, users: pl.Series | None, forgotten: Array
    ) -> pl.DataFrame:
        named = Changes.refresh(Ragged.from_strings(self._model.named_user_ids))
        wanted = None if users is None else KeyIndex(np.unique(user_keys(users)))

        def answer_shard(number: int) -> list[pl.DataFrame]:
            # The last changes go straight into answers, and are never packed.
            parts = [
                self._shards[number].drain(),
                Changes.refresh(Ragged.from_bytes(list(self._records[number]))),
                named.where(shard_of(named.user, _SHARDS) == number),
            ]
            changes = Changes.concat([part for part in parts if part is not None])
            is_asked = ~np.isin(changes.user, forgotten)
            if wanted is not None:
                is_asked &= wanted.find(changes.user) >= 0
            batches = changes.where(is_asked).by_user(self._updater.batch_users)
            return [self._answer(answerer, number, batch) for batch in batches]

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
            elif lane in self._finders and isinstance(message, Feed):
                gatherer = self._gatherers[lane]
                for bucket in gatherer.read(gatherer.position, message).closed:
                    findings = self._finders[lane].find(0, bucket)
                    self.events += findings.events
                    self.refused_windows += findings.is_refused
                    yield from findings.outgoing

    def _write(self, shard: int) -> None:
        if changes := self._shards[shard].drain():
            for batch in changes.by_user(self._updater.batch_users):
                user_ids = self._updater.user_ids(batch).to_bytes()
                blobs = self._update(shard, user_ids, batch).records.pack(self._updater.regions)
                self._records[shard].update(zip(user_ids, blobs, strict=True))

    def _answer(self, answerer: Answerer, shard: int, batch: Changes) -> pl.DataFrame:
        user_id = self._updater.user_ids(batch)
        update = self._update(shard, user_id.to_bytes(), batch)
        inferred = answerer.infer(update.user, update.records)
        return answerer.publish(user_id, update.user, update.records.newest_ms, inferred)[1]

    def _update(self, shard: int, user_ids: list[bytes], batch: Changes) -> Update:
        return self._updater.apply(batch, list(map(self._records[shard].get, user_ids)))
