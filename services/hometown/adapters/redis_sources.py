"""How far each partition of the posts topic has been read, where every bucketer can see it.

Kafka drops a group's offsets after a week, and with its topic. These outlast both.
"""

import time

import msgspec

from hometown.adapters.redis_client import Redis
from hometown.stream.messages import OFFSET_BITS

_POSITIONS = "hometown:sources"
_BASES = "hometown:source-bases"
_BEGINNING_OF_2026_S = 1_767_225_600


class SourcePosition(msgspec.Struct, frozen=True):
    topic_id: str
    offset: int
    backlog_ms: int | None
    """The time of its latest posts, if more are waiting."""
    saved_at_ms: int
    format_version: int = 2


class Sources:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def positions(self) -> dict[int, SourcePosition]:
        with self._redis.calling() as client:
            held = client.hgetall(_POSITIONS)
        return {int(p): msgspec.json.decode(each, type=SourcePosition) for p, each in held.items()}

    def save(self, positions: dict[int, SourcePosition]) -> None:
        fields = {p: msgspec.json.encode(each) for p, each in positions.items()}
        with self._redis.calling() as client:
            client.hset(_POSITIONS, mapping=fields)

    def bases(self) -> dict[str, int]:
        """What is added to the offsets of each creation of the topic, so that they only rise."""
        with self._redis.calling() as client:
            return {k.decode(): int(base) for k, base in client.hgetall(_BASES).items()}

    def claim_base(self, topic_id: str, *, has_commits: bool) -> int:
        bases = self.bases()
        # Minutes on the wall clock keep rising even if Redis has lost the earlier bases.
        base = max(int(time.time() - _BEGINNING_OF_2026_S) // 60, 1) << OFFSET_BITS
        base = max([base, *(each + (1 << OFFSET_BITS) for each in bases.values())])
        if has_commits and not bases:
            base = 0  # Format 1 read this topic, and added nothing to its offsets.
        with self._redis.calling() as client:
            client.hsetnx(_BASES, topic_id, base)
        return self.bases()[topic_id]
