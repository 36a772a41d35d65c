"""Which town social-media users live in, from their posts. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from hometown import errors

if TYPE_CHECKING:
    from hometown.api.batch import evaluate, fit, infer
    from hometown.api.counting import count
    from hometown.api.events import events, incidents
    from hometown.api.reading import locate
    from hometown.model.folder import load_model, save_model

__all__ = [
    "count",
    "errors",
    "evaluate",
    "events",
    "fit",
    "incidents",
    "infer",
    "load_model",
    "locate",
    "save_model",
]

_MODULES = {
    "count": "api.counting",
    "evaluate": "api.batch",
    "events": "api.events",
    "fit": "api.batch",
    "incidents": "api.events",
    "infer": "api.batch",
    "locate": "api.reading",
    "load_model": "model.folder",
    "save_model": "model.folder",
}


def __getattr__(name: str) -> Any:
    # Importing on first use keeps numpy and polars out of `hometown --help` and `locate`.
    from importlib import import_module

    if name not in _MODULES:
        raise AttributeError(f"module 'hometown' has no attribute {name!r}")
    return getattr(import_module(f"hometown.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
