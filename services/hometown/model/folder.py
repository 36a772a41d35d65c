"""A model on disk: `model.json`, a `.npy` file for each array and a Parquet file for each table."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.errors import InputError
from hometown.geo.gazetteer import Gazetteer
from hometown.model.model import Model

FORMAT = 1
_MANIFEST = "model.json"
_UNHASHED = ("version", "fitted_at_ms")


def version_of(model: Model) -> str:
    """A hash of everything that answers depend on."""
    digest = hashlib.sha256()
    for name, part in _parts(model):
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
    """Read a folder that `save_model` wrote. Arrays are mapped, so processes share their memory."""
    folder = Path(path)
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"no model at {path}: make one with `hometown fit --out {path}`")
    try:
        values = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict[str, Any])
        if values["format"] != FORMAT:
            raise InputError(
                f"the model at {path} has format {values['format']}, "
                f"and this hometown reads format {FORMAT}: fit it again"
            )
        model: Model = _read(Model, "", folder, values)
    except (OSError, EOFError, KeyError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"the model at {path} cannot be read ({error}): fit it again") from error
    return model


def _is_replaceable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    own = tuple(f"{field.name}." for field in fields(Model))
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
    elif isinstance(value, Gazetteer):
        yield name, value.towns
    else:
        yield name, value.to_frame() if isinstance(value, pl.Series) else value


def _write(model: Model, folder: Path) -> None:
    folder.mkdir()
    values = {"format": FORMAT}
    for name, part in _parts(model):
        if isinstance(part, np.ndarray):
            np.save(folder / f"{name}.npy", part, allow_pickle=False)
        elif isinstance(part, pl.DataFrame):
            with (folder / f"{name}.parquet").open("wb") as table:
                part.write_parquet(table)
        else:
            values[name] = part
    (folder / _MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(values)) + b"\n")
    for file in folder.iterdir():
        with file.open("rb+") as written:
            os.fsync(written.fileno())


def _read(kind: Any, name: str, folder: Path, values: dict[str, Any]) -> Any:
    if kind == Array:
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))
    if kind in (Gazetteer, pl.Series):
        table = pl.read_parquet(folder / f"{name}.parquet", glob=False)
        return Gazetteer(table) if kind is Gazetteer else table.to_series()
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(*(_read(t, f"{name}.{key}".lstrip("."), folder, values) for key, t in hints))
    return msgspec.convert(values[name], kind)
