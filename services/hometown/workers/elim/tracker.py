"""The owner of incidents: a pure function of the set of window summaries, kept up to date."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from hometown.core.timing import DAY_MS
from hometown.methods.elim import Baseline, Event
from hometown.methods.elim.habits import Habits
from hometown.methods.elim.incident import QUIET_MS, Incident
from hometown.methods.elim.sample import Sample
from hometown.methods.elim.summary import Summary
from hometown.model.model import Model

Record = dict[str, Any]
"""An incident as it is published."""

UNFINISHED = ("provisional", "open")
_SLOW_STEP_MS = 3_600_000
_SLOW_SPAN_STEPS = 6
_PAST_DAYS = 6
"""The log of summaries keeps a week, and a restart must find this past in it."""
_LEAST_PAST_DAYS = 3
"""Fewer days could all be one storm's."""
_LOOK_SHARED_PEOPLE = 0.1
"""A look has few terms yet, so a few of the same people show that it is nothing new."""
_MOST_KEPT_BYTES = 400_000_000
_MOST_KEPT_WINDOWS = 100_000
_SHARE_KEPT = 0.8


class IncidentTracker:
    """Links events in the order of event time, however their summaries arrive.

    A summary that comes out of order undoes the linking back to its own time. Looks never change
    an incident of closed windows, so those are the same with any looks or with none.
    """

    def __init__(self, model: Model) -> None:
        self._gazetteer, timing = model.gazetteer, model.parameters.timing
        self._window_ms = timing.window_s * 1000
        self._step = max(_SLOW_STEP_MS // self._window_ms, 1)
        self._finds_slow = model.parameters.events.clustering == "bursts"
        self._first_habits = Habits(
            model.baseline if model.baseline.is_known else Baseline.from_library(),
            model.region_points,
            model.prior * (len(model.prior) > 1),
            model.gazetteer,
            model.parameters.events,
            timing,
        )
        self._closed: dict[int, Summary] = {}
        self._days: dict[int, set[int]] = {}
        self._kept_bytes = 0
        self._looks: dict[int, list[Summary]] = {}
        self._changed: set[int] = set()
        self._newest = -1
        self._unexamined: set[int] = set()
        """The last window of each slow step that has a summary, but may not be over."""
        self._habits: dict[int, Habits] = {}
        self._events: dict[tuple[int, bool], list[Event]] = {}
        """By the window at whose close they are known, and whether they are slow."""
        self._histories: list[list[tuple[int, Incident]]] = []
        """Each incident after each of its events, with the window at which that was known."""
        self.published: dict[str, Record] = {}

    def add(self, summary: Summary) -> None:
        window, old = summary.window, self._closed.get(summary.window)
        if summary.sample is None:
            if old is None:
                self._looks.setdefault(window, []).append(summary)
        # A window is summarised again when late posts come. A replay must not undo that.
        elif old is None or summary.rows_read >= old.rows_read:
            self._looks.pop(window, None)
            self._kept_bytes += summary.size_bytes - (old.size_bytes if old else 0)
            self._closed[window] = summary
            self._days.setdefault(self._day(window), set()).add(window)
            self._changed.add(window)
            self._newest = max(self._newest, window)

    @property
    def is_full(self) -> bool:
        """Whether `updates` should be called, which lets the oldest summaries go."""
        return self._kept_bytes > _MOST_KEPT_BYTES or len(self._closed) > _MOST_KEPT_WINDOWS

    def resume(self, published: Iterable[Record]) -> None:
        """Take the summaries so far as dealt with by an earlier owner, who published these.

        What that owner left unfinished is brought up to date, even if it is not found again.
        """
        self.updates()
        self.published |= {each["id"]: each for each in published if each["status"] in UNFINISHED}

    def updates(self) -> list[Record]:
        """The incidents that differ from `published`, which then holds them."""
        if found := self._find_again():
            self._link_from(min(found))
        now_ms = (self._newest + 1) * self._window_ms
        confirmed = [history[-1][1] for history in self._histories]
        records = {
            each.id: _record(each, "ended" if now_ms > each.last_ms + QUIET_MS else "open")
            for each in confirmed
        }
        records |= {each.id: _record(each, "provisional") for each in self._provisional(confirmed)}
        updates = [
            self._withdrawn(old) for id_, old in self.published.items() if id_ not in records
        ]
        updates += [record for id_, record in records.items() if record != self.published.get(id_)]
        self.published = records
        self._drop_oldest()
        return updates

    def _withdrawn(self, record: Record) -> Record:
        """An incident whose beginning the log has lost was still real."""
        window = (
            int(datetime.fromisoformat(record["started_at"]).timestamp() * 1000) // self._window_ms
        )
        is_aged = record["status"] != "provisional" and window not in self._closed
        return record | {"status": "ended" if is_aged else "retracted"}

    def _day(self, window: int) -> int:
        return window * self._window_ms // DAY_MS

    def _find_again(self) -> list[int]:
        """Renew the events that rest on changed summaries. Returns the windows where any differ."""
        changed, self._changed = self._changed, set()
        days = {self._day(window) for window in changed}
        for day in {day + ahead for day in days for ahead in range(1, _PAST_DAYS + 1)}:
            self._habits.pop(day, None)
            changed |= self._days.get(day, set())
        step = self._step
        ends = {window // step * step + step - 1 for window in changed}
        self._unexamined |= {
            end + step * ahead for end in ends for ahead in range(_SLOW_SPAN_STEPS)
        }
        due = {end for end in self._unexamined if end <= self._newest}
        self._unexamined -= due

        differ = []
        for key in sorted([(w, False) for w in changed] + [(w, True) for w in due]):
            window, is_slow = key
            events = self._slow_events(window) if is_slow else self._unusual(self._closed[window])
            if events != self._events.pop(key, []):
                differ.append(window)
            if events:
                self._events[key] = events
        return differ

    def _habits_at(self, window: int) -> Habits:
        day = self._day(window)
        if day not in self._habits:
            past = [self._days[d] for d in range(day - _PAST_DAYS, day) if self._days.get(d)]
            habits = self._first_habits
            if len(past) >= _LEAST_PAST_DAYS:
                habits = habits.after([[self._closed[w] for w in sorted(day)] for day in past])
            # Days are mostly taken in order, and each baseline is large.
            self._habits = dict(list(self._habits.items())[-1:]) | {day: habits}
        return self._habits[day]

    def _samples(self, windows: Iterable[int]) -> list[Sample]:
        summaries = filter(None, map(self._closed.get, windows))
        return [summary.sample for summary in summaries if summary.sample]

    def _unusual(self, summary: Summary) -> list[Event]:
        parts = (
            self._habits_at(summary.window).unusual_part(event, summary.volume)
            for event in summary.events
        )
        return [part for part in parts if part]

    def _slow_events(self, end: int) -> list[Event]:
        if not (self._finds_slow and self._samples(range(end - self._step + 1, end + 1))):
            return []
        span = range(end - self._step * _SLOW_SPAN_STEPS + 1, end + 1)
        return self._habits_at(end).slow_events(self._samples(span))

    def _link_from(self, first: int) -> None:
        undone = ([state for state in history if state[0] < first] for history in self._histories)
        self._histories = [history for history in undone if history]
        taken = {history[0][1].id for history in self._histories}
        reach_ms = QUIET_MS + self._step * _SLOW_SPAN_STEPS * self._window_ms
        recent = list(self._histories)
        for key in sorted(key for key in self._events if key[0] >= first):
            window, known_ms = key[0], (key[0] + 1) * self._window_ms
            recent = [
                history for history in recent if history[-1][1].last_ms >= known_ms - reach_ms
            ]
            for event in self._events[key]:
                if history := next((h for h in recent if h[-1][1].includes(event)), None):
                    history.append((window, history[-1][1].joined_by(event)))
                else:
                    history = [
                        (window, Incident.opened_by(event, known_ms, self._gazetteer, taken))
                    ]
                    taken.add(history[0][1].id)
                    recent.append(history)
                    self._histories.append(history)

    def _provisional(self, confirmed: list[Incident]) -> list[Incident]:
        found: list[Incident] = []
        for look in (look for window in sorted(self._looks) for look in self._looks[window]):
            for event in self._unusual(look):
                if any(incident.includes(event, _LOOK_SHARED_PEOPLE) for incident in confirmed):
                    continue
                at = next((i for i, each in enumerate(found) if each.includes(event)), None)
                if at is not None:
                    found[at] = found[at].joined_by(event)
                else:
                    taken = {each.id for each in confirmed + found}
                    found.append(Incident.opened_by(event, event.last_ms, self._gazetteer, taken))
        return found

    def _drop_oldest(self) -> None:
        """Bound the memory. The summaries that came first go first, and then their incidents."""
        dropped = set()
        # Making room for many at once saves coming here after every summary.
        share = _SHARE_KEPT if self.is_full else 1
        while (
            self._kept_bytes > share * _MOST_KEPT_BYTES
            or len(self._closed) > share * _MOST_KEPT_WINDOWS
        ):
            summary = self._closed.pop(next(iter(self._closed)))
            self._kept_bytes -= summary.size_bytes
            self._days[self._day(summary.window)].remove(summary.window)
            dropped.add(summary.window // self._step)
        for history in self._histories[:]:
            window, incident = history[-1]
            if window // self._step in dropped and self.published[incident.id]["status"] == "ended":
                self._histories.remove(history)
                del self.published[incident.id]
                for known, _ in history:
                    self._events.pop((known, False), None)
                    self._events.pop((known, True), None)


def _record(incident: Incident, status: str) -> Record:
    return {"id": incident.id, "status": status} | incident.fields
