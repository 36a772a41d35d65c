"""What a worker knows of its log besides the rows: repeats, time, and which buckets are open."""

from collections.abc import Iterable

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.core.rows import Rows
from hometown.stream.messages import Feed, Finding, Mark

_CONFIRMATIONS = 2


class Source(msgspec.Struct, array_like=True):
    through: int = 0
    watermark_ms: int = 0
    idle_at_ms: int | None = None
    promised_ms: int = 0
    """Where the active sources stood at this one's last idle mark."""
    idle_marks: int = 0
    """Idle marks since any source last brought something."""


class Ledger(msgspec.Struct):
    """A pure function of the log's messages, small enough to copy into a checkpoint."""

    span_ms: int
    sources: dict[int, Source] = {}
    source_count: int = 1
    watermark_ms: int = 0
    open: set[int] = set()
    closed_early: set[int] = set()
    """Buckets that a quiet stream closed ahead of the watermark."""
    unfinished: set[int] = set()
    """Buckets that have been opened and whose work is not done, closed or not."""
    tabled: set[int] = set()
    """Unfinished periods whose TL-words have all arrived."""
    serials: dict[str, tuple[int, int, int]] = {}

    def unseen_rows(self, feed: Feed) -> Rows | None:
        """The feed's rows, less those that a restarted or deposed bucketer has sent before."""
        if feed.posts is None:
            return None
        rows, source, offset = feed.posts
        through = np.zeros(source.max() + 1, np.int64)
        for number, known in self.sources.items():
            through[number : number + 1] = known.through
        rows = rows.where(offset >= through[source])
        return rows if len(rows) else None

    def is_closed(self, buckets: Array) -> Array:
        passed: Array = (buckets + 1) * self.span_ms <= self.watermark_ms
        return passed | np.isin(buckets, list(self.closed_early)) if self.closed_early else passed

    def admit(self, finding: Finding) -> bool:
        """Whether a finding is new. Each owner's serials only rise, so one number tells."""
        sender = f"{type(finding).__struct_config__.tag}:{finding.owner}"
        if sender in self.serials and finding.serial <= self.serials[sender]:
            return False
        self.serials[sender] = finding.serial
        return True

    def advance(self, feed: Feed) -> list[int]:
        """Note how far the feed's sources have come, and return the buckets that this closes."""
        if feed.posts is not None:
            reached = np.zeros(feed.posts.source.max() + 1, np.int64)
            np.maximum.at(reached, feed.posts.source, feed.posts.offset + 1)
            for number in np.flatnonzero(reached).tolist():
                self._reach(number, int(reached[number]))
        if not feed.marks:
            return []
        for mark in feed.marks:
            self._note(mark)
        if len(self.sources) < self.source_count:
            return []

        sources = self.sources.values()
        self.watermark_ms = max(self.watermark_ms, min(s.watermark_ms for s in sources))
        if all(source.idle_marks >= _CONFIRMATIONS for source in sources):
            wall_ms = min(source.idle_at_ms or 0 for source in sources)
            self.closed_early.update(self._ended_by(self.open, wall_ms))
        self.closed_early -= self._ended_by(self.closed_early, self.watermark_ms)
        closing = self._ended_by(self.open, self.watermark_ms) | self.open & self.closed_early
        self.open -= closing
        return sorted(closing)

    def _ended_by(self, buckets: Iterable[int], time_ms: int) -> set[int]:
        return {bucket for bucket in buckets if (bucket + 1) * self.span_ms <= time_ms}

    def _reach(self, number: int, through: int) -> Source:
        source = self.sources.setdefault(number, Source())
        if through > source.through:
            source.through, source.idle_at_ms = through, None
            for each in self.sources.values():
                each.idle_marks = 0
        return source

    def _note(self, mark: Mark) -> None:
        self.source_count = max(self.source_count, mark.source_count)
        source = self._reach(mark.source, mark.through)
        source.watermark_ms = max(source.watermark_ms, mark.watermark_ms)
        if mark.idle_at_ms is None or mark.through < source.through:
            return
        # An idle source follows the others one idle mark behind. Simply leaving it out would
        # make its posts late whenever a burst wakes all sources and another is read first.
        source.watermark_ms = max(source.watermark_ms, source.promised_ms)
        source.idle_at_ms = mark.idle_at_ms
        source.idle_marks += 1
        active = [each.watermark_ms for each in self.sources.values() if each.idle_at_ms is None]
        if active and len(self.sources) == self.source_count:
            source.promised_ms = min(active)
