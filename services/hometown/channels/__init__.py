"""The kinds of evidence in B. Each file here declares one, as its `CHANNEL`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, get_args

from hometown.arrays import Array, Ragged
from hometown.core.evidence import Damping, VectorTable
from hometown.core.rows import Rows
from hometown.methods.training import TrainingSet

Method = Literal["olim", "elim", "lmm", "claims"]
ALL_METHODS: frozenset[str] = frozenset(get_args(Method))
FORMAT_1_CHANNELS = ("sl_words", "tl_words", "mentions", "events", "geotags")
"""What models and records of format 1 hold, in order, without naming them."""


@dataclass(frozen=True)
class Channel:
    name: str
    """Models and records store it, so it never changes."""
    method: Method
    """Which of `--methods` turns it on."""
    source: str
    """What an answer's `source` and `--explain` call it. Channels may share one."""
    damping: Damping
    tokens: Callable[[Rows], Ragged] | None = None
    """Each post's keys to the table. None if a worker finds the vectors on the stream."""
    fit: Callable[[TrainingSet, Array], VectorTable] | None = None
    """Makes the table, without the homes of the given users. None if the estimator learns it."""
    knots: tuple[float, ...] = ()
    """The numbers of tokens at which `fit` learns a gain. With none, the gain is 1."""
    shows_presence: bool = False
    """Whether any token shows that a user is from the model's area, whatever their language."""
    is_in_graph: bool = False
    """Whether the tokens are ties, of which those that `fit` saw must not count again."""


def declared_channels() -> dict[str, Channel]:
    """By name, in the order that a new model gives them.

    >>> declared_channels()["geotags"].method
    'olim'
    """
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    found = {module.CHANNEL.name: module.CHANNEL for module in modules}
    return {name: found[name] for name in (*FORMAT_1_CHANNELS, *found)}
