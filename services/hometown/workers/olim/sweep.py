"""Brings Redis into line with the running model, the settings and the forgotten list.

Posts do that only for their authors. The sweep visits everyone else, between batches of posts.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from hometown.adapters.redis_restrictions import RestrictionList
from hometown.adapters.redis_users import UserStore
from hometown.arrays import Ragged
from hometown.model.model import Model
from hometown.records.changes import Changes, Kind
from hometown.stream.messages import shard_of

_NAMED_AT_ONCE = 10_000


class Sweep:
    def __init__(
        self,
        model: Model,
        shards: int,
        users: UserStore,
        restrictions: RestrictionList,
        *,
        resends_named: bool,
    ) -> None:
        """With `resends_named`, a shard's new owner visits all the users whom the model names."""
        self._resends_named = resends_named
        self.outdated: set[int] = set()
        """The shards whose answers may be from another model or other settings."""
        self._model, self._shards = model, shards
        self._users, self._restrictions = users, restrictions
        self._due: set[int] = set()
        self._is_scan_due = False
        self._steps: Iterator[Changes] | None = None

    @property
    def has_work(self) -> bool:
        return bool(self._due)

    def add(self, shard: int, *, is_outdated: bool) -> None:
        """A restored backup may have brought back forgotten users, so every key is looked at."""
        self._due.add(shard)
        self.outdated |= {shard} if is_outdated else set()
        self._is_scan_due, self._steps = True, None

    def restore_named(self, shards: Iterable[int]) -> None:
        """The model's own users keep an answer after their records have expired."""
        self._due = self._due or set(shards)

    def drop(self, shard: int) -> None:
        self._due.discard(shard)
        self.outdated.discard(shard)

    def step(self, write: Callable[[Changes], None]) -> None:
        """Do one page of users. After a failure, the next call begins again."""
        steps, self._steps = self._steps or self._pages(), None
        if (page := next(steps, None)) is None:
            self._due, self.outdated, self._is_scan_due = set(), set(), False
        else:
            write(page)
            self._steps = steps

    def _pages(self) -> Iterator[Changes]:
        is_anyone_withheld = len(self._restrictions.refresh().withheld) > 0
        if self.outdated or (self._is_scan_due and is_anyone_withheld):
            for user_ids in self._users.every_user_id():
                self._restrictions.erase_withheld(user_ids)
                yield self._among(Ragged.from_bytes(user_ids), self.outdated)
        named = self._model.named_user_ids
        for start in range(0, len(named), _NAMED_AT_ONCE):
            page = self._among(Ragged.from_strings(named.slice(start, _NAMED_AT_ONCE)), self._due)
            is_held = np.array(self._users.are_held(page.user_id.to_bytes()), bool)
            is_held &= not (self._resends_named and self._is_scan_due)
            yield page.where(~is_held | self._model.is_audited(page.user))

    def _among(self, user_id: Ragged, shards: set[int]) -> Changes:
        page = Changes.of(user_id, Kind.REFRESH)
        return page.where(np.isin(shard_of(page.user, self._shards), list(shards)))
