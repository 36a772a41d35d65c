"""The owner of one shard of users: turns the shard's log into changes to their records."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hometown.arrays import KeyIndex, Ragged, begins_run
from hometown.core.evidence import Channel
from hometown.model.model import Model
from hometown.records.changes import Changes, Kind
from hometown.records.region_sets import describe_regions, translate
from hometown.stream.messages import EventEvidence, Feed, Finding, Message, NoMoreWords, WordTable
from hometown.stream.partition import Checkpoint, Follower
from hometown.text.hashing import hash_bytes
from hometown.workers.olim.first_uses import Arrival, FirstUses

_ROWS_AT_ONCE = 50_000
"""So many are turned into changes as soon as they have come, while they are still in the cache."""


class _Gain(NamedTuple):
    """Users who gain rows of a finding's vectors."""

    offset: int
    time_ms: int
    user_id: Ragged
    rows: Ragged


class Shard(Follower):
    """Changes wait until `drain`, so that a lagging shard writes a user once for many posts."""

    def __init__(self, model: Model, checkpoint: Checkpoint) -> None:
        self._timing = model.parameters.timing
        super().__init__(self._timing.period_s, checkpoint)
        self.waiting_rows = 0
        self._regions = describe_regions(model)
        self._first_uses = FirstUses(model)
        self._tables: defaultdict[int, list[WordTable]] = defaultdict(list)
        self._arrivals: list[Arrival] = []
        self._posted: list[Changes] = []
        self._evidence: list[tuple[int, EventEvidence]] = []
        self._finished: list[tuple[int, int]] = []

    def read(self, offset: int, message: Message) -> None:
        match message:
            case Feed():
                self._read_feed(offset, message)
            case EventEvidence():
                if self.ledger.admit(message):
                    self._evidence.append((offset, message))
            case WordTable():
                awaited = self._await_tables([message.bucket], offset)
                if self.ledger.admit(message) and awaited:
                    self._tables[message.bucket].append(message)
                    if message.is_last:
                        self.ledger.tabled.add(message.bucket)
            case NoMoreWords():
                self.ledger.tabled |= self._await_tables(message.periods, offset)
        for period in self.ledger.tabled - self.ledger.open:
            self._finished.append((offset, period))
            self._finish(period)
        self.position = offset + 1

    def drain(self) -> Changes | None:
        """All that the messages since the last call add to records."""
        self._digest_arrivals()
        parts = [*self._posted, self._word_changes(), self._event_changes()]
        self._posted, self._finished, self._evidence, self.waiting_rows = [], [], [], 0
        if not any(parts):
            return None
        changes = Changes.concat([part for part in parts if part])
        if self._is_replay(changes.offset.min()):
            return changes.where(changes.offset >= self._resumed.done) or None
        return changes

    def _read_feed(self, offset: int, feed: Feed) -> None:
        if (rows := self.ledger.unseen_rows(feed)) is not None:
            period = self._timing.period_of(rows.time_ms)
            is_late = self.ledger.is_closed(period)
            on_time = period[~is_late]
            self._open(on_time[begins_run(on_time)].tolist(), offset)
            self._arrivals.append(Arrival(offset, rows, is_late))
            self.waiting_rows += len(rows)
            if self.waiting_rows - sum(map(len, self._posted)) >= _ROWS_AT_ONCE:
                self._digest_arrivals()
        self.ledger.advance(feed)

    def _await_tables(self, periods: list[int], offset: int) -> set[int]:
        """Those of the periods that still want a table. One may overtake all its period's rows."""
        numbers = np.array(periods)
        self._open(numbers[~self.ledger.is_closed(numbers)].tolist(), offset)
        return self.ledger.unfinished.intersection(periods) - self.ledger.tabled

    def _digest_arrivals(self) -> None:
        if self._arrivals:
            self._posted.append(self._first_uses.changes(self._arrivals))
            self._arrivals = []

    def _word_changes(self) -> Changes | None:
        gains, tables, first_row = [], [], 0
        for offset, number in self._finished:
            used, table = self._first_uses.end_period(number), self._tables.pop(number, [])
            if not (count := sum(len(chunk.words) for chunk in table)):
                continue
            index = KeyIndex(np.concatenate([chunk.words for chunk in table]))
            for user_id, words in used:
                found = index.find(words.values)
                rows = Ragged(found + first_row, words.bounds).keep(found >= 0)
                users = np.flatnonzero(rows.lengths)
                time_ms = number * self.ledger.span_ms
                gains.append(_Gain(offset, time_ms, user_id.take(users), rows.take(users)))
            tables += table
            first_row += count
        return self._finding_changes(Channel.TL_WORDS, gains, [*tables])

    def _event_changes(self) -> Changes | None:
        gains, first_row = [], 0
        for offset, evidence in self._evidence:
            rows = Ragged(
                evidence.rows.astype(np.int32) + first_row, np.arange(len(evidence.rows) + 1)
            )
            time_ms = evidence.bucket * self._timing.window_s * 1000
            gains.append(_Gain(offset, time_ms, evidence.user_id, rows))
            first_row += len(evidence.vectors)
        return self._finding_changes(Channel.EVENTS, gains, [each for _, each in self._evidence])

    def _finding_changes(
        self, channel: Channel, gains: list[_Gain], findings: list[Finding]
    ) -> Changes | None:
        if not gains:
            return None
        offsets, times_ms, user_ids, rows = zip(*gains, strict=True)
        user_id, counts = Ragged.concat(user_ids), [len(each) for each in user_ids]
        vectors = np.concatenate([translate(f.vectors, f.regions, self._regions) for f in findings])
        return Changes(
            user_id,
            hash_bytes(user_id),
            np.full(len(user_id), Kind.FINDING, np.int8),
            np.repeat(offsets, counts),
            np.repeat(times_ms, counts),
            {channel: Ragged.concat(rows)},
            {channel: vectors},
        )
