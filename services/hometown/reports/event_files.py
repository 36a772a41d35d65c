"""Events as JSON Lines, the form that `events --json` prints and `infer --events` writes."""

import json
from pathlib import Path
from typing import Any

from hometown.errors import InputError

_FIELDS = {"place", "state", "country", "latitude", "longitude", "started_at", "terms", "users"}


def event_lines(events: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def write_events(events: list[dict[str, Any]], path: Path) -> None:
    path.write_text(event_lines(events), "utf-8")


def read_events(path: Path) -> list[dict[str, Any]]:
    try:
        events = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        if all(isinstance(event, dict) and event.keys() >= _FIELDS for event in events):
            return events
    except ValueError:
        pass
    raise InputError(f"{path} is not a file of events from `hometown infer --events`.")
