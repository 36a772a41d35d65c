"""Migrates a checkpoint of format 1, which held only the state at its start.

Its stretch of the log is read once more by format 1's rules, to learn which buckets were still
unfinished at its end.
"""

from collections.abc import Iterable

import msgspec
import numpy as np

from hometown.stream.messages import Feed, Message, NoMoreWords, SourceMark, WordTable
from hometown.stream.partition import BucketState, Checkpoint
from hometown.stream.progress import Seen


class Checkpoint1(msgspec.Struct):
    start: int = 0
    done: int = 0
    ledger: bytes = b""


class _Source(msgspec.Struct, array_like=True):
    through: int = 0
    watermark_ms: int = 0
    idle_at_ms: int | None = None
    promised_ms: int = 0
    idle_marks: int = 0


class _Ledger(msgspec.Struct):
    span_ms: int
    sources: dict[int, _Source] = {}
    source_count: int = 1
    watermark_ms: int = 0
    open: set[int] = set()
    closed_early: set[int] = set()
    tabled: set[int] = set()
    serials: dict[str, tuple[int, int, int]] = {}

    def is_closed(self, number: int) -> bool:
        return number < self.watermark_ms // self.span_ms or number in self.closed_early

    def reach(self, number: int, through: int) -> None:
        source = self.sources.setdefault(number, _Source())
        if through > source.through:
            source.through, source.idle_at_ms = through, None
            for each in self.sources.values():
                each.idle_marks = 0

    def advance(self, marks: list[SourceMark]) -> None:
        sources = self.sources.values()
        for mark in marks:
            self.source_count = max(self.source_count, mark.source_count)
            self.reach(mark.source, mark.through)
            source = self.sources[mark.source]
            source.watermark_ms = max(source.watermark_ms, mark.watermark_ms)
            if mark.caught_up_ms is not None and mark.through == source.through:
                source.watermark_ms = max(source.watermark_ms, source.promised_ms)
                source.idle_at_ms, source.idle_marks = mark.caught_up_ms, source.idle_marks + 1
                active = [each.watermark_ms for each in sources if each.idle_at_ms is None]
                if active and len(sources) == self.source_count:
                    source.promised_ms = min(active)
        if marks and len(sources) >= self.source_count:
            self.watermark_ms = max(self.watermark_ms, min(s.watermark_ms for s in sources))
            if all(source.idle_marks >= 2 for source in sources):
                passed = min(source.idle_at_ms or 0 for source in sources) // self.span_ms
                self.closed_early |= {number for number in self.open if number < passed}


def migrate(old: Checkpoint1, log: Iterable[tuple[int, Message]], *, is_shard: bool) -> Checkpoint:
    """`log` holds the messages from the checkpoint's `start` up to its `done`."""
    if not old.ledger:
        return Checkpoint(start=old.start, done=old.done)
    ledger = msgspec.msgpack.decode(old.ledger, type=_Ledger)
    seen = Seen({number: each.through for number, each in ledger.sources.items()}, ledger.serials)
    new = Checkpoint(old.start, seen.copy(), old.done)
    for offset, message in log:
        if isinstance(message, Feed):
            posts = seen.admit_rows(message)
            times_ms = posts.rows.time_ms if posts else np.empty(0, np.int64)
            numbers = np.append(times_ms // ledger.span_ms, message.periods).astype(np.int64)
            for number, count in zip(*np.unique(numbers, return_counts=True), strict=True):
                if not ledger.is_closed(number := int(number)):
                    ledger.open.add(number)
                    bucket = new.buckets.setdefault(number, BucketState(offset, is_live=True))
                    bucket.size += int(count) - (number in message.periods)
            for source in np.unique(posts.source).tolist() if posts else ():
                ledger.reach(source, seen.through[source])
            ledger.advance(message.marks)
        elif isinstance(message, NoMoreWords):
            ledger.tabled.update(message.periods)
        elif isinstance(message, WordTable) and message.is_last:
            ledger.tabled.add(message.bucket)

    for number in list(new.buckets):
        if number in ledger.tabled if is_shard else ledger.is_closed(number):
            del new.buckets[number]
    for number, each in ledger.sources.items():
        new.clock.note(SourceMark(number, ledger.source_count, each.through, each.watermark_ms))
    if is_shard:
        new.dropped.all_below = ledger.watermark_ms // ledger.span_ms
        for number in ledger.closed_early | ledger.tabled:
            new.dropped.add(number)
    return new
