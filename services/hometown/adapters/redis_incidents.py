"""The capped stream of incident updates, and the last state of each incident."""

import json
from collections.abc import Sequence
from typing import Any

from hometown.adapters.redis_client import Redis

STREAM = "hometown:incidents"
# The braces put these keys in the stream's hash slot.
_LATEST = "hometown:incidents:{hometown:incidents}:latest"
_ORDER = "hometown:incidents:{hometown:incidents}:order"
_CURSORS = "hometown:incidents:{hometown:incidents}:cursors"
_MOST_UPDATES = _MOST_INCIDENTS = 10_000
_UPDATES_AT_ONCE = 200
BEGINNING = "0-0"

_APPEND = f"""#!lua
local held = redis.call('HGET', KEYS[4], 'summaries') or '0'
if held ~= ARGV[1] and held ~= ARGV[2] then return 0 end
for i = 3, #ARGV, 2 do
  if redis.call('HGET', KEYS[2], ARGV[i]) ~= ARGV[i + 1] then
    redis.call('XADD', KEYS[1], 'MAXLEN', '~', {_MOST_UPDATES}, '*', 'incident', ARGV[i + 1])
    redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1])
    redis.call('ZADD', KEYS[3], redis.call('HINCRBY', KEYS[4], 'updates', 1), ARGV[i])
  end
end
while redis.call('ZCARD', KEYS[3]) > {_MOST_INCIDENTS} do
  redis.call('HDEL', KEYS[2], redis.call('ZPOPMIN', KEYS[3])[1])
end
if held ~= ARGV[2] then redis.call('HSET', KEYS[4], 'summaries', ARGV[2]) end
return 1
"""


class IncidentStream:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def append(self, updates: Sequence[dict[str, Any]], since: int, through: int) -> bool:
        """Add what the summaries between two offsets changed. It is safe to repeat.

        False if Redis is at neither offset: it has lost writes, or another owner has gone on.
        """
        pairs = ((each["id"], json.dumps(each, ensure_ascii=False)) for each in updates)
        keys = STREAM, _LATEST, _ORDER, _CURSORS
        arguments = since, through, *(text for pair in pairs for text in pair)
        with self._redis.calling() as client:
            return bool(client.eval(_APPEND, len(keys), *keys, *arguments))

    def summaries_done(self) -> int:
        """The offset of the first summary that the stream does not reflect."""
        return int(self.cursor("summaries") or 0)

    def latest(self) -> list[dict[str, Any]]:
        """The last state of each incident, oldest first."""
        with self._redis.calling() as client:
            found = [json.loads(text) for text in client.hvals(_LATEST)]
        return sorted(found, key=lambda incident: (incident["started_at"], incident["id"]))

    def end(self) -> str:
        with self._redis.calling() as client:
            last = client.xrevrange(STREAM, count=1)
        return str(last[0][0].decode()) if last else BEGINNING

    def after(self, entry: str, wait_ms: int | None = None) -> list[tuple[str, dict[str, Any]]]:
        """Some of the next updates, each with its place in the stream."""
        with self._redis.calling() as client:
            if wait_ms:
                client.xread({STREAM: entry}, count=1, block=wait_ms)
            entries = client.xrange(STREAM, f"({entry}", count=_UPDATES_AT_ONCE)
        return [(at.decode(), json.loads(fields[b"incident"])) for at, fields in entries]

    def cursor(self, reader: str) -> str | None:
        with self._redis.calling() as client:
            held = client.hget(_CURSORS, reader)
        return str(held.decode()) if held else None

    def save_cursor(self, reader: str, entry: str) -> None:
        with self._redis.calling() as client:
            client.hset(_CURSORS, reader, entry)
