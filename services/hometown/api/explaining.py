"""Why a user has the answer that Redis holds."""

from typing import Any

import numpy as np

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_forgotten import ForgottenList
from hometown.adapters.redis_state import ServiceState
from hometown.adapters.redis_users import UserStore
from hometown.arrays import Ragged
from hometown.model.model import Model
from hometown.records.codec import Stored
from hometown.records.region_sets import describe_regions
from hometown.text.hashing import hash_bytes


def explain(redis: Redis, model: Model, user_id: str) -> dict[str, Any] | None:
    """The likeliest towns and what each kind of evidence adds; None for a user with no record."""
    user_ids = [user_id.encode(errors="surrogateescape")]
    user, blobs = hash_bytes(Ragged.from_bytes(user_ids)), UserStore(redis).records(user_ids)
    forgotten = ForgottenList(redis)
    forgotten.refresh()
    if blobs[0] is None or forgotten.holds(user)[0]:
        return None
    records = Stored(blobs).open(
        np.empty(0, np.int64), describe_regions(model), ServiceState(redis).regions
    )
    (evidence,) = records.faded(model.parameters.timing, np.arange(1))
    return model.explain(user[0], evidence, records.newest_ms[0])
