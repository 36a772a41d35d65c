"""From `--preset`, `--set` and the word lists to the parameters of a model."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from hometown.commands.options import pairs
from hometown.errors import InputError, SettingsError
from hometown.model.parameters import DEFAULT, THESIS, Parameters


def choose_parameters(
    preset: str | None,
    keywords: Path | None,
    vocabulary: Path | None,
    changes: list[str] | None,
    base: Parameters = DEFAULT,
) -> Parameters:
    """The changes apply to the preset or, if none is named, to `base`."""
    values = msgspec.to_builtins({"thesis": THESIS, "default": DEFAULT, None: base}[preset])
    wanted = {name: _parse(text) for name, text in pairs(changes, "--set").items()}
    for name, path in (("events.keywords", keywords), ("words.vocabulary", vocabulary)):
        if path:
            wanted[name] = _read_words(path)
    for name, value in wanted.items():
        table = values
        *parents, last = name.split(".")
        for parent in parents:
            table = table[parent] if isinstance(table.get(parent), dict) else {}
        if last not in table:
            raise SettingsError(f"There is no parameter {name}. docs/settings.md lists them.")
        table[last] = value
    try:
        return msgspec.convert(values, Parameters)
    except msgspec.ValidationError as error:
        raise SettingsError(f"--set: {error}") from None


def _parse(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return None if text == "none" else text


def _read_words(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8, one word a line.") from None
    if not (words := [line.strip() for line in lines if line.strip()]):
        raise InputError(f"{path} holds no words.")
    return words
