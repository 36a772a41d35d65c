"""Choosing incidents from the service's Redis, following them, and raising alerts."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from hometown.adapters.redis_incidents import IncidentStream
from hometown.errors import SettingsError
from hometown.geo.distance import NEAR_KM, arc_km, unit_vectors

Incident = dict[str, Any]
_WAIT_MS = 1000
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


@dataclass(frozen=True)
class Filter:
    near: tuple[float, float] | None = None
    since: datetime | None = None
    min_users: int = 0

    def passes(self, incident: Incident) -> bool:
        if self.near is not None:
            centre = unit_vectors(incident["latitude"], incident["longitude"])
            if arc_km(centre, unit_vectors(*self.near)) > max(NEAR_KM, incident["radius_km"]):
                return False
        is_recent = not self.since or datetime.fromisoformat(incident["ended_at"]) >= self.since
        return is_recent and bool(incident["users"] >= self.min_users)


def read_place(text: str) -> tuple[float, float]:
    """The latitude and longitude of a town's name, or of two numbers.

    >>> read_place("38.3, -122.3")
    (38.3, -122.3)
    """
    if pair := re.fullmatch(r"\s*([-+]?\d+\.?\d*)\s*,\s*([-+]?\d+\.?\d*)\s*", text):
        latitude, longitude = map(float, pair.groups())
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise SettingsError(f"{text} is not a latitude and then a longitude.")
        return latitude, longitude
    from hometown.geo.gazetteer import world
    from hometown.places.lookup import find_town

    if not (found := find_town(text)):
        raise SettingsError(f'No place is known as "{text}". Try "Napa, CA", or "38.3,-122.3".')
    town = world().towns.filter(geonames_id=found).row(0, named=True)
    return town["latitude"], town["longitude"]


def read_time(text: str) -> datetime:
    """A time in ISO 8601, in UTC unless it says otherwise; or an age, such as `6h`."""
    try:
        if age := re.fullmatch(r"(\d+)\s*([mhd])", text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        time = datetime.fromisoformat(text.strip())
    except (ValueError, OverflowError):
        raise SettingsError(f"{text} is no time. Write 2026-03-01T18:00Z, 30m, 6h or 2d.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def listed(stream: IncidentStream, wanted: Filter) -> list[Incident]:
    return [i for i in stream.latest() if i["status"] != "retracted" and wanted.passes(i)]


class Follower:
    """The updates that pass a filter. With a name, it goes on where the last of that name left."""

    def __init__(self, stream: IncidentStream, wanted: Filter, name: str | None = None) -> None:
        self._stream, self._wanted = stream, wanted
        self._name = name and f"reader:{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        saved = self._name and stream.cursor(self._name)
        self.is_resumed = bool(saved)
        self._entry = saved or stream.end()

    def poll(self) -> Iterator[Incident]:
        """Waits up to a second. An update counts as taken once the next one is asked for."""
        self._save()
        for entry, incident in self._stream.after(self._entry, _WAIT_MS):
            if self._wanted.passes(incident):
                yield incident
            self._entry = entry
            self._save()

    def _save(self) -> None:
        if self._name:
            self._stream.save_cursor(self._name, self._entry)
