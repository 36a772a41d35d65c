"""The moment within a window at which an event could first have been announced."""

import numpy as np

from hometown.arrays import Array, begins_run
from hometown.methods.elim.bursts import Bursts, is_burst
from hometown.methods.elim.event import LEAST_PEOPLE, Onset, centre_of
from hometown.methods.elim.sites import LEAST_SITED
from hometown.methods.elim.spatial_scan import SpatialScan
from hometown.methods.elim.window import Candidate, Window

_TERMS_TRIED = 4
_SHARP_MS = 300_000
"""What takes longer than this to gather ten people can wait for its window to close."""


def first_onset(
    window: Window, scan: SpatialScan, candidate: Candidate, bursts: Bursts
) -> Onset | None:
    """The earliest among the most used of its terms. Later posts seldom change it."""
    bursts = bursts.take(np.unique(bursts.terms, return_index=True)[1])
    most_used = np.argsort(-bursts.people(window), kind="stable")[:_TERMS_TRIED]
    onsets = (_onset(window, scan, candidate, bursts.take(np.array([i]))) for i in most_used)
    return min(filter(None, onsets), key=lambda onset: onset.time_ms, default=None)


def _onset(window: Window, scan: SpatialScan, candidate: Candidate, burst: Bursts) -> Onset | None:
    """When the posts of one term were first by enough people, a burst, and local."""
    rows = window.rows

    def firsts(posts: Array) -> Array:
        """Each author's first post, in time order."""
        posts = posts[np.lexsort((rows.time_ms[posts], rows.user[posts]))]
        posts = posts[begins_run(rows.user[posts])]
        return posts.take(np.argsort(rows.time_ms[posts], kind="stable"))

    posts = window.distinct_posts(burst.posts[0])
    times_ms = rows.time_ms[firsts(posts[np.isin(rows.post[posts], rows.post[candidate.posts])])]
    people = np.arange(len(times_ms)) + 1
    began_ms, ended_ms = rows.time_ms.min(), rows.time_ms.max()
    expected = burst.expected[0] * (times_ms - began_ms + 1) / (ended_ms - began_ms + 1)
    recently = people - np.searchsorted(times_ms, times_ms - _SHARP_MS)
    bursting_ms = times_ms[is_burst(people, expected, window.settings) & (recently >= LEAST_PEOPLE)]
    sited = firsts(window.placed(posts))
    count = LEAST_SITED
    while count <= len(sited):
        at = np.searchsorted(bursting_ms, rows.time_ms[sited[count - 1]])
        if at == len(bursting_ms):
            break
        count = int(np.searchsorted(rows.time_ms[sited], bursting_ms[at], "right"))
        for place in scan.places(sited[:count], np.union1d(sited, candidate.locals)):
            if np.isin(rows.user[place], rows.user[candidate.locals]).mean() > 0.5:
                town = centre_of(window.town[place], window.gazetteer)[0]
                return Onset(int(bursting_ms[at]), int(burst.terms[0]), town)
        count += 1 + count // 8
    return None
