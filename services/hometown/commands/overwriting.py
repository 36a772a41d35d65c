"""Keeps every command from writing over what it reads."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_type_hints

from hometown.errors import SettingsError


def sparing_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Check a command's paths before it starts. Its outputs are its `options.output`s."""
    hints = get_type_hints(command, include_extras=True)
    outputs = {
        name
        for name, hint in hints.items()
        if any(getattr(option, "writable", False) for option in getattr(hint, "__metadata__", ()))
    }

    @wraps(command)
    def checked(**arguments: Any) -> None:
        paths = {name: value for name, value in arguments.items() if isinstance(value, Path)}
        for output in sorted(outputs & paths.keys()):
            for name, other in paths.items():
                if name != output and _overwrites(paths[output], other):
                    use = "also writes" if name in outputs else "reads"
                    raise SettingsError(
                        f"Writing {paths[output]} would change {other}, which this command {use}. "
                        "Choose another name."
                    )
        command(**arguments)

    return checked


def _overwrites(output: Path, other: Path) -> bool:
    if not (output.exists() and other.exists()):
        return output.resolve() == other.resolve()
    if not (output.is_file() or output.is_dir()):
        return False  # A terminal or a pipe can be used twice.
    return any(other.samefile(each) for each in (output, *output.resolve().parents))
