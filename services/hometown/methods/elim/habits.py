"""What is usual in this very stream, so that a stream about floods does not burst on "flood"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from hometown.arrays import Array, tally
from hometown.core.timing import Timing
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.elim.baseline import Baseline
from hometown.methods.elim.bursts import is_burst
from hometown.methods.elim.default import DefaultDetector
from hometown.methods.elim.event import LEAST_PEOPLE, Event
from hometown.methods.elim.sample import Sample, pool
from hometown.methods.elim.settings import EventSettings
from hometown.methods.elim.summary import Summary
from hometown.methods.elim.window import Window
from hometown.text.tokens import word_hashes

# Set by hand, and checked on the floods set.
_LEAST_POSTS = 400
_MOST_POSTS = 200_000
_NAMING_CHANCE = 1e-4
"""Over hours, jokes and television also spread among neighbours, but nobody says where they are."""
_ONE_TERM_CHANCE = 1e-8
"""What is told over hours takes several words. One alone is mostly drift in a word's rate."""
_MOST_USUAL_SHARE = 0.3
"""Where more of the stream than this is from, a topic is not local for being there."""


@dataclass(frozen=True)
class Habits:
    """The words that a stream uses and the places that it comes from."""

    baseline: Baseline
    points: Array
    shares: Array
    gazetteer: Gazetteer
    settings: EventSettings
    timing: Timing
    daily_terms: Mapping[str, float] = field(default_factory=dict)
    """The rates of terms that make events every day, and may be too rare for samples to show."""

    def after(self, days: Sequence[Sequence[Summary]]) -> "Habits":
        """As the summaries of these days show them, unless they hold too few posts."""
        samples = [summary.sample for day in days for summary in day if summary.sample]
        rows, sites = pool(samples[:: sum(map(len, samples)) // _MOST_POSTS + 1])
        baseline = Baseline.learn(rows, self.timing, _LEAST_POSTS)
        if not baseline.is_known:
            return self
        sited = np.flatnonzero(sites.town != NO_TOWN)
        towns, people = tally(sites.town[sited[np.unique(rows.user[sited], return_index=True)[1]]])
        points = self.gazetteer.points[self.gazetteer.positions(towns)]
        # A few people with a place do not show where everyone else is.
        shares = people / (people.sum() + LEAST_PEOPLE)
        peaks = list(map(_peak_rates, days))
        daily = {term: min(day.get(term, 0) for day in peaks) for term in peaks[0]}
        return replace(self, baseline=baseline, points=points, shares=shares, daily_terms=daily)

    def unusual_part(self, event: Event, volume: int) -> Event | None:
        """The event without the terms that this stream always has; None if little is left."""
        if self._is_usual_place(event):
            return None
        # A word that is too rare for the samples to show may well be rarer than their floor.
        rates = [self.baseline.seen(word_hashes([term])).max(initial=0) for term in event.terms]
        daily = [self.daily_terms.get(term, 0) for term in event.terms]
        people = np.array(list(event.terms.values()))
        is_unusual = is_burst(people, np.maximum(rates, daily) * volume, self.settings)
        is_unusual |= np.isin(list(event.terms), [word.lower() for word in self.settings.keywords])
        if 2 * people[is_unusual].sum() < people.max(initial=1):
            return None
        terms = dict(
            item for item, kept in zip(event.terms.items(), is_unusual, strict=True) if kept
        )
        return msgspec.structs.replace(event, terms=terms)

    def _is_usual_place(self, event: Event) -> bool:
        centre = self.gazetteer.points[self.gazetteer.positions(np.array([event.town]))]
        return bool(
            self.shares[arc_km(self.points, centre) <= event.radius_km].sum() > _MOST_USUAL_SHARE
        )

    def slow_events(self, samples: Sequence[Sample]) -> list[Event]:
        """The events that only the pooled samples of several windows show (thesis, 6.2)."""
        if sum(map(len, samples)) < LEAST_PEOPLE:
            return []
        rows, sites = pool(samples)
        window = Window(
            rows,
            np.full(len(rows), -1),
            sites.town,
            self.points,
            self.shares,
            self.gazetteer,
            self.baseline,
            self.settings,
            self.timing.window_s * 1000,
        )
        return [
            msgspec.structs.replace(event, onset=None)
            for event in DefaultDetector(window, sites).events
            if event.naming_chance <= (_NAMING_CHANCE if len(event.terms) > 1 else _ONE_TERM_CHANCE)
            and not self._is_usual_place(event)
        ]


def _peak_rates(summaries: Sequence[Summary]) -> dict[str, float]:
    peaks: dict[str, float] = {}
    for summary in summaries:
        for term, people in (item for event in summary.events for item in event.terms.items()):
            peaks[term] = max(peaks.get(term, 0), people / summary.volume)
    return peaks
