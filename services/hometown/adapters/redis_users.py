"""Users' hashes in Redis: the answer in `location`, and the record behind it in `b`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any

from hometown.adapters.redis_client import Redis

KEY_PREFIX = b"hometown:user:"
_SCAN_KEYS = 10_000

_READ = """#!lua flags=no-writes
local values = {}
for i, key in ipairs(KEYS) do values[i] = redis.call('HGET', key, '%s') end
return values
"""

# The shebang makes a full Redis refuse the script before its first write.
_WRITE = """#!lua
local count, written = #KEYS, {}
for i, key in ipairs(KEYS) do
  local guard, record, answer = ARGV[i], ARGV[count + i], ARGV[2 * count + i]
  local held = redis.call('HGET', key, 'b')
  if held and guard ~= '' and string.sub(held, 1, #guard) == guard or not held and guard == '' then
    if record == '' then
      redis.call('DEL', key)
    elseif answer == '' then
      redis.call('HSET', key, 'b', record)
      redis.call('HDEL', key, 'location')
    else
      redis.call('HSET', key, 'b', record, 'location', answer)
    end
    redis.call('EXPIRE', key, %s)
    written[i] = 1
  else
    written[i] = 0
  end
end
return written
"""

_EXIST = """#!lua flags=no-writes
local held = {}
for i, key in ipairs(KEYS) do held[i] = redis.call('EXISTS', key) end
return held
"""

_ERASE = """#!lua flags=allow-oom
local erased = {}
for i, key in ipairs(KEYS) do erased[i] = redis.call('DEL', key) end
return erased
"""


class UserStore:
    def __init__(self, redis: Redis, timer: Callable[[], Any] = nullcontext) -> None:
        """Each write runs inside a context from `timer`."""
        self._redis = redis
        self._timer = timer

    def answers(self, user_ids: Sequence[bytes]) -> list[bytes | None]:
        return self._redis.for_each_key(_READ % "location", _keys(user_ids))

    def records(self, user_ids: Sequence[bytes]) -> list[bytes | None]:
        return self._redis.for_each_key(_READ % "b", _keys(user_ids))

    def write(
        self,
        user_ids: Sequence[bytes],
        guards: Sequence[bytes],
        records: Sequence[bytes],
        answers: Sequence[bytes],
        *,
        expire_s: int,
        renews: bool,
    ) -> list[int]:
        """Write each record that still begins with its guard, and say which ones did.

        An empty guard expects no record, an empty answer withdraws the user's answer, and an empty
        record erases the user. Unless the write `renews`, no record lives longer for it.
        """
        script = _WRITE % (f"'{expire_s}'" if renews else f"'{expire_s}', 'LT'")
        with self._timer():
            return self._redis.for_each_key(script, _keys(user_ids), guards, records, answers)

    def are_held(self, user_ids: Sequence[bytes]) -> list[int]:
        return self._redis.for_each_key(_EXIST, _keys(user_ids))

    def erase(self, user_ids: Sequence[bytes]) -> int:
        return sum(self._redis.for_each_key(_ERASE, _keys(user_ids)))

    def every_user_id(self) -> Iterator[list[bytes]]:
        """Page by page. A user may come twice."""
        with self._redis.calling() as client:
            keys = client.scan_iter(KEY_PREFIX + b"*", count=_SCAN_KEYS)
            while page := list(islice(keys, _SCAN_KEYS)):
                yield [key.removeprefix(KEY_PREFIX) for key in page]


def _keys(user_ids: Sequence[bytes]) -> list[bytes]:
    return list(map(KEY_PREFIX.__add__, user_ids))
