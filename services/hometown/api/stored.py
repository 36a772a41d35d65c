"""The records that the service keeps in Redis, read in bulk."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np
import polars as pl

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_restrictions import RestrictionList
from hometown.adapters.redis_users import UserStore
from hometown.arrays import Array, Ragged
from hometown.text.hashing import hash_bytes

_PAGE_USERS = 2000


def stored_records(
    redis: Redis, users: pl.Series | None, left_out: Array
) -> Iterator[tuple[Array, list[bytes | None]]]:
    """Keys and records, of these users or of all. Nobody comes twice, and nobody restricted."""
    store = UserStore(redis)
    left_out = np.union1d(left_out, RestrictionList(redis).refresh().withheld)
    given = chain.from_iterable(store.every_user_id()) if users is None else map(str.encode, users)
    ids = list(dict.fromkeys(given))
    for start in range(0, len(ids), _PAGE_USERS):
        page = ids[start : start + _PAGE_USERS]
        keys, blobs = hash_bytes(Ragged.from_bytes(page)), store.records(page)
        is_kept = np.array(list(map(bool, blobs))) & ~np.isin(keys, left_out)
        if is_kept.any():
            yield keys[is_kept], list(compress(blobs, is_kept))
