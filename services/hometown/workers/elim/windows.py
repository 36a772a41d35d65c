"""ELIM on the stream: a window's events, and each event's vector for the shards of its authors."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.core import limits
from hometown.core.answer import TIME_FORMAT
from hometown.methods.elim import Event, WindowEvents, WindowTooLargeError
from hometown.stream.bucket_worker import BucketResult, BucketWorker
from hometown.stream.buckets import Bucket, BucketCollector, Collected
from hometown.stream.messages import EventEvidence, Lane, Outgoing, chunks, shard_of
from hometown.stream.partition import Checkpoint, Retention

_TOWN_FIELDS = ["geonames_id", "place", "state", "country", "latitude", "longitude"]


class ElimWorker(BucketWorker):
    def _make_collector(self, checkpoint: Checkpoint, retention: Retention) -> BucketCollector:
        window_s = self._model.parameters.timing.window_s
        return BucketCollector(window_s, checkpoint, retention, limits.POSTS_PER_WINDOW)

    def examine(self, bucket: Bucket, collected: Collected) -> BucketResult:
        if bucket.number in self.collector.state.spent:
            return BucketResult()
        if bucket.rows is None:
            return BucketResult(is_refused=bucket.state.size > 0)
        try:
            found = self._model.detect_events(bucket.rows)
        except WindowTooLargeError:
            return BucketResult(is_refused=True)
        if not (len(found.vectors) or bucket.state.has_evidence):
            return BucketResult()
        evidence = list(self._evidence(bucket, bucket.rows.user, bucket.rows.user_id, found))
        bucket.state.has_evidence = True
        return BucketResult(evidence, [self._describe(event) for event in found.events])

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
        gazetteer = self._model.gazetteer
        position = int(gazetteer.positions(np.array([event.town]))[0])
        return gazetteer.towns[_TOWN_FIELDS].row(position, named=True) | {
            "started_at": _iso_time(event.first_ms),
            "ended_at": _iso_time(event.last_ms),
            "terms": list(event.terms),
            "posts": int(event.posts),
            "users": int(event.users),
        }


def _iso_time(time_ms: int) -> str:
    return datetime.fromtimestamp(int(time_ms) // 1000, UTC).strftime(TIME_FORMAT)
