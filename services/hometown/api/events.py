"""Events and incidents as data frames: found in posts, or read from the service's Redis."""

from contextlib import closing
from typing import Any

import polars as pl

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_incidents import IncidentStream
from hometown.api.alerts import Filter, listed
from hometown.api.batch import Columns, ModelOrPath, model_of, read_and_infer, reading
from hometown.api.frames import Frame, handed_back, user_ids
from hometown.api.sources import Table
from hometown.methods.elim.incident import TOWN_FIELDS
from hometown.settings import Settings

_EVENT: dict[str, Any] = {
    **dict.fromkeys(["place", "state", "country"], str),
    "geonames_id": int,
    **dict.fromkeys(["latitude", "longitude"], float),
    **dict.fromkeys(["started_at", "ended_at"], str),
    "terms": list[str],
    **dict.fromkeys(["users", "posts"], int),
}
_POINT: dict[str, Any] = {"time": str, "users": int, "posts": int}
_INCIDENT: dict[str, Any] = {
    **dict.fromkeys(["id", "status"], str),
    **_EVENT,
    "radius_km": float,
    "detected_at": str,
    "towns": pl.List(pl.Struct({name: _EVENT[name] for name in (*TOWN_FIELDS, "users")})),
    "series": pl.List(pl.Struct(_POINT)),
}


def events(
    model: ModelOrPath | None = None,
    posts: Table | None = None,
    *,
    columns: Columns = None,
    redis: str = Settings.redis,
) -> Frame:
    """The local events in these posts or, without posts, in Redis: one row each, oldest first.

    >>> "earthquake" in hometown.events(model, posts)["terms"].explode()
    True
    """
    if posts is None:
        with closing(Redis(redis)) as connection:
            found = EventStream(connection).latest()
    else:
        with reading(columns) as reader:
            found = read_and_infer(reader, model_of(model), posts, user_ids([])).events
    return handed_back(pl.DataFrame(found, _EVENT).sort("started_at", maintain_order=True), posts)


def incidents(
    model: ModelOrPath | None = None,
    posts: Table | None = None,
    *,
    columns: Columns = None,
    redis: str = Settings.redis,
) -> Frame:
    """The incidents in these posts or, without posts, in Redis: one row each, oldest first.

    >>> "earthquake" in hometown.incidents(model, posts)["terms"].explode()
    True
    """
    if posts is None:
        with closing(Redis(redis)) as connection:
            found = listed(IncidentStream(connection), Filter())
    else:
        with reading(columns) as reader:
            nobody = user_ids([])
            found = read_and_infer(reader, model_of(model), posts, nobody, incidents=True).incidents
    return handed_back(pl.DataFrame(found, _INCIDENT), posts)
