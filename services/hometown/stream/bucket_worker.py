"""What the owner of a closed bucket sends to the shards: event evidence, or TL-words."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hometown.arrays import group_by
from hometown.core import limits
from hometown.core.answer import TIME_FORMAT
from hometown.core.rows import Rows
from hometown.methods.elim import Event, WindowEvents, WindowTooLargeError
from hometown.model.model import Model
from hometown.records.region_sets import describe_regions
from hometown.stream.buckets import Bucket, Gatherer
from hometown.stream.messages import (
    EventEvidence,
    Lane,
    NoMoreWords,
    Outgoing,
    WordTable,
    chunks,
    shard_of,
)
from hometown.stream.partition import Checkpoint


@dataclass
class Findings:
    outgoing: list[Outgoing] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    words: int = 0
    is_refused: bool = False


class Finder(ABC):
    """The work that sets windows and periods apart. The same bucket gives the same messages."""

    def __init__(self, model: Model, shards: int) -> None:
        self._model = model
        self._shards = shards
        self._regions = describe_regions(model)

    @abstractmethod
    def gatherer(self, checkpoint: Checkpoint) -> Gatherer: ...

    @abstractmethod
    def find(self, owner: int, bucket: Bucket) -> Findings: ...

    def answer_late(self, buckets: list[int]) -> list[Outgoing]:
        """What shards must hear when rows reach buckets that have closed."""
        return []


class EventFinder(Finder):
    """ELIM: a window's events, and each event's vector for the shards of its authors."""

    def gatherer(self, checkpoint: Checkpoint) -> Gatherer:
        window_s = self._model.parameters.timing.window_s
        return Gatherer(window_s, checkpoint, limits.POSTS_PER_WINDOW)

    def find(self, owner: int, bucket: Bucket) -> Findings:
        if (rows := bucket.rows) is None:
            return Findings(is_refused=bucket.size > 0)
        try:
            found = self._model.detect_events(rows)
        except WindowTooLargeError:
            return Findings(is_refused=True)
        if not len(found.vectors):
            return Findings()
        evidence = list(self._evidence(owner, bucket, rows, found))
        return Findings(evidence, [self._describe(event) for event in found.events])

    def _evidence(
        self, owner: int, bucket: Bucket, rows: Rows, found: WindowEvents
    ) -> Iterator[Outgoing]:
        # Sorting makes the chunks independent of the order in which the rows arrived.
        order = np.lexsort((rows.user[found.authors.values], found.authors.owners))
        authors, events = found.authors.values[order], found.authors.owners[order]
        shards, members = group_by(shard_of(rows.user[authors], self._shards))
        for i, shard in enumerate(shards.tolist()):
            user_id, event = rows.user_id.take(authors[members[i]]), events[members[i]]
            begins_event = np.diff(event, prepend=-1) > 0
            sizes_bytes = user_id.lengths + 16 + begins_event * found.vectors[0].nbytes
            for chunk, (start, stop) in enumerate(chunks(sizes_bytes)):
                used, vector_rows = np.unique(event[start:stop], return_inverse=True)
                message = EventEvidence(
                    owner=owner,
                    serial=(bucket.closed_at, bucket.number, chunk),
                    regions=self._regions,
                    vectors=found.vectors[used],
                    user_id=user_id.slice(start, stop),
                    rows=vector_rows,
                )
                yield Outgoing(Lane.INBOX, shard, message)

    def _describe(self, event: Event) -> dict[str, Any]:
        gazetteer = self._model.gazetteer
        position = int(gazetteer.positions(np.array([event.town]))[0])
        town = gazetteer.towns.drop("population").row(position, named=True)
        return town | {
            "started_at": _iso_time(event.first_ms),
            "ended_at": _iso_time(event.last_ms),
            "terms": list(event.terms),
            "posts": int(event.posts),
            "users": int(event.users),
        }


class WordFinder(Finder):
    """OLIM: a period's TL-words, for every shard."""

    def gatherer(self, checkpoint: Checkpoint) -> Gatherer:
        return Gatherer(self._model.parameters.timing.period_s, checkpoint)

    def answer_late(self, buckets: list[int]) -> list[Outgoing]:
        return self._to_every_shard(NoMoreWords(buckets)) if buckets else []

    def find(self, owner: int, bucket: Bucket) -> Findings:
        if (rows := bucket.rows) is None:
            return Findings(self.answer_late([bucket.number]))
        table = self._model.temporal_words(rows)
        local = table.rows >= 0
        words, vectors = table.keys[local].astype(np.uint32), table.vectors[table.rows[local]]
        row_bytes = words.itemsize + vectors.shape[1] * vectors.itemsize
        findings = Findings(words=len(words))
        for chunk, (start, stop) in enumerate(chunks(np.full(len(words), row_bytes))):
            findings.outgoing += self._to_every_shard(
                WordTable(
                    owner=owner,
                    serial=(bucket.closed_at, bucket.number, chunk),
                    regions=self._regions,
                    vectors=vectors[start:stop],
                    words=words[start:stop],
                    is_last=stop == len(words),
                )
            )
        return findings

    def _to_every_shard(self, message: WordTable | NoMoreWords) -> list[Outgoing]:
        return [Outgoing(Lane.INBOX, shard, message) for shard in range(self._shards)]


def _iso_time(time_ms: int) -> str:
    return datetime.fromtimestamp(int(time_ms) // 1000, UTC).strftime(TIME_FORMAT)
