"""Tables that are built on first use, and then kept in the user's cache folder."""

import fcntl
import hashlib
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    return Path(os.environ.get("HOMETOWN_CACHE") or platformdirs.user_cache_dir("hometown"))


def cached(
    name: str, build: Callable[[], bytes], *, code: Iterable[str], packages: Iterable[str]
) -> bytes:
    """What `build` returns, which may depend only on the `packages` and on the `code`.

    `code` holds patterns of this package's files. A damaged copy is built again, processes that
    start together build once between them, and a folder that cannot be written costs only time.
    """
    files = sorted(file for pattern in code for file in Path(__file__).parent.glob(pattern))
    inputs = [file.read_bytes() for file in files] + [version(each).encode() for each in packages]
    path = cache_folder() / f"{name}-{hashlib.sha256(b' '.join(inputs)).hexdigest()[:16]}"
    if data := _read(path):
        return data
    with ExitStack() as held:
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        if not (data := _read(path)):
            data = build()
            with suppress(OSError):
                path.write_bytes(data + _checksum(data))
    return data


def _read(path: Path) -> bytes | None:
    """Nothing unless the file is whole, so that it need not be written atomically."""
    try:
        with path.open("rb") as file:
            data = file.read(max(path.stat().st_size - _CHECKSUM_BYTES, 0))
            return data if file.read() == _checksum(data) else None
    except OSError:
        return None


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
