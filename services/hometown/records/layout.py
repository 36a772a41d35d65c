"""The shape of B under a model, and carrying B from one model's shape to another's."""

import zlib
from collections.abc import Callable

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.core.evidence import TALLIES
from hometown.model.model import Model

_REGION_BYTES = 12


class RecordLayout(msgspec.Struct, frozen=True):
    """Redis holds each layout once, and every record names its own by `id`."""

    regions: bytes
    """From `describe_regions`."""
    channels: tuple[str, ...]

    @classmethod
    def of(cls, model: Model) -> "RecordLayout":
        return cls(describe_regions(model), model.channel_names)

    @property
    def id(self) -> int:
        return zlib.crc32(msgspec.msgpack.encode(self))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.channels), len(self.regions) // _REGION_BYTES + TALLIES

    def adopt(self, sums: Array, old: "RecordLayout") -> Array:
        """B of shape (rows, *old.shape) in this layout. Channels are matched by name."""
        adopted = np.zeros((len(sums), *self.shape), sums.dtype)
        for position, name in enumerate(self.channels):
            if name in old.channels:
                held = sums[:, old.channels.index(name)]
                vectors = translate(held[:, :-TALLIES], old.regions, self.regions)
                adopted[:, position] = np.concatenate([vectors, held[:, -TALLIES:]], axis=1)
        return adopted


LayoutLookup = Callable[[int], RecordLayout]


def describe_regions(model: Model) -> bytes:
    """The unit vector of each region's town, as little-endian float32."""
    towns = model.gazetteer.positions(model.region_towns)
    return model.gazetteer.points[towns].astype("<f4").tobytes()


def translate(vectors: Array, old: bytes, new: bytes) -> Array:
    """Give each new region the value of the nearest old one, along the last axis."""
    if old == new:
        return vectors
    old_points, new_points = (np.frombuffer(each, "<f4").reshape(-1, 3) for each in (old, new))
    nearest: Array = np.argmax(new_points.astype(float) @ old_points.T, axis=1)
    return vectors.take(nearest, axis=-1)
