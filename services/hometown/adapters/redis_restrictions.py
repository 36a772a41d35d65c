"""The lists of forgotten and restricted users in Redis: hashes only, and they never expire."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_users import UserStore
from hometown.arrays import Ragged
from hometown.core.restrictions import Restrictions, is_forgetting
from hometown.text.hashing import hash_bytes

FORGOTTEN = "hometown:forgotten:v1"
RESTRICTED = "hometown:restricted:v2"
_COPIED = "hometown:forgotten:copied"
_PAGE = 5000

# Scores count up, so that a worker need only fetch what was added since it last looked.
_ADD = """#!lua flags=allow-oom
for _, entry in ipairs(ARGV) do
  redis.call('ZADD', KEYS[1], 'NX', redis.call('ZCARD', KEYS[1]), entry)
end
"""


class RestrictionList:
    def __init__(self, redis: Redis) -> None:
        self.known = Restrictions()
        """All that has been on the lists at any `refresh`."""
        self._redis = redis
        self._users = UserStore(redis)
        self._lock = threading.RLock()
        self._last_read = dict.fromkeys((FORGOTTEN, RESTRICTED), (0, ""))
        self._is_restore_due = False

    def restrict(self, entries: Mapping[str, bytes]) -> int:
        """List the entries, then erase their users, by id. Return how many had a record.

        A worker looks at the list again after each write. So either it sees these users there and
        erases what it wrote, or its write came before the erasure here.
        """
        self._add(entries)
        self.refresh()
        return self.erase_withheld(list(entries.values()))

    def restore(self, entries: Iterable[str]) -> int:
        """Take over entries from a copy, and return how many records that erased."""
        with self._lock:
            self.refresh()
            self._is_restore_due |= bool(self.known.add(entries))
            return self._put_back()

    def refresh(self) -> Restrictions:
        with self._lock:
            for key, (count, last) in self._last_read.items():
                # Asking for the last entry again shows whether Redis has lost its latest writes.
                fetched = self._fetch(key, max(0, count - 1))
                if count and fetched[:1] != [last]:
                    self._is_restore_due, count, fetched = True, 0, self._fetch(key, 0)
                self.known.add(fetched)
                self._last_read[key] = max(0, count - 1) + len(fetched), "".join(fetched[-1:])
            self._put_back()
        return self.known

    def entries_from(self, position: int) -> list[str]:
        """Those that `known` has gained since it had so many."""
        with self._lock:
            return list(self.known.entries)[position:] if position < len(self.known.entries) else []

    def erase_withheld(self, user_ids: Sequence[bytes]) -> int:
        is_withheld = self.known.withholds(hash_bytes(Ragged.from_bytes(user_ids)))
        return self._users.erase(list(compress(user_ids, is_withheld)))

    def note_copied(self, entries: int) -> None:
        with self._redis.calling() as client:
            client.set(_COPIED, entries)

    def is_copied(self) -> bool:
        """Whether the service has copied to Kafka as many entries as are known here."""
        with self._redis.calling() as client:
            return int(client.get(_COPIED) or 0) >= len(self.known.entries)

    def _put_back(self) -> int:
        if not self._is_restore_due:
            return 0
        self._add(self.known.entries)
        erased = sum(map(self.erase_withheld, self._users.every_user_id()))
        self._is_restore_due = False
        return erased

    def _add(self, entries: Iterable[str]) -> None:
        with self._redis.calling() as client:
            for key in (FORGOTTEN, RESTRICTED):
                own = [entry for entry in entries if is_forgetting(entry) == (key == FORGOTTEN)]
                for start in range(0, len(own), _PAGE):
                    client.eval(_ADD, 1, key, *own[start : start + _PAGE])

    def _fetch(self, key: str, first: int) -> list[str]:
        entries: list[str] = []
        with self._redis.calling() as client:
            while len(entries) % _PAGE == 0:
                start = first + len(entries)
                if not (page := client.zrange(key, start, start + _PAGE - 1)):
                    break
                entries += map(bytes.decode, page)
        return entries
