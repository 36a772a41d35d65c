"""Events and incidents as JSON Lines, the form that `--json` prints and `infer` writes."""

import json
from codecs import BOM_UTF8
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hometown.errors import InputError
from hometown.writing import write_text

_Time = Annotated[datetime, msgspec.Meta(tz=True)]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Step(msgspec.Struct):
    time: _Time
    users: _Count


class _Town(msgspec.Struct):
    place: str


class _Event(msgspec.Struct):
    """The fields that a page shows."""

    place: str
    state: str | None
    country: str
    latitude: Annotated[float, msgspec.Meta(ge=-90, le=90)]
    longitude: Annotated[float, msgspec.Meta(ge=-180, le=180)]
    started_at: _Time
    ended_at: _Time
    terms: list[str]
    users: _Count
    status: str = ""
    radius_km: float = 0
    towns: list[_Town] = []
    series: list[_Step] = []


def event_lines(events: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def write_events(events: list[dict[str, Any]], path: Path) -> None:
    write_text(path, event_lines(events))


def read_events(path: Path) -> list[dict[str, Any]]:
    events = []
    for number, line in enumerate(path.read_bytes().removeprefix(BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                events.append(msgspec.json.decode(line))
                msgspec.convert(events[-1], _Event)
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: not as `hometown infer` writes it ({error})."
            ) from None
    return events
