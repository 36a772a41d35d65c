"""From a shard's rows to changes: each user's tokens in each channel, once a period."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged, begins_run, group_by
from hometown.channels.sl_words import SL_WORDS
from hometown.core.rows import Rows
from hometown.core.token_sets import TokenSets
from hometown.model.model import Model
from hometown.records.changes import Changes, Kind, fingerprints


class Arrival(NamedTuple):
    """The rows of one message."""

    offset: int
    rows: Rows
    is_late: Array
    may_repeat: Array


class FirstUses:
    """Remembers what each user has used in each period that the shard holds."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sets: defaultdict[int, defaultdict[str, TokenSets]] = defaultdict(
            lambda: defaultdict(TokenSets)
        )

    def changes(self, arrivals: Sequence[Arrival]) -> tuple[Changes, Ragged]:
        """An entry for each row, and the words that its author had not yet used in the period."""
        offsets, parts, is_late, may_repeat = zip(*arrivals, strict=True)
        rows = Rows.concat(parts)
        period = self._model.parameters.timing.period_of(rows.time_ms)
        order = np.lexsort((rows.user, period))
        rows, period = rows.take(order), period[order]

        tokens = self._model.tokens(rows)
        unused = {name: self._unused(name, each, rows, period) for name, each in tokens.items()}
        changes = Changes(
            user_id=rows.user_id,
            user=rows.user,
            kind=np.where(np.concatenate(is_late)[order], Kind.LATE_POST, Kind.POST).astype("i1"),
            offset=np.repeat(offsets, [len(part) for part in parts])[order],
            time_ms=rows.time_ms,
            fingerprint=fingerprints(rows.post),
            may_repeat=np.concatenate(may_repeat)[order],
            claims=rows.claims,
            rows={name: self._model.tables[name].rows_of(own) for name, own in unused.items()},
            vectors={name: self._model.tables[name].vectors for name in unused},
        )
        return changes, unused[SL_WORDS.name]

    def words(self, period: int) -> Iterator[tuple[Ragged, Ragged]]:
        """The words used so far, as `TokenSets.batches` gives them."""
        return self._sets[period][SL_WORDS.name].batches()

    def end_period(self, period: int) -> None:
        self._sets.pop(period, None)

    def _unused(self, channel: str, tokens: Ragged, rows: Rows, period: Array) -> Ragged:
        """Each row's tokens, less those that its author has already used in the period."""
        is_new = np.ones(len(tokens.values), bool)
        holders = np.flatnonzero(tokens.lengths > 0)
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
