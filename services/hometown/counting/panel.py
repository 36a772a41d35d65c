"""The records of the users who are to be counted, kept on disk to be read several times."""

import pickle
from collections.abc import Iterator, Sequence
from itertools import compress
from threading import Lock
from typing import IO

import numpy as np

from hometown.arrays import Array
from hometown.model.model import Model
from hometown.records.answers import Answerer, Beliefs
from hometown.records.codec import Stored
from hometown.records.layout import LayoutLookup, RecordLayout

_USERS_AT_ONCE = 2000
"""A user of whom little is known has some chance in each of thousands of places."""


class Panel:
    def __init__(self, model: Model, file: IO[bytes], layout_by_id: LayoutLookup) -> None:
        self.model = model
        self._file = file
        self._layouts = RecordLayout.of(model), layout_by_id
        self._pages: list[tuple[Array, int]] = []
        self._lock = Lock()

    @property
    def users(self) -> Array:
        return np.concatenate([np.empty(0, np.uint64), *(users for users, _ in self._pages)])

    def add(self, users: Array, blobs: Sequence[bytes | None]) -> None:
        with self._lock:
            self._pages.append((users, self._file.tell()))
            pickle.dump(blobs, self._file)

    def beliefs(self, wanted: Array) -> Iterator[tuple[Array, Beliefs]]:
        """The keys and beliefs of those of the `wanted` users who are here, a few at a time."""
        is_wanted, start = np.isin(self.users, wanted), 0
        keys: list[int] = []
        blobs: list[bytes | None] = []
        for users, position in self._pages:
            chosen, start = is_wanted[start : start + len(users)], start + len(users)
            if chosen.any():
                self._file.seek(position)
                keys += users[chosen].tolist()
                blobs += compress(pickle.load(self._file), chosen)
            while len(keys) >= _USERS_AT_ONCE:
                yield self._open(keys[:_USERS_AT_ONCE], blobs[:_USERS_AT_ONCE])
                del keys[:_USERS_AT_ONCE], blobs[:_USERS_AT_ONCE]
        if keys:
            yield self._open(keys, blobs)

    def _open(self, keys: list[int], blobs: list[bytes | None]) -> tuple[Array, Beliefs]:
        users = np.array(keys, np.uint64)
        return users, Answerer(self.model).beliefs(users, Stored(blobs).open(*self._layouts))
