"""The list of forgotten users: hashes only, and it never expires."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_users import UserStore
from hometown.arrays import Array, KeyIndex, Ragged
from hometown.text.hashing import hash_bytes

KEY = "hometown:forgotten:v1"
_PAGE = 5000

# Scores count up, so that a worker need only fetch what was added since it last looked.
_ADD = """#!lua flags=allow-oom
for _, hash in ipairs(ARGV) do
  redis.call('ZADD', KEYS[1], 'NX', redis.call('ZCARD', KEYS[1]), hash)
end
"""


class ForgottenList:
    def __init__(self, redis: Redis) -> None:
        self.keys: Array = np.empty(0, np.uint64)
        """The user keys on the list at the last `refresh`."""
        self._redis = redis
        self._index = KeyIndex(self.keys)

    def forget(self, user_ids: Sequence[bytes]) -> int:
        """List the users, then erase them, and return how many had a record.

        A worker looks at the list again after each write. So either it sees these users there and
        erases what it wrote, or its write came before the erasure here.
        """
        self._add(hash_bytes(Ragged.from_bytes(user_ids)))
        return UserStore(self._redis).erase(user_ids)

    def take_over(self, keys: Array) -> int:
        """Forget the users of an exported list, and return how many had a record."""
        self._add(keys)
        self.refresh()
        store, erased = UserStore(self._redis), 0
        for user_ids in store.every_user_id():
            is_listed = self.holds(hash_bytes(Ragged.from_bytes(user_ids)))
            erased += store.erase(list(compress(user_ids, is_listed)))
        return erased

    def _add(self, keys: Array) -> None:
        hashes = [f"{key:016x}" for key in keys.tolist()]
        with self._redis.calling() as client:
            for start in range(0, len(hashes), _PAGE):
                client.eval(_ADD, 1, KEY, *hashes[start : start + _PAGE])

    def refresh(self) -> None:
        added: list[bytes] = []
        with self._redis.calling() as client:
            while page := client.zrange(KEY, start := len(self.keys) + len(added), start + _PAGE):
                added += page
        if added:
            self.keys = np.append(self.keys, np.array([int(h, 16) for h in added], np.uint64))
            self._index = KeyIndex(self.keys)

    def holds(self, user: Array) -> Array:
        return self._index.find(user) >= 0
