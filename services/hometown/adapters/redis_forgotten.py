"""The list of forgotten users: hashes only, and it never expires."""

import threading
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
        self._refreshing = threading.Lock()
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
        with self._refreshing:
            return self._restore(keys)

    def _restore(self, keys: Array) -> int:
        self._add(keys)
        self._hold(self._fetch(0))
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
        with self._refreshing:
            known = self.keys
            # Asking for the last known entry again shows whether Redis has lost its latest writes.
            fetched = self._fetch(max(0, len(known) - 1))
            if len(known) and fetched[:1].tolist() != known[-1:].tolist():
                self._restore(known)
            elif len(added := fetched[1:] if len(known) else fetched):
                self._hold(np.append(known, added))

    def holds(self, user: Array) -> Array:
        return self._index.find(user) >= 0

    def _hold(self, keys: Array) -> None:
        self.keys = keys
        self._index = KeyIndex(keys)

    def _fetch(self, first: int) -> Array:
        hashes: list[bytes] = []
        with self._redis.calling() as client:
            while len(hashes) % _PAGE == 0:
                start = first + len(hashes)
                if not (page := client.zrange(KEY, start, start + _PAGE - 1)):
                    break
                hashes += page
        return np.array([int(each, 16) for each in hashes], np.uint64)
