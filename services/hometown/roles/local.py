"""The roles wired together in one process, for `infer` and `evaluate`."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.core.rows import Rows
from hometown.methods.fusion import ALL_METHODS
from hometown.model.model import Model
from hometown.roles.answers import Answerer
from hometown.roles.bucketer import Bucketer, keep_placed_text
from hometown.roles.changes import Changes
from hometown.roles.findings import EventFinder, Finder, WordFinder
from hometown.roles.follower import Checkpoint
from hometown.roles.shard import Shard
from hometown.roles.spool import in_time_order
from hometown.roles.updates import Updater
from hometown.roles.watermark import screen_times
from hometown.roles.wire import Feed, Lane, Mark, Outgoing, Sourced

_BATCH_ROWS = 200_000
_COALESCED_ROWS = 1_500_000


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
    for rows, watermark_ms in in_time_order(screened, _BATCH_ROWS):
        pipeline.feed(rows.where(~np.isin(rows.user, forgotten())), watermark_ms)
    answers = pipeline.answers(Answerer(model, methods, min_confidence), users, forgotten())
    return Inference(answers, pipeline.events, pipeline.refused_windows)


class _Pipeline:
    """One partition of each inner topic, and a dictionary where Redis would be."""

    def __init__(self, model: Model, *, finds_events: bool) -> None:
        self.events: list[dict[str, Any]] = []
        self.refused_windows = 0
        self._model = model
        self._bucketer = Bucketer(model, dict.fromkeys(Lane, 1))
        self._finders: dict[Lane, Finder] = {Lane.PERIODS: WordFinder(model, 1)}
        if finds_events:
            self._finders[Lane.WINDOWS] = EventFinder(model, 1)
        self._gatherers = {lane: f.gatherer(Checkpoint()) for lane, f in self._finders.items()}
        self._shard = Shard(model, Checkpoint())
        self._updater = Updater(model, dict[int, bytes]().__getitem__)
        self._records: dict[bytes, bytes] = {}
        self._offsets: Counter[Lane] = Counter()
        self._rows_fed = 0

    def feed(self, rows: Rows, watermark_ms: int) -> None:
        offset = np.arange(len(rows)) + self._rows_fed
        self._rows_fed += len(rows)
        posts = Sourced(rows, np.zeros(len(rows), np.int32), offset)
        marks = [Mark(0, 1, self._rows_fed, watermark_ms)]
        self._deliver(self._bucketer.route(posts, marks, is_backlog=True))
        if self._shard.waiting_rows >= _COALESCED_ROWS:
            self._write()

    def answers(
        self, answerer: Answerer, users: pl.Series | None, forgotten: Array
    ) -> pl.DataFrame:
        self._write()
        known = Ragged.from_bytes(list(self._records)).to_strings()
        wanted = pl.concat([known, self._model.named_user_ids]).unique()
        if users is not None:
            wanted = wanted.filter(wanted.is_in(users.implode()))
        everyone = Changes.refresh(Ragged.from_strings(wanted))
        everyone = everyone.take(np.flatnonzero(~np.isin(everyone.user, forgotten)))

        frames = []
        for batch in list(everyone.by_user(self._updater.batch_users)) or [everyone]:
            update = self._updater.apply(
                batch, list(map(self._records.get, batch.user_id.to_bytes()))
            )
            inferred = answerer.infer(update.user, update.records)
            newest_ms = update.records.newest_ms
            frames.append(answerer.publish(batch.user_id, update.user, newest_ms, inferred)[1])
        answers = pl.concat(frames)
        if users is None:
            return answers.sort("user_id")
        return users.to_frame("user_id").join(answers, "user_id", "left", maintain_order="left")

    def _deliver(self, messages: Iterable[Outgoing]) -> None:
        for lane, _, message in messages:
            offset = self._offsets[lane]
            self._offsets[lane] += 1
            if lane is Lane.INBOX:
                self._shard.read(offset, message)
            elif lane in self._finders and isinstance(message, Feed):
                for bucket in self._gatherers[lane].read(offset, message).closed:
                    findings = self._finders[lane].find(0, bucket)
                    self.events += findings.events
                    self.refused_windows += findings.is_refused
                    self._deliver(findings.outgoing)

    def _write(self) -> None:
        if changes := self._shard.drain():
            for batch in changes.by_user(self._updater.batch_users):
                user_ids = self._updater.user_ids(batch).to_bytes()
                update = self._updater.apply(batch, list(map(self._records.get, user_ids)))
                blobs = update.records.pack(self._updater.regions)
                self._records.update(zip(user_ids, blobs, strict=True))
