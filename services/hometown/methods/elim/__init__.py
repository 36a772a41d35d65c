"""ELIM: the local events of one window, and what each says of its authors (thesis, chapter 4)."""

from hometown.methods.elim.baseline import Baseline
from hometown.methods.elim.detect import Event, WindowEvents, detect_events
from hometown.methods.elim.settings import THESIS_EVENTS, EventSettings, WindowTooLargeError

__all__ = [
    "THESIS_EVENTS",
    "Baseline",
    "Event",
    "EventSettings",
    "WindowEvents",
    "WindowTooLargeError",
    "detect_events",
]
