"""Finding and opening input files, and telling their formats apart."""

import bz2
import gzip
import lzma
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from hometown.errors import InputError
from hometown.inputs.report import ReadReport

FilePath = str | PathLike[str]
Format = Literal["json", "delimited", "avro", "parquet"]

BATCH_ROWS = 50_000
BLOCK_BYTES = 2 << 20

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".avro", ".parquet")


def list_files(path: FilePath, report: ReadReport) -> list[Path]:
    """The file itself, or the data files anywhere under a folder, in order of name."""
    path = Path(path)
    if not path.is_dir():
        return [path]
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(p.startswith((".", "_")) for p in file.relative_to(path).parts)
    ]
    files = [file for file in visible if format_suffix(file) in _SUFFIXES]
    if not files:
        raise InputError(f"{path}: the folder holds no {', '.join(_SUFFIXES)} files.")
    report.count("file_of_unknown_type", len(visible) - len(files))
    return files


def format_suffix(path: Path) -> str:
    """`.csv` for both `a.csv` and `a.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


@contextmanager
def opened(path: Path) -> Iterator[tuple[BufferedReader, Format]]:
    """The file's bytes, decompressed, and its format. Failures to read it name the file."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as raw:
            stream = BufferedReader(raw, 1 << 16)
            if stream.peek().startswith(BOM_UTF8):
                stream.read(len(BOM_UTF8))
            yield stream, _format_of(path, stream.peek())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except (EOFError, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: the file is cut off or corrupt ({error}).") from error


def read_block(stream: BufferedReader) -> bytes:
    """The next megabytes, up to the end of a line."""
    return stream.read(BLOCK_BYTES) + stream.readline()


def decode_text(data: bytes, path: Path, first_line: int = 1) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InputError(
            f"{path}, line {line}: the text is not UTF-8. Save the file with the UTF-8 encoding "
            '(in a spreadsheet, as "CSV UTF-8").'
        ) from error


def _format_of(path: Path, head: bytes) -> Format:
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"Obj\x01"):
        return "avro"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: a workbook or zip archive. Save it as CSV UTF-8, or unpack it.")
    if head.startswith(b"\x1f\x8b"):
        raise InputError(f"{path}: the file is gzipped, so its name must end in .gz.")
    if format_suffix(path) in _JSON_SUFFIXES or head.lstrip().startswith((b"{", b"[")):
        return "json"
    return "delimited"
