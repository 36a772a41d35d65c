"""A model on disk: `model.json`, a `.npy` file for each array and a Parquet file for each table."""

import hashlib
import io
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, get_type_hints

import msgspec
import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from hometown.arrays import Array
from hometown.channels import declared_channels
from hometown.core.evidence import VectorTable
from hometown.errors import InputError
from hometown.geo.gazetteer import Gazetteer
from hometown.model import format_1
from hometown.model.model import Model
from hometown.model.regazetting import on_installed_gazetteer

FORMAT = 2
_MANIFEST = "model.json"
_UNHASHED = ("version", "fitted_at_ms")
_DAMAGE = (OSError, EOFError, KeyError, ValueError, TokenError, PolarsError, PanicException)


def version_of(model: Model) -> str:
    """A hash of everything that answers depend on."""
    return _hash_of(_parts(model))


def _hash_of(parts: Iterable[tuple[str, Any]]) -> str:
    digest = hashlib.sha256()
    for name, part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{name} {part.dtype} {part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        elif isinstance(part, pl.DataFrame):
            digest.update(part.write_csv().encode())
        elif name not in _UNHASHED:
            digest.update(msgspec.json.encode(part))
    return digest.hexdigest()[:12]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the folder beside `path`, then rename it, so that no reader finds half a model.

    An earlier model at `path` is replaced. Anything else there is left alone, and is an error.
    """
    target = Path(path).resolve()
    try:
        if target.exists() and not _is_replaceable(target):
            raise InputError(f"{path} holds something other than a model; choose another folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            _write(model, new)
            if target.exists():
                target.rename(old)
            try:
                new.rename(target)
            except BaseException:
                if old.exists():
                    old.rename(target)
                raise
    except OSError as error:
        raise InputError(f"cannot write the model to {path}: {error.strerror}") from error


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a folder that `save_model` wrote, and refuse it if any of it has changed since.

    All of it is read into memory, so what becomes of the folder afterwards cannot change an answer.
    """
    folder = Path(path)
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"no model at {path}: make one with `hometown fit --out {path}`")
    try:
        parts = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict[str, Any])
        if parts["format"] not in (1, FORMAT):
            raise InputError(
                f"the model at {path} has format {parts['format']}, "
                f"and this hometown reads formats up to {FORMAT}: upgrade hometown"
            )
        parts = (_read if parts["format"] == FORMAT else _read_format_1)(folder, parts)
        if unknown := ", ".join(parts["tables"] - declared_channels().keys()):
            raise InputError(f"the model at {path} has channels that are unknown here: {unknown}")
        model: Model = _build(Model, "", parts)
    except _DAMAGE as error:
        raise InputError(
            f"the model at {path} cannot be read ({error}): copy it whole, or fit it again"
        ) from error
    return on_installed_gazetteer(model)


def _is_replaceable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    own = tuple(f"{field.name}." for field in fields(Model)) + format_1.PARTS
    files = [file for file in folder.iterdir() if file.name != _MANIFEST]
    are_own = all(
        file.name.startswith(own) and file.suffix in (".npy", ".parquet") for file in files
    )
    return are_own and bool(files) == (folder / _MANIFEST).exists()


def _parts(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays, tables and plain values within a model, by dotted name."""
    if is_dataclass(value):
        for field in fields(value):
            yield from _parts(getattr(value, field.name), f"{name}.{field.name}".lstrip("."))
    elif isinstance(value, dict):
        yield name, list(value)
        for key, table in value.items():
            yield from _parts(table, f"{name}.{key}")
    elif isinstance(value, Gazetteer):
        yield name, value.towns
    else:
        yield name, value.to_frame() if isinstance(value, pl.Series) else value


def _write(model: Model, folder: Path) -> None:
    folder.mkdir()
    values: dict[str, Any] = {"format": FORMAT}
    for name, part in _parts(model):
        if isinstance(part, np.ndarray):
            np.save(folder / f"{name}.npy", part, allow_pickle=False)
        elif isinstance(part, pl.DataFrame):
            with (folder / f"{name}.parquet").open("wb") as table:
                part.write_parquet(table)
        else:
            values[name] = msgspec.to_builtins(part)
    values["files"] = {file.name: _checksum(file.read_bytes()) for file in sorted(folder.iterdir())}
    values["checksum"] = _checksum(json.dumps(values, sort_keys=True).encode())
    (folder / _MANIFEST).write_text(json.dumps(values, indent=2) + "\n")
    for file in folder.iterdir():
        with file.open("rb+") as written:
            os.fsync(written.fileno())


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    if values.pop("checksum") != _checksum(json.dumps(values, sort_keys=True).encode()):
        raise ValueError(f"{_MANIFEST} has been changed")
    files = values["files"].items()
    return values | {Path(name).stem: _load(folder / name, checksum) for name, checksum in files}


def _read_format_1(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """It has no checksums, but its version is a hash of its parts."""
    for name in format_1.PARTS:
        if name not in values:
            suffix = ".parquet" if name in ("gazetteer", "named_user_ids") else ".npy"
            values[name] = _load(folder / f"{name}{suffix}")
    if _hash_of((name, values[name]) for name in format_1.PARTS) != values["version"]:
        raise ValueError(f"its files are not those of version {values['version']}")
    return format_1.upgrade(values)


def _load(file: Path, checksum: str | None = None) -> Any:
    data = file.read_bytes()
    if checksum and checksum != _checksum(data):
        raise ValueError(f"{file.name} is damaged, or is another model's")
    return np.load(io.BytesIO(data)) if file.suffix == ".npy" else pl.read_parquet(data)


def _build(kind: Any, name: str, parts: dict[str, Any]) -> Any:
    """The reverse of `_parts`."""
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(*(_build(t, f"{name}.{key}".lstrip("."), parts) for key, t in hints))
    part = parts[name]
    if kind == dict[str, VectorTable]:
        return {key: _build(VectorTable, f"{name}.{key}", parts) for key in part}
    if kind in (Gazetteer, pl.Series):
        return Gazetteer(part) if kind is Gazetteer else part.to_series()
    return part if kind == Array else msgspec.convert(part, kind)
