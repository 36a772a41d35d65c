"""Why a user has the answer that Redis holds."""

from typing import Any

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_restrictions import RestrictionList
from hometown.adapters.redis_state import ServiceState
from hometown.adapters.redis_users import UserStore
from hometown.api.batch import ModelOrPath, model_of
from hometown.arrays import Ragged
from hometown.model.model import Model
from hometown.records.answers import Answerer
from hometown.records.codec import Stored
from hometown.records.layout import RecordLayout
from hometown.text.hashing import hash_bytes


def model_for(redis: Redis, model: ModelOrPath | None) -> Model:
    """The model with which to read this Redis's records."""
    if model is None:
        ServiceState(redis).check_starter_will_do()
    return model_of(model)


def explain(redis: Redis, model: Model, user_id: str) -> dict[str, Any] | None:
    """The likeliest towns and what each kind of evidence adds; None for a user with no record."""
    user_ids = [user_id.encode(errors="surrogateescape")]
    user, blobs = hash_bytes(Ragged.from_bytes(user_ids)), UserStore(redis).records(user_ids)
    if blobs[0] is None or RestrictionList(redis).refresh().withholds(user)[0]:
        return None
    records = Stored(blobs).open(RecordLayout.of(model), ServiceState(redis).record_layout)
    return Answerer(model).explain(user, records, 0)
