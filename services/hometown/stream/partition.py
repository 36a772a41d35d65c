"""What gatherers and shards share: following one partition's log, and resuming it."""

from collections.abc import Iterable, Mapping

import msgspec

from hometown.stream.progress import Ledger


class Checkpoint(msgspec.Struct, frozen=True):
    """Where to resume. Reading from `start` rebuilds the unfinished buckets."""

    start: int = 0
    done: int = 0
    """All that the messages before this offset called for has been sent or written."""
    ledger: bytes = b""
    """The ledger as it stood at `start`."""

    def has_finished(self, source_ends: Mapping[int, int]) -> bool:
        """Whether the posts up to these offsets have all come, and no bucket is unfinished."""
        if not self.ledger or self.start < self.done:
            return False
        sources = msgspec.msgpack.decode(self.ledger, type=Ledger).sources
        return all(p in sources and sources[p].through >= end for p, end in source_ends.items())


class Follower:
    """A state machine over one partition. It lives for one assignment."""

    def __init__(self, span_s: int, checkpoint: Checkpoint) -> None:
        self.ledger = (
            msgspec.msgpack.decode(checkpoint.ledger, type=Ledger)
            if checkpoint.ledger
            else Ledger(span_s * 1000)
        )
        self.position = checkpoint.start
        """The offset of the next message."""
        self._resumed = checkpoint
        self._beginnings: dict[int, tuple[int, bytes]] = {}

    def checkpoint(self) -> Checkpoint:
        """Valid once all that this follower has handed out is sent or written."""
        if self.position < self._resumed.done:
            return self._resumed
        here = (self.position, msgspec.msgpack.encode(self.ledger))
        start, ledger = min(self._beginnings.values(), default=here)
        return Checkpoint(start, self.position, ledger)

    def _is_replay(self, offset: int) -> bool:
        return offset < self._resumed.done

    def _open(self, buckets: Iterable[int], offset: int) -> None:
        """Call before the message at `offset` changes the ledger in any other way."""
        if new := set(buckets) - self.ledger.unfinished:
            self._beginnings |= dict.fromkeys(new, (offset, msgspec.msgpack.encode(self.ledger)))
            self.ledger.open |= new
            self.ledger.unfinished |= new

    def _finish(self, bucket: int) -> None:
        self.ledger.unfinished.remove(bucket)
        self.ledger.tabled.discard(bucket)
        self._beginnings.pop(bucket, None)
