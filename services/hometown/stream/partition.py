"""What bucket collectors and shards share: following one partition's log, and resuming it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import msgspec

from hometown.core.timing import DAY_MS
from hometown.stream.messages import Offsets
from hometown.stream.progress import BucketSet, Instant, Seen, StreamClock, covers


class Retention(NamedTuple):
    """How long a closed bucket is kept for late posts. Any one limit ends it.

    A restart reads all kept buckets again, so these bound its time as well as memory.
    """

    posts: int = 1_000_000
    uptime_ms: int = DAY_MS
    buckets: int = 1000


KEEP_FOR_LATE_POSTS = Retention()
KEEP_NOTHING = Retention(0, 0, 0)


class BucketState(msgspec.Struct, omit_defaults=True):
    """What a checkpoint holds of a bucket. Its contents are read again from the log."""

    began_at: int
    is_open: bool = True
    first_closed: Instant | None = None
    has_evidence: bool = False
    """Whether it has given any."""

    # The next are a collector's.
    is_live: bool = False
    size: int = 0
    closed_size: int = 0
    last_post: Instant = Instant()
    ended: Instant | None = None

    # And these are a shard's.
    may_repeat: bool = False
    """The period was held and dropped before, so records may have counted some of its posts."""
    reached: Offsets = {}
    answered: Offsets = {}
    """The posts that the period's owner has considered."""


class Checkpoint(msgspec.Struct):
    """A partition's state at `done`. Reading from `start` rebuilds its buckets' contents."""

    start: int = 0
    seen_at_start: Seen = msgspec.field(default_factory=Seen)
    done: int = 0
    """All that the messages before this offset called for has been sent or written."""
    clock: StreamClock = msgspec.field(default_factory=StreamClock)
    buckets: dict[int, BucketState] = {}
    """In the order in which they began."""
    dropped: BucketSet = msgspec.field(default_factory=BucketSet)
    spent: BucketSet = msgspec.field(default_factory=BucketSet)
    """Dropped buckets that gave evidence. They give no more, since it could not be revised."""

    def copy(self) -> "Checkpoint":
        return msgspec.msgpack.decode(msgspec.msgpack.encode(self), type=Checkpoint)

    @property
    def open_buckets(self) -> int:
        return sum(bucket.is_open for bucket in self.buckets.values())

    def has_finished(self, source_ends: Offsets) -> bool:
        """Whether the posts up to these offsets have all come, and no bucket is open."""
        through = {source: mark.through for source, mark in self.clock.marks.items()}
        return bool(through) and covers(through, source_ends) and not self.open_buckets


class PartitionState(ABC):
    """A state machine over one partition's log. It lives for one assignment."""

    def __init__(self, checkpoint: Checkpoint, retention: Retention) -> None:
        self.state = checkpoint.copy()
        self.position = checkpoint.start
        """The offset of the next message."""
        self._retention = retention
        self._seen = checkpoint.seen_at_start.copy()
        self._seen_before = self._seen
        self._seen_at_beginning: dict[int, Seen] = {}

    def checkpoint(self) -> Checkpoint:
        """Valid once all that has been handed out is sent or written."""
        state = self.state
        if self.position >= state.done:
            state.start = state.done = self.position
            state.seen_at_start = self._seen
            for number, oldest in state.buckets.items():
                state.start, state.seen_at_start = oldest.began_at, self._seen_at_beginning[number]
                break
        return state.copy()

    def skip_to(self, offset: int) -> None:
        """Go on without the messages before this offset, which the log no longer holds."""
        self.position = offset
        for number, bucket in self.state.buckets.items():
            bucket.began_at = max(bucket.began_at, offset)
            self._seen_at_beginning[number] = self._seen.copy()

    @abstractmethod
    def _begin(self, number: int, offset: int) -> BucketState: ...

    @abstractmethod
    def _discard(self, number: int) -> None:
        """Let go of a bucket's contents."""

    def _step_to(self, offset: int) -> bool:
        """Begin on a message, and say whether it is new and not a replay."""
        self.position, self._seen_before = offset + 1, self._seen.copy()
        return offset >= self.state.done

    def _bucket(self, number: int, offset: int) -> BucketState | None:
        """The bucket that a message adds to. A replay skips those that have since been dropped."""
        if offset >= self.state.done and number not in self.state.buckets:
            self.state.buckets[number] = self._begin(number, offset)
        bucket = self.state.buckets.get(number)
        if bucket is None or offset < bucket.began_at:
            return None
        self._seen_at_beginning.setdefault(number, self._seen_before)
        return bucket

    def _close(self, bucket: BucketState) -> None:
        bucket.is_open = False
        bucket.first_closed = bucket.first_closed or self.state.clock.now

    def _drop_old_buckets(self) -> None:
        state, (posts, uptime_ms, most) = self.state, self._retention
        closed = [(number, each) for number, each in state.buckets.items() if not each.is_open]
        for rank, (number, bucket) in enumerate(closed):
            assert bucket.first_closed is not None
            is_old = state.clock.now.is_past(bucket.first_closed, posts=posts, uptime_ms=uptime_ms)
            if is_old or rank < len(closed) - most:
                del state.buckets[number], self._seen_at_beginning[number]
                if bucket.has_evidence:
                    state.spent.add(number)
                self._discard(number)
