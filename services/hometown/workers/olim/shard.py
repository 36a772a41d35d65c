"""The owner of one shard of users: turns the shard's log into changes to their records.

Records always hold a period's latest TL-words for all the words used in it so far, and each
window's latest events. When late posts revise either, the earlier evidence is taken back.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, group_by
from hometown.model.model import Model
from hometown.records.changes import Changes, Kind
from hometown.records.layout import describe_regions, translate
from hometown.stream.messages import (
    EventEvidence,
    Feed,
    GeotagScrub,
    Message,
    NoMoreWords,
    Offsets,
    Sourced,
    WordTable,
)
from hometown.stream.partition import (
    KEEP_FOR_LATE_POSTS,
    BucketState,
    Checkpoint,
    PartitionState,
    Retention,
)
from hometown.stream.progress import covers
from hometown.workers.olim.first_uses import Arrival, FirstUses

_ROWS_AT_ONCE = 50_000
"""So many are turned into changes as soon as they have come, while they are still in the cache."""


@dataclass(frozen=True)
class _TlWords:
    began_at: int
    channel: str
    index: KeyIndex
    vectors: Array


@dataclass
class _Evidence:
    """What has come for one period."""

    tl_words: _TlWords | None = None
    table_chunks: list[WordTable] = field(default_factory=list)
    events: dict[int, list[EventEvidence]] = field(default_factory=dict)


class Shard(PartitionState):
    """Changes wait until `drain`, so that a lagging shard writes a user once for many posts."""

    def __init__(
        self, model: Model, checkpoint: Checkpoint, retention: Retention = KEEP_FOR_LATE_POSTS
    ) -> None:
        super().__init__(checkpoint, retention)
        self.waiting_rows = 0
        self._timing = model.parameters.timing
        self._regions = describe_regions(model)
        self._written_before = checkpoint.done
        self._first_uses = FirstUses(model)
        self._evidence: defaultdict[int, _Evidence] = defaultdict(_Evidence)
        self._arrivals: list[Arrival] = []
        self._undigested_rows = 0
        self._changes: list[Changes] = []

    def read(self, offset: int, message: Message) -> None:
        is_new = self._step_to(offset)
        match message:
            case Feed():
                self._read_feed(offset, message, is_new=is_new)
            case EventEvidence() if self._seen.admit(message):
                self._read_events(offset, message)
            case WordTable() if self._seen.admit(message):
                self._read_table(offset, message)
                if message.is_last:
                    self._note_answer(offset, message.bucket, message.through)
            case NoMoreWords():
                for number in message.periods:
                    self._note_answer(offset, number, message.through)
            case GeotagScrub():
                self._keep(Changes.of(message.user_id, Kind.SCRUB, offset))

    def drain(self) -> Changes | None:
        """All that the messages since the last call do to records."""
        self._digest_arrivals()
        parts, self._changes, self.waiting_rows = self._changes, [], 0
        return Changes.concat(parts) if parts else None

    def _begin(self, number: int, offset: int) -> BucketState:
        return BucketState(offset, may_repeat=number in self.state.dropped)

    def _discard(self, number: int) -> None:
        self._digest_arrivals()
        self._first_uses.end_period(number)
        self._evidence.pop(number, None)
        self.state.dropped.add(number)

    def _keep(self, changes: Changes) -> None:
        if changes := changes.where(changes.offset >= self._written_before):
            self._changes.append(changes)

    def _read_feed(self, offset: int, feed: Feed, *, is_new: bool) -> None:
        if posts := self._seen.admit_rows(feed):
            self._read_posts(offset, posts, is_new=is_new)
        if is_new and feed.marks:
            for mark in feed.marks:
                self.state.clock.note(mark)
            for bucket in self.state.buckets.values():
                self._close_if_answered(bucket)
            self._drop_old_buckets()

    def _read_posts(self, offset: int, posts: Sourced, *, is_new: bool) -> None:
        is_wanted, is_late, may_repeat = np.zeros((3, len(posts.rows)), bool)
        numbers, members = group_by(self._timing.period_of(posts.rows.time_ms))
        for i, number in enumerate(numbers.tolist()):
            if (bucket := self._bucket(number, offset)) is None:
                continue
            own = members[i]
            is_wanted[own], may_repeat[own] = True, bucket.may_repeat
            is_late[own] = bucket.may_repeat or bool(bucket.answered)
            # Undated posts have periods below zero, which have no owner to wait for.
            if is_new and number >= 0:
                bucket.is_open = True
                reached = np.zeros(posts.source.max() + 1, np.int64)
                np.maximum.at(reached, posts.source[own], posts.offset[own] + 1)
                bucket.reached |= {s: end for s, end in enumerate(reached.tolist()) if end}
        rows = posts.rows.where(is_wanted)
        self._arrivals.append(Arrival(offset, rows, is_late[is_wanted], may_repeat[is_wanted]))
        self.waiting_rows += len(rows)
        self._undigested_rows += len(rows)
        if self._undigested_rows >= _ROWS_AT_ONCE:
            self._digest_arrivals()

    def _note_answer(self, offset: int, number: int, through: Offsets | None) -> None:
        if (bucket := self._bucket(number, offset)) and offset >= self.state.done:
            for source, end in (self._seen.through if through is None else through).items():
                bucket.answered[source] = max(bucket.answered.get(source, 0), end)
            self._close_if_answered(bucket)

    def _close_if_answered(self, bucket: BucketState) -> None:
        """An answer may overtake the rows that it speaks of, or be overtaken by later ones."""
        if (
            bucket.is_open
            and covers(bucket.answered, bucket.reached)
            and covers(self._seen.through, bucket.answered)
        ):
            self._close(bucket)

    def _digest_arrivals(self) -> None:
        arrivals, self._arrivals = self._arrivals, []
        if not self._undigested_rows:
            return
        self._undigested_rows = 0
        changes, new_words = self._first_uses.changes(arrivals)
        self._keep(changes)
        numbers, members = group_by(self._timing.period_of(changes.time_ms))
        for i, number in enumerate(numbers.tolist()):
            if number in self._evidence and self._evidence[number].tl_words:
                own = members[i]
                used = changes.user_id.take(own), new_words.take(own)
                self._count_tl_words(number, *used, Kind.EVIDENCE, changes.offset[own])

    def _read_table(self, offset: int, chunk: WordTable) -> None:
        number = chunk.bucket
        if (bucket := self._bucket(number, offset)) is None or number in self.state.spent:
            return
        held = self._evidence[number]
        # An owner that has dropped the period makes its next table of the late posts alone.
        if held.tl_words and held.tl_words.began_at != chunk.began_at:
            return
        held.table_chunks = [c for c in held.table_chunks if c.closed_at == chunk.closed_at]
        held.table_chunks.append(chunk)
        if not chunk.is_last:
            return
        table, held.table_chunks = held.table_chunks, []
        words = np.concatenate([each.words for each in table])
        if not (len(words) or held.tl_words):
            return
        self._digest_arrivals()
        self._count_period(number, Kind.RETRACTION, offset)
        vectors = np.concatenate([translate(c.vectors, c.regions, self._regions) for c in table])
        held.tl_words = _TlWords(chunk.began_at, chunk.channel, KeyIndex(words), vectors)
        bucket.has_evidence = True
        self._count_period(number, Kind.EVIDENCE, offset)

    def _count_period(self, number: int, kind: Kind, offset: int) -> None:
        if offset >= self._written_before:
            for user_id, words in self._first_uses.words(number):
                self._count_tl_words(number, user_id, words, kind, np.full(len(words), offset))

    def _count_tl_words(
        self, number: int, user_id: Ragged, words: Ragged, kind: Kind, offset: Array
    ) -> None:
        if table := self._evidence[number].tl_words:
            found = table.index.find(words.values)
            rows = Ragged(found, words.bounds).keep(found >= 0)
            users = np.flatnonzero(rows.lengths)
            time_ms = number * self._timing.period_s * 1000
            changes = Changes.of(user_id.take(users), kind, offset[users], time_ms)
            changes.may_repeat[:] = self.state.buckets[number].may_repeat
            self._keep(changes.adding(table.channel, rows.take(users), table.vectors))

    def _read_events(self, offset: int, chunk: EventEvidence) -> None:
        time_ms = chunk.bucket * self._timing.window_s * 1000
        number = time_ms // (self._timing.period_s * 1000)
        if (bucket := self._bucket(number, offset)) is None:
            return
        events = self._evidence[number].events
        if chunk.is_revision and bucket.may_repeat and chunk.bucket not in events:
            return  # What it revises may have been dropped, and cannot be taken back.
        held = events.setdefault(chunk.bucket, [])
        steps = [(old, Kind.RETRACTION) for old in held if old.closed_at != chunk.closed_at]
        held[:] = [chunk] if steps else [*held, chunk]
        for each, kind in [*steps, (chunk, Kind.EVIDENCE)]:
            rows = Ragged(each.rows.astype(np.int32), np.arange(len(each.rows) + 1))
            vectors = translate(each.vectors, each.regions, self._regions)
            changes = Changes.of(each.user_id, kind, offset, time_ms)
            self._keep(changes.adding(each.channel, rows, vectors))
