"""An incident: the events that a person would call one happening."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from hometown.arrays import tally
from hometown.core.answer import TIME_FORMAT
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import Gazetteer
from hometown.methods.elim.event import Event, Step, centre_of
from hometown.methods.elim.people import People
from hometown.methods.elim.terms import MORE_THAN_A_HANDFUL, MOST_TERMS

# Set by hand, and checked on the disasters and floods sets.
QUIET_MS = 6 * 3_600_000
"""An incident ends when nothing has been written of it for so long."""
_LEAST_REACH_KM = 150.0
_LEAST_SHARED_PEOPLE = 0.3
_MOST_TOWNS = 20
_START = attrgetter("start_ms")
TOWN_FIELDS = ("geonames_id", "place", "state", "country", "latitude", "longitude")


@dataclass(frozen=True)
class Incident:
    """Never changed, so that linking can go back to any earlier state of it."""

    id: str
    detected_ms: int
    events: tuple[Event, ...]
    gazetteer: Gazetteer

    @classmethod
    def opened_by(
        cls, event: Event, known_ms: int, gazetteer: Gazetteer, taken: set[str]
    ) -> "Incident":
        """The id rests on the onset, which a look inside a window shares with the whole of it."""
        onset = event.onset
        town = town_fields(gazetteer, onset.town if onset else event.town)
        seed = f"{event.steps[0].start_ms} {onset.term if onset else next(iter(event.terms), '')}"
        seed += f" {town['country']} {town['state']}"
        day = datetime.fromtimestamp(event.first_ms // 1000, UTC).strftime("%Y%m%d")
        while (name := f"{day}-{hashlib.sha256(seed.encode()).hexdigest()[:10]}") in taken:
            seed += "+"
        return cls(name, onset.time_ms if onset else known_ms, (event,), gazetteer)

    def joined_by(self, event: Event) -> "Incident":
        """A slow event reaches back hours, to stray uses of its words before this began."""
        steps = [step for step in event.steps if step.start_ms >= self.events[0].steps[0].start_ms]
        events = (*self.events, msgspec.structs.replace(event, steps=steps))
        return Incident(self.id, self.detected_ms, events, self.gazetteer)

    def includes(self, event: Event, least_shared: float = _LEAST_SHARED_PEOPLE) -> bool:
        """Whether the event is at the same time and place, and shares a term or its people."""
        if event.first_ms > self.last_ms + QUIET_MS or event.last_ms < self.events[0].first_ms:
            return False
        # Storms move, so it is enough to be near any of the events.
        at = self.gazetteer.positions(np.array([each.town for each in (event, *self.events)]))
        reach_km = np.maximum(
            [event.radius_km + each.radius_km for each in self.events], _LEAST_REACH_KM
        )
        if (arc_km(self.gazetteer.points[at[1:]], self.gazetteer.points[at[0]]) > reach_km).all():
            return False
        if not _stems(event).isdisjoint(stem for each in self.events for stem in _stems(each)):
            return True
        others = People.union([step.people for step in event.steps])
        shared = self._people.count + others.count - People.union([self._people, others]).count
        return shared >= least_shared * others.count

    @cached_property
    def last_ms(self) -> int:
        return max(event.last_ms for event in self.events)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """What is published of it, but for its id and status."""
        first, people = self.events[0], self._people
        towns, counts = tally(people.sampled_towns)
        town, radius_km = first.town, first.radius_km
        if len(towns):
            town, radius_km = centre_of(people.sampled_towns, self.gazetteer)
        largest = np.argsort(-counts, kind="stable")[:_MOST_TOWNS]
        terms = sum((Counter(event.terms) for event in self.events), Counter[str]())
        series = self._series()
        return town_fields(self.gazetteer, town) | {
            "radius_km": radius_km,
            "started_at": iso_time(first.first_ms),
            "detected_at": iso_time(self.detected_ms),
            "ended_at": iso_time(self.last_ms),
            "terms": [term for term, _ in terms.most_common(MOST_TERMS)],
            "users": max(people.count, *(point["users"] for point in series)),
            "posts": sum(point["posts"] for point in series),
            "towns": [
                town_fields(self.gazetteer, int(towns[i]))
                | {"users": round(counts[i] / people.sampled_share)}
                for i in largest[counts[largest] >= MORE_THAN_A_HANDFUL]
            ],
            "series": series,
        }

    @property
    def _steps(self) -> list[Step]:
        return [step for event in self.events for step in event.steps]

    @cached_property
    def _people(self) -> People:
        return People.union([step.people for step in self._steps])

    def _series(self) -> list[dict[str, Any]]:
        """A window can be in several events, which share some of its people."""
        series = []
        for start_ms, group in groupby(sorted(self._steps, key=_START), _START):
            steps = list(group)
            users = max(People.union([s.people for s in steps]).count, *(s.users for s in steps))
            posts = users + max(step.posts - step.users for step in steps)
            series.append({"time": iso_time(start_ms), "users": users, "posts": posts})
        return series


def _stems(event: Event) -> set[str]:
    """Many languages make a plural with "s": "storms", "tornadoes", "tormentas"."""
    return {term.removesuffix("s").removesuffix("e") for term in event.terms}


def town_fields(gazetteer: Gazetteer, town: int) -> dict[str, Any]:
    row = gazetteer.towns.row(int(gazetteer.positions(np.array([town]))[0]), named=True)
    return {name: row[name] for name in TOWN_FIELDS}


def iso_time(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms // 1000, UTC).strftime(TIME_FORMAT)
