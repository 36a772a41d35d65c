"""From a shard's rows to changes: each user's words, mentions and geotags, once a period."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged, begins_run, group_by
from hometown.core.evidence import Channel
from hometown.core.rows import Rows
from hometown.core.token_sets import TokenSets
from hometown.model.model import Model
from hometown.records.changes import Changes, Kind

_LATE = -1


class Arrival(NamedTuple):
    """The rows of one message."""

    offset: int
    rows: Rows
    is_late: Array


class FirstUses:
    """Remembers what each user has used in each open period."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tables = {
            Channel.SL_WORDS: model.tables["sl_words"],
            Channel.MENTIONS: model.tables["mentions"],
            Channel.GEOTAGS: model.tables["geotags"],
        }
        self._sets: defaultdict[int, defaultdict[Channel, TokenSets]] = defaultdict(
            lambda: defaultdict(TokenSets)
        )

    def changes(self, arrivals: Sequence[Arrival]) -> Changes:
        offsets, parts, lateness = zip(*arrivals, strict=True)
        rows = Rows.concat(parts)
        offset = np.repeat(offsets, [len(part) for part in parts])
        period = self._model.parameters.timing.period_of(rows.time_ms)
        period[np.concatenate(lateness)] = _LATE
        # Each period's rows side by side, each user's within them, and the late rows before all.
        order = np.lexsort((rows.user, period))
        rows, offset, period = rows.take(order), offset[order], period[order]

        tokens = {Channel[name.upper()]: own for name, own in self._model.tokens(rows).items()}
        return Changes(
            rows.user_id,
            rows.user,
            np.where(period == _LATE, Kind.LATE_POST, Kind.POST).astype(np.int8),
            offset,
            rows.time_ms,
            {
                channel: table.rows_of(self._unused(channel, tokens[channel], rows, period))
                for channel, table in self._tables.items()
            },
            {channel: table.vectors for channel, table in self._tables.items()},
        )

    def end_period(self, number: int) -> Iterator[tuple[Ragged, Ragged]]:
        """Forget a period, and give its users' words as `TokenSets.batches` does."""
        words = self._sets[number][Channel.SL_WORDS]
        del self._sets[number]
        return words.batches()

    def _unused(self, channel: Channel, tokens: Ragged, rows: Rows, period: Array) -> Ragged:
        """Each row's tokens, less those that its author has already used in the period."""
        is_new = np.ones(len(tokens.values), bool)
        holders = np.flatnonzero((tokens.lengths > 0) & (period != _LATE))
        periods, members = group_by(period[holders])
        for i, number in enumerate(periods.tolist()):
            own = holders[members[i]]
            firsts = own[begins_run(rows.user[own])]
            start, stop = own[0], own[-1] + 1
            is_new[tokens.bounds[start] : tokens.bounds[stop]] = self._sets[number][channel].add(
                rows.user[firsts],
                rows.user_id.take(firsts),
                tokens.slice(start, stop).join(firsts - start),
            )
        return tokens.keep(is_new)
