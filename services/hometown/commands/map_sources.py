"""Where `hometown map` gets its people and incidents."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_incidents import IncidentStream
from hometown.adapters.redis_state import ServiceState
from hometown.api.counting import estimate_from_posts, estimate_from_redis
from hometown.api.reading import stored_answers
from hometown.api.sources import Reader
from hometown.commands.console import say_skipped
from hometown.counting.estimate import NobodyError
from hometown.outputs import read_answers
from hometown.reports.event_files import read_events
from hometown.reports.map import Content, Entries, People, map_content
from hometown.reports.people import estimated, tally

_RECOUNT_AFTER_S = 60


@dataclass
class MapSources:
    """People come from the posts, else the answers, else Redis. Files of incidents come first."""

    new_reader: Callable[[], Reader]
    model: Path | None
    posts: Path | None
    answers: Path | None
    incidents: Path | None
    events: Path | None
    redis: str
    min_confidence: float
    _people: People | None = None
    _found_in_posts: tuple[Entries, Entries] = ((), ())
    _stale_at: float = 0.0

    def content(self) -> Content:
        if self._people is None or time.monotonic() >= self._stale_at:
            began = time.monotonic()
            self._people = self._count()
            # Counting reads everything, so a live page gives it at most a tenth of the time.
            self._stale_at = began + max(_RECOUNT_AFTER_S, 10 * (time.monotonic() - began))
        if self.incidents or self.events:
            listed = (read_events(path) if path else [] for path in (self.incidents, self.events))
            return map_content(self._people, *listed)
        if self.posts or self.answers:
            return map_content(self._people, *self._found_in_posts)
        with closing(Redis(self.redis)) as redis:
            incidents, events = IncidentStream(redis).latest(), EventStream(redis).latest()
        return map_content(self._people, incidents, events)

    def _count(self) -> People:
        if self.posts:
            reader = self.new_reader()
            people, found = estimate_from_posts(reader, self.model, self.posts, incidents=True)
            self._found_in_posts = found.incidents, found.events
            say_skipped(reader.report)
            return estimated(people)
        if self.answers:
            return tally(read_answers(self.answers), self.min_confidence)
        with closing(Redis(self.redis)) as redis:
            can_estimate = self.model or not ServiceState(redis).has_fitted_records()
        if can_estimate:
            with suppress(NobodyError):
                return estimated(estimate_from_redis(self.new_reader(), self.model, self.redis))
        return tally(stored_answers(self.redis), self.min_confidence)
