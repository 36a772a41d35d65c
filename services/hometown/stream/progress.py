"""What a partition's log has said so far besides its rows: what is a repeat, and the time."""

import msgspec
import numpy as np

from hometown.stream.messages import (
    OFFSET_BITS,
    EvidenceChunk,
    Feed,
    Offsets,
    Sourced,
    SourceMark,
)

_LONGEST_STEP_MS = 5000
_LONGEST_STEP_POSTS = 100_000


class Seen(msgspec.Struct):
    """The highest numbers that have come, by which repeats are known."""

    through: Offsets = {}
    serials: dict[str, tuple[int, int, int]] = {}

    def copy(self) -> "Seen":
        return Seen(self.through.copy(), self.serials.copy())

    def admit_rows(self, feed: Feed) -> Sourced | None:
        """The feed's rows, less those that a restarted or deposed bucketer has sent before."""
        posts = feed.posts
        if posts is not None:
            through = np.array([self.through.get(s, 0) for s in range(posts.source.max() + 1)])
            posts = posts.where(posts.offset >= through[posts.source])
            np.maximum.at(through, posts.source, posts.offset + 1)
            self.through.update(enumerate(through.tolist()))
        for mark in feed.marks:
            self.through[mark.source] = max(self.through.get(mark.source, 0), mark.through)
        return posts if posts is not None and len(posts.rows) else None

    def admit(self, chunk: EvidenceChunk) -> bool:
        """Whether a chunk is new. Each owner's serials only rise, so one number tells."""
        sender = f"{type(chunk).__struct_config__.tag}:{chunk.owner}"
        if sender in self.serials and chunk.serial <= self.serials[sender]:
            return False
        self.serials[sender] = chunk.serial
        return True


def covers(through: Offsets, other: Offsets) -> bool:
    return all(through.get(source, 0) >= offset for source, offset in other.items())


class Instant(msgspec.Struct, frozen=True, array_like=True):
    """A point in the stream's life: the posts read, and the time that bucketers have been up.

    An outage adds to neither, so it never passes for a quiet stream.
    """

    posts: int = 0
    uptime_ms: int = 0

    def is_past(self, earlier: "Instant", *, posts: int, uptime_ms: int) -> bool:
        """Whether either span has gone by since then."""
        return (
            self.posts - earlier.posts >= posts or self.uptime_ms - earlier.uptime_ms >= uptime_ms
        )


class StreamClock(msgspec.Struct):
    """Time as the marks tell it. Workers read no other clock."""

    marks: dict[int, SourceMark] = {}
    sources: tuple[int, int] = (0, 1)
    """Which creation of the posts topic is read, and its number of partitions."""
    wall_ms: int = 0
    quiet_ms: int = 0
    now: Instant = Instant()

    def note(self, mark: SourceMark) -> None:
        last = self.marks.get(mark.source, mark)
        if mark.through < last.through:
            return
        self.marks[mark.source] = mark
        self.sources = max(self.sources, (mark.through >> OFFSET_BITS, mark.source_count))
        self.now = Instant(
            self.now.posts + min(mark.through - last.through, _LONGEST_STEP_POSTS),
            self.now.uptime_ms + min(max(mark.wall_ms - self.wall_ms, 0), _LONGEST_STEP_MS),
        )
        self.wall_ms, self.quiet_ms = max(self.wall_ms, mark.wall_ms), mark.quiet_ms

    @property
    def watermark_ms(self) -> int:
        """The time that every source has passed, or 0 while one has not been heard.

        A source that is caught up has passed the wall clock, however few or old its posts are.
        """
        marks = map(self.marks.get, range(self.sources[1]))
        return min(max(m.watermark_ms, m.caught_up_ms or 0) if m else 0 for m in marks)


class BucketSet(msgspec.Struct, array_like=True):
    """Bucket numbers as a bitmap: years of windows have to fit in a checkpoint."""

    blocks: dict[int, int] = {}
    all_below: int | None = None

    def add(self, number: int) -> None:
        self.blocks[number >> 6] = self.blocks.get(number >> 6, 0) | 1 << (number & 63)

    def __contains__(self, number: int) -> bool:
        is_below = self.all_below is not None and number < self.all_below
        return is_below or bool(self.blocks.get(number >> 6, 0) >> (number & 63) & 1)
