"""Finding, unpacking and decoding input files, and telling their formats apart."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from hometown.arrays import Array
from hometown.core import limits
from hometown.errors import InputError, SettingsError
from hometown.inputs.faults import Fault
from hometown.inputs.report import ReadReport

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FilePath = str | PathLike[str]

BATCH_ROWS = 50_000
BLOCK_BYTES = 2 << 20
STANDARD_INPUT = Path("-")

# Reddit's dumps are compressed with a window of 2 GiB.
_open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})
_OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".avro", ".parquet")
_OTHER_DATA = re.compile(
    r"(?<!readme)\.txt$|\.(?:xlsx|zst|zip|tar|tgz|gz|bz2|xz|mtx)$|^tweets?\.js$", re.I
)
_CORRUPT = (
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
)
_REFUSED_STARTS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted workbook. Save it as .xlsx",
    b"\x1f\x8b": "the file is gzipped, so its name must end in .gz",
    b"\x28\xb5\x2f\xfd": "the file is compressed with Zstandard, so its name must end in .zst",
    b"window.YTD.": "a personal archive from X, which does not name the author of its posts",
    b"SQLite format 3": "an SQLite database. Export its table as CSV",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet",
}
_DEEPEST_ARCHIVE = 3


@dataclass(frozen=True, slots=True)
class Batch:
    where: str
    """What to call a position: "labels.csv, line"."""
    rows: pl.DataFrame | list[Any]
    """A table, or records, or their JSON."""
    positions: Array
    faults: list[Fault]
    is_cells: bool = False


@dataclass
class Source:
    """One file, or one member of an archive, decompressed."""

    path: Path
    stream: Any
    report: ReadReport
    encoding: str | None

    def __post_init__(self) -> None:
        self.head: bytes = self.stream.peek(512)
        if self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self.encoding = self.encoding or "utf-16"

    def is_json(self) -> bool:
        return format_suffix(self.path) in _JSON_SUFFIXES or self.text_head().startswith(("{", "["))

    def text_head(self) -> str:
        return self.head.decode(self.encoding or "utf-8", "ignore").lstrip("\ufeff \t\r\n")

    def blocks(self, *, any_length: bool = False) -> Iterator[bytes]:
        """Whole lines in UTF-8, some megabytes at a time or, from a pipe, as they arrive."""
        chunks = iter(partial(self.stream.read1, min(BLOCK_BYTES, 1 << 16)), b"")
        if self.encoding:
            chunks = (
                text.encode(errors="ignore") for text in codecs.iterdecode(chunks, self.encoding)
            )
        held, end, is_first = bytearray(), 0, True
        try:
            for chunk in chunks:
                if is_first:
                    chunk, is_first = chunk.removeprefix(codecs.BOM_UTF8), False
                last = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
                end = len(held) + last if last else end
                held += chunk
                if len(held) - end > limits.LINE_BYTES and not any_length:
                    raise InputError(f"{self.path}: a line is over {limits.LINE_BYTES >> 20} MiB.")
                if end >= (1 if self.path == STANDARD_INPUT else BLOCK_BYTES):
                    yield bytes(memoryview(held)[:end])
                    held, end = held[end:], 0
        except (EOFError, tarfile.ReadError):
            _warn_cut(self.path, self.report)
            del held[len(held) if any_length else end :]
        except UnicodeError as error:
            raise InputError(f"{self.path}: the text is not {self.encoding} ({error}).") from error
        if held:
            yield bytes(held)


def sources(path: FilePath, report: ReadReport, encoding: str | None = None) -> Iterator[Source]:
    """The file, or the data files under a folder or in an archive. `-` is standard input."""
    try:
        "".encode(encoding or "utf-8") + b"a".decode(encoding or "utf-8", "ignore").encode()
    except (LookupError, UnicodeError):
        raise SettingsError(f"{encoding!r} is not a text encoding, such as cp1252.") from None
    for file in _list_files(Path(path), report):
        with (
            failures_named(file),
            nullcontext(sys.stdin.buffer) if file == STANDARD_INPUT else file.open("rb") as raw,
        ):
            yield from _unpack(file, raw, report, encoding, 0)


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except (*_CORRUPT, EOFError, tarfile.TarError) as error:
        raise InputError(f"{path}: the file is cut off or corrupt ({error}).") from error


def decode_text(data: bytes, path: Path, first_line: int = 1) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InputError(
            f"{path}, line {line}: the text is not UTF-8. Name its encoding, as in "
            '--encoding cp1252, or save it as "CSV UTF-8".'
        ) from error


def format_suffix(path: Path) -> str:
    """`.csv` for both `a.csv` and `a.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "_")) for part in path.parts)


def _list_files(path: Path, report: ReadReport) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [
        f for f in sorted(path.rglob("*")) if f.is_file() and not _is_hidden(f.relative_to(path))
    ]
    # Beside plain data files, an archive or a workbook is likely to be a copy or a note.
    files = [file for file in visible if format_suffix(file) in _SUFFIXES]
    if not (files := files or [file for file in visible if _OTHER_DATA.search(file.name)]):
        raise InputError(f"{path}: the folder holds no {', '.join(_SUFFIXES)} files.")
    report.count("file_of_unknown_type", len(visible) - len(files))
    return files


def _unpack(
    path: Path, raw: Any, report: ReadReport, encoding: str | None, depth: int
) -> Iterator[Source]:
    source = Source(
        path, _OPENERS.get(path.suffix.lower(), lambda file: file)(raw), report, encoding
    )
    for start, complaint in _REFUSED_STARTS.items():
        if source.head.startswith(start):
            raise InputError(f"{path}: {complaint}.")
    is_zip = source.head.startswith(b"PK\x03\x04") and format_suffix(path) != ".xlsx"
    if not is_zip and source.head[257:262] != b"ustar":
        yield source
        return
    count = 0
    try:
        for name, member in (_zip_members if is_zip else _tar_members)(source):
            is_data = format_suffix(name) in _SUFFIXES or _OTHER_DATA.search(name.name)
            if is_data and not _is_hidden(name) and depth < _DEEPEST_ARCHIVE:
                yield from _unpack(Path(f"{path}/{name}"), member, report, encoding, depth + 1)
                count += 1
            elif not _is_hidden(name):
                report.count("file_of_unknown_type", 1)
    except (EOFError, tarfile.ReadError):
        if not count:
            raise
        _warn_cut(path, report)
    if not count:
        raise InputError(f"{path}: the archive holds no {', '.join(_SUFFIXES)} files.")


def _zip_members(source: Source) -> Iterator[tuple[Path, Any]]:
    try:
        with zipfile.ZipFile(
            source.stream if source.path.is_file() else BytesIO(source.stream.read())
        ) as archive:
            for name in sorted(name for name in archive.namelist() if not name.endswith("/")):
                yield Path(name), archive.open(name)
    except (RuntimeError, ValueError) as error:  # It is encrypted, or packed by a rare method.
        raise InputError(f"{source.path}: the archive cannot be unpacked ({error}).") from error


def _tar_members(source: Source) -> Iterator[tuple[Path, Any]]:
    with tarfile.open(fileobj=source.stream, mode="r|") as archive:
        yield from (
            (Path(each.name), archive.extractfile(each)) for each in archive if each.isfile()
        )


def _warn_cut(path: Path, report: ReadReport) -> None:
    report.warnings[f"{path} is cut off. Only what stands before the cut was read."] = None
