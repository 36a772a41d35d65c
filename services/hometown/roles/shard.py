"""The owner of one shard of users: turns the shard's log into changes to their records."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, begins_run, bounds_of, group_by
from hometown.core.evidence import Channel
from hometown.core.rows import Rows
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.model import Model
from hometown.roles.changes import Changes, Kind
from hometown.roles.follower import Checkpoint, Follower
from hometown.roles.region_sets import describe_regions, translate
from hometown.roles.token_sets import TokenSets
from hometown.roles.wire import EventEvidence, Feed, Finding, Message, NoMoreWords, WordTable
from hometown.text.hashing import hash_bytes


class _Arrival(NamedTuple):
    offset: int
    rows: Rows
    is_late: Array


class _Gain(NamedTuple):
    """Users who gain rows of a finding's vectors."""

    offset: int
    time_ms: int
    user_id: Ragged
    rows: Ragged


@dataclass
class _Period:
    sets: dict[Channel, TokenSets] = field(default_factory=dict)
    table: list[WordTable] = field(default_factory=list)


class Shard(Follower):
    """Reading only takes note; `drain` does the work, so a lagging shard does it in bulk."""

    def __init__(self, model: Model, checkpoint: Checkpoint) -> None:
        self._timing = model.parameters.timing
        super().__init__(self._timing.period_s, checkpoint)
        self.waiting_rows = 0
        self._model = model
        self._regions = describe_regions(model)
        self._periods: defaultdict[int, _Period] = defaultdict(_Period)
        self._arrivals: list[_Arrival] = []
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
                    self._periods[message.bucket].table.append(message)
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
        parts = [self._post_changes(), self._word_changes(), self._event_changes()]
        self._arrivals, self._finished, self._evidence, self.waiting_rows = [], [], [], 0
        if not any(parts):
            return None
        changes = Changes.concat([part for part in parts if part])
        if self._is_replay(changes.offset.min()):
            return changes.take(np.flatnonzero(changes.offset >= self._resumed.done)) or None
        return changes

    def _read_feed(self, offset: int, feed: Feed) -> None:
        if (rows := self.ledger.unseen_rows(feed)) is not None:
            period = self._timing.period_of(rows.time_ms)
            is_late = self.ledger.is_closed(period)
            on_time = period[~is_late]
            self._open(on_time[begins_run(on_time)].tolist(), offset)
            self._arrivals.append(_Arrival(offset, rows, is_late))
            self.waiting_rows += len(rows)
        self.ledger.advance(feed)

    def _await_tables(self, periods: list[int], offset: int) -> set[int]:
        """Those of the periods that still want a table. One may overtake all its period's rows."""
        numbers = np.array(periods)
        self._open(numbers[~self.ledger.is_closed(numbers)].tolist(), offset)
        return self.ledger.unfinished.intersection(periods) - self.ledger.tabled

    def _post_changes(self) -> Changes | None:
        if not self._arrivals:
            return None
        offsets, parts, lateness = zip(*self._arrivals, strict=True)
        rows, is_late = Rows.concat(parts), np.concatenate(lateness)
        offset = np.repeat(offsets, [len(part) for part in parts])
        # Each period's rows side by side, each user's within them, and the late rows before all.
        period = np.where(is_late, -1, self._timing.period_of(rows.time_ms))
        order = np.lexsort((rows.user, period))
        rows, is_late, offset, period = (
            rows.take(order),
            is_late[order],
            offset[order],
            period[order],
        )

        mentioner = rows.user[rows.mentions.owners]
        is_news = ~self._model.knows_tie(mentioner, rows.mentions.values)
        is_tagged = rows.town != NO_TOWN
        tokens = {
            Channel.SL_WORDS: rows.words,
            Channel.MENTIONS: rows.mentions.keep(is_news & (rows.mentions.values != mentioner)),
            Channel.GEOTAGS: Ragged(rows.town[is_tagged].astype(np.uint32), bounds_of(is_tagged)),
        }
        tables = {
            Channel.SL_WORDS: self._model.words,
            Channel.MENTIONS: self._model.accounts,
            Channel.GEOTAGS: self._model.towns,
        }
        return Changes(
            rows.user_id,
            rows.user,
            np.where(is_late, Kind.LATE_POST, Kind.POST),
            offset,
            rows.time_ms,
            {c: tables[c].rows_of(self._first_uses(c, tokens[c], rows, period)) for c in tables},
            {channel: table.vectors for channel, table in tables.items()},
        )

    def _first_uses(self, channel: Channel, tokens: Ragged, rows: Rows, period: Array) -> Ragged:
        """Each row's tokens, less those that its author has already used in the period."""
        is_new = np.ones(len(tokens.values), bool)
        holders = np.flatnonzero((tokens.lengths > 0) & (period >= 0))
        periods, members = group_by(period[holders])
        for i, number in enumerate(periods.tolist()):
            own = holders[members[i]]
            firsts = own[begins_run(rows.user[own])]
            bounds = np.append(tokens.bounds[firsts], tokens.bounds[own[-1] + 1])
            span = slice(bounds[0], bounds[-1])
            sets = self._periods[number].sets.setdefault(channel, TokenSets())
            is_new[span] = sets.add(
                rows.user[firsts],
                rows.user_id.take(firsts),
                Ragged(tokens.values[span], bounds - bounds[0]),
            )
        return tokens.keep(is_new)

    def _word_changes(self) -> Changes | None:
        gains, tables, first_row = [], [], 0
        for offset, number in self._finished:
            period = self._periods.pop(number, _Period())
            count = sum(len(chunk.words) for chunk in period.table)
            if not count or Channel.SL_WORDS not in period.sets:
                continue
            index = KeyIndex(np.concatenate([chunk.words for chunk in period.table]))
            for user_id, words in period.sets[Channel.SL_WORDS].batches():
                found = index.find(words.values)
                rows = Ragged(found + first_row, words.bounds).keep(found >= 0)
                users = np.flatnonzero(rows.lengths)
                time_ms = number * self.ledger.span_ms
                gains.append(_Gain(offset, time_ms, user_id.take(users), rows.take(users)))
            tables += period.table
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
            np.full(len(user_id), Kind.FINDING),
            np.repeat(offsets, counts),
            np.repeat(times_ms, counts),
            {channel: Ragged.concat(rows)},
            {channel: vectors},
        )
