"""ELIM on the stream: a window's events, and each event's vector for the shards of its authors."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.core import limits
from hometown.methods.elim import Event, WindowEvents, WindowTooLargeError, detect_events
from hometown.methods.elim.default import DefaultDetector
from hometown.methods.elim.event import LEAST_PEOPLE
from hometown.methods.elim.incident import iso_time, town_fields
from hometown.methods.elim.sample import Sample
from hometown.methods.elim.summary import Summary
from hometown.methods.elim.terms import MOST_TERMS
from hometown.stream.bucket_worker import BucketResult, BucketWorker
from hometown.stream.buckets import Bucket, BucketCollector, Collected
from hometown.stream.messages import EventEvidence, Lane, Outgoing, chunks, shard_of
from hometown.stream.partition import Checkpoint, Retention

_ROWS_IN_A_LOOK = 200_000
_GROWTH_WORTH_TELLING = 1.5


@dataclass
class _Look:
    size: int = 0
    told: dict[tuple[int, int], int] = field(default_factory=dict)
    """How many people each event had when it was last sent, by its onset's term and town."""

    def is_news(self, event: Event) -> bool:
        """If so, it counts as told."""
        if event.onset is None:
            return False
        key = event.onset.term, event.onset.town
        if is_news := event.users >= _GROWTH_WORTH_TELLING * self.told.get(key, 0):
            self.told[key] = event.users
        return is_news


class ElimWorker(BucketWorker):
    summarises = True
    """Summaries are only for incidents."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._looks: dict[int, _Look] = {}

    def _make_collector(self, checkpoint: Checkpoint, retention: Retention) -> BucketCollector:
        window_s = self._model.parameters.timing.window_s
        return BucketCollector(window_s, checkpoint, retention, limits.POSTS_PER_WINDOW)

    def examine(self, bucket: Bucket, collected: Collected) -> BucketResult:
        self._looks.pop(bucket.number, None)
        if bucket.number in self.collector.state.spent:
            return BucketResult()
        size = bucket.state.size
        # A thin archive has tens of thousands of windows that are too small for any event.
        if size < self._model.parameters.events.min_size and not self.summarises:
            return BucketResult()
        # An empty summary retracts whatever a look announced.
        nothing = Summary(bucket.number, size, 0, [], Sample())
        if bucket.rows is None:
            return BucketResult(summary=nothing, is_refused=size > 0)
        window, sites = self._model.window(bucket.rows), self._model.sites(bucket.rows)
        try:
            found = detect_events(window, sites)
        except WindowTooLargeError:
            return BucketResult(summary=nothing, is_refused=True)
        result = BucketResult()
        if self.summarises:
            sample = Sample.of(window, sites)
            result.summary = Summary.of(bucket.number, size, window.volume, found.events, sample)
        if len(found.vectors) or found.events or bucket.state.has_evidence:
            rows = bucket.rows
            result.outgoing = list(self._evidence(bucket, rows.user, rows.user_id, found))
            result.events = [self._describe(event) for event in found.events]
            bucket.state.has_evidence = True
        return result

    def look(self) -> Summary | None:
        """The events so far of the window that last got posts, if any is new or has much grown."""
        state = self.collector.state
        grown = [
            (bucket.last_post, number)
            for number, bucket in state.buckets.items()
            if bucket.is_open
            and not bucket.closed_size
            and number not in state.spent
            and bucket.size >= max(LEAST_PEOPLE, self._looks.get(number, _Look()).size + 1)
        ]
        # The thesis's detector knows no onsets, and is too slow to repeat.
        if not grown or self._model.parameters.events.clustering != "bursts":
            return None
        number = max(grown, key=lambda each: each[0].posts)[1]
        look = self._looks.setdefault(number, _Look())
        look.size = state.buckets[number].size
        if not (rows := self.collector.newest_rows(number, _ROWS_IN_A_LOOK)):
            return None
        window = self._model.window(rows)
        try:
            events = DefaultDetector(window, self._model.sites(rows)).events
        except WindowTooLargeError:
            return None
        news = list(filter(look.is_news, events))
        return Summary.of(number, look.size, window.volume, news, None) if news else None

    def _evidence(
        self, bucket: Bucket, user: Array, user_ids: Ragged, found: WindowEvents
    ) -> Iterator[Outgoing]:
        # Sorting makes the chunks independent of the order in which the rows arrived.
        order = np.lexsort((user[found.authors.values], found.authors.owners))
        authors, events = found.authors.values[order], found.authors.owners[order]
        shards, is_revision = shard_of(user[authors], self._shards), bucket.state.has_evidence
        vector_bytes = found.vectors.shape[1] * found.vectors.itemsize
        # A revision also goes to the shards whose users are no longer in any event.
        for shard in range(self._shards) if is_revision else np.unique(shards).tolist():
            user_id, event = user_ids.take(authors[shards == shard]), events[shards == shard]
            sizes_bytes = user_id.lengths + 16 + (np.diff(event, prepend=-1) > 0) * vector_bytes
            for chunk, (start, stop) in enumerate(chunks(sizes_bytes)):
                used, vector_rows = np.unique(event[start:stop], return_inverse=True)
                message = EventEvidence(
                    owner=self._owner,
                    serial=(bucket.closed_at, bucket.number, chunk),
                    regions=self._regions,
                    vectors=found.vectors[used],
                    user_id=user_id.slice(start, stop),
                    rows=vector_rows,
                    is_revision=is_revision,
                )
                yield Outgoing(Lane.INBOX, shard, message)

    def _describe(self, event: Event) -> dict[str, Any]:
        return town_fields(self._model.gazetteer, event.town) | {
            "started_at": iso_time(event.first_ms),
            "ended_at": iso_time(event.last_ms),
            "terms": list(event.terms)[:MOST_TERMS],
            "posts": event.posts,
            "users": event.users,
        }
