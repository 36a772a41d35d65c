"""The capped stream of events."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from hometown.adapters.redis_client import Redis

STREAM = "hometown:events"
# The braces put these keys in the stream's hash slot.
_CURSORS = "{hometown:events}:cursors"
_ENTRIES = "{hometown:events}:window:%d"
_MOST_EVENTS = 100_000
_REVISABLE_S = 8 * 86_400

_PUT = f"""#!lua
if (redis.call('HGET', KEYS[2], ARGV[1]) or '') ~= ARGV[2] then return end
local wanted = {{}}
for i = 4, #ARGV do
  local digest = redis.sha1hex(ARGV[i])
  wanted[digest] = true
  if redis.call('HEXISTS', KEYS[3], digest) == 0 then
    local id = redis.call('XADD', KEYS[1], 'MAXLEN', '~', {_MOST_EVENTS}, '*', 'event', ARGV[i])
    redis.call('HSET', KEYS[3], digest, id)
  end
end
for _, digest in ipairs(redis.call('HKEYS', KEYS[3])) do
  if not wanted[digest] then
    redis.call('XDEL', KEYS[1], redis.call('HGET', KEYS[3], digest))
    redis.call('HDEL', KEYS[3], digest)
  end
end
redis.call('EXPIRE', KEYS[3], {_REVISABLE_S})
redis.call('HSET', KEYS[2], ARGV[1], ARGV[3])
"""


class EventStream:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def put(
        self,
        owner: int,
        closed_at: int,
        window: int,
        events: Sequence[dict[str, Any]],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Make these the window's events, unless a closing as late has been put already.

        `check` is called between reading the owner's cursor and the write that it guards.
        """
        cursor = b"%020d:%020d" % (closed_at, window)
        texts = [json.dumps(event, ensure_ascii=False) for event in events]
        keys = STREAM, _CURSORS, _ENTRIES % window
        with self._redis.calling() as client:
            while (held := client.hget(_CURSORS, owner) or b"") < cursor:
                check()
                client.eval(_PUT, len(keys), *keys, owner, held, cursor, *texts)

    def latest(self, count: int | None = None) -> list[dict[str, Any]]:
        """The newest events by their own time, oldest first. A backlog appends in any order."""
        with self._redis.calling() as client:
            entries = client.xrange(STREAM)
        events = [json.loads(fields[b"event"]) for _, fields in entries]
        return sorted(events, key=lambda event: event["started_at"])[-(count or 0) :]
