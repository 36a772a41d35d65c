"""ELIM: the local events of one window, and what each says of its authors (thesis, chapter 4)."""

from hometown.methods.elim.baseline import Baseline
from hometown.methods.elim.detect import WindowEvents, detect_events
from hometown.methods.elim.event import Event
from hometown.methods.elim.settings import THESIS_EVENTS, EventSettings, WindowTooLargeError
from hometown.methods.elim.sites import Sites
from hometown.methods.elim.window import Window

__all__ = [
    "THESIS_EVENTS",
    "Baseline",
    "Event",
    "EventSettings",
    "Sites",
    "Window",
    "WindowEvents",
    "WindowTooLargeError",
    "detect_events",
]
