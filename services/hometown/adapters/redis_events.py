"""The capped stream of events."""

import json
from collections.abc import Sequence
from typing import Any

from hometown.adapters.redis_client import Redis

STREAM = "hometown:events"
_CURSORS = "{hometown:events}:cursors"  # The braces put it in the stream's hash slot.
_MOST_EVENTS = 100_000

_APPEND = f"""#!lua
if (redis.call('HGET', KEYS[2], ARGV[1]) or '') ~= ARGV[2] then return end
for i = 4, #ARGV do
  redis.call('XADD', KEYS[1], 'MAXLEN', '~', {_MOST_EVENTS}, '*', 'event', ARGV[i])
end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[3])
"""


class EventStream:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def cursor(self, owner: int) -> bytes:
        """How far one partition's windows have been appended. Cursors sort as bytes."""
        with self._redis.calling() as client:
            return client.hget(_CURSORS, owner) or b""

    def append(self, owner: int, old: bytes, new: bytes, events: Sequence[dict[str, Any]]) -> None:
        """Append one window's events and move the cursor, unless someone else has moved it."""
        texts = [json.dumps(event, ensure_ascii=False) for event in events]
        with self._redis.calling() as client:
            client.eval(_APPEND, 2, STREAM, _CURSORS, owner, old, new, *texts)

    def latest(self, count: int | None = None) -> list[dict[str, Any]]:
        """The events appended last, in order of their time."""
        with self._redis.calling() as client:
            entries = client.xrevrange(STREAM, count=count)
        events = [json.loads(fields[b"event"]) for _, fields in reversed(entries)]
        return sorted(events, key=lambda event: event["started_at"])
