"""The forgotten list as a file, which `fit` and `infer` honour without a server."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from hometown.core.restrictions import is_forgetting
from hometown.errors import InputError

_HEADING = "# hometown forgotten users, format 1"
_HASH = re.compile(r"[0-9a-f]{16}")


def local_list() -> Path:
    """Where `forget` and `run` keep a copy for this machine's user."""
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "hometown", "forgotten.txt")


def read_local_list() -> list[str]:
    return read_list(local_list()) if os.access(local_list(), os.F_OK) else []


def add_to_local_list(entries: Iterable[str]) -> None:
    """Appending lets any number of processes share the file."""
    hashes = "".join(f"{entry}\n" for entry in entries if is_forgetting(entry))
    if hashes:
        local_list().parent.mkdir(parents=True, exist_ok=True)
        with local_list().open("a") as file:
            file.write(hashes if file.tell() else f"{_HEADING}\n{hashes}")


def read_list(path: Path) -> list[str]:
    lines = [line.strip() for line in path.read_text("utf-8-sig", errors="replace").splitlines()]
    hashes = [line for line in lines if line and line != _HEADING]
    if lines[:1] != [_HEADING] or not all(map(_HASH.fullmatch, hashes)):
        raise InputError(f"{path} is not a list that `hometown forget --export` wrote.")
    return hashes


def list_text(entries: Iterable[str]) -> str:
    return "\n".join([_HEADING, *sorted(filter(is_forgetting, entries)), ""])
