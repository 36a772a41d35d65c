"""The list of forgotten users as a file, which `fit` and `infer` honour without a server."""

import os
import re
from pathlib import Path

import numpy as np

from hometown.arrays import Array
from hometown.errors import InputError
from hometown.writing import write_text

_HEADING = "# hometown forgotten users, format 1"
_HASH = re.compile(r"[0-9a-f]{16}")


def local_list() -> Path:
    """Where `forget` keeps a copy of the list for this machine's user."""
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "hometown", "forgotten.txt")


def forgotten_keys(exported: Path | None = None) -> Array:
    """The users on the local copy, and on an exported list."""
    lists = [local_list() if os.access(local_list(), os.F_OK) else None, exported]
    return np.concatenate([np.empty(0, np.uint64), *map(read_list, filter(None, lists))])


def read_list(path: Path) -> Array:
    heading, *lines = path.read_text("utf-8-sig", errors="replace").splitlines() or [""]
    hashes = [line.strip() for line in lines if line.strip()]
    if heading != _HEADING or not all(map(_HASH.fullmatch, hashes)):
        raise InputError(f"{path} is not a list that `hometown forget --export` wrote.")
    return np.array([int(each, 16) for each in hashes], np.uint64)


def write_list(keys: Array, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    hashes = (f"{key:016x}" for key in np.unique(keys).tolist())
    write_text(path, "\n".join([_HEADING, *hashes, ""]))
