"""Carrying vectors from one model's regions to another's."""

import zlib

import numpy as np

from hometown.arrays import Array
from hometown.model.model import Model


def describe_regions(model: Model) -> bytes:
    """The unit vector of each region's town, as little-endian float32."""
    towns = model.gazetteer.positions(model.region_towns)
    return model.gazetteer.points[towns].astype("<f4").tobytes()


def regions_id(described: bytes) -> int:
    return zlib.crc32(described)


def translate(vectors: Array, old: bytes, new: bytes) -> Array:
    """Give each new region the value of the nearest old one, along the last axis."""
    if old == new:
        return vectors
    old_points, new_points = (np.frombuffer(each, "<f4").reshape(-1, 3) for each in (old, new))
    nearest: Array = np.argmax(new_points.astype(float) @ old_points.T, axis=1)
    return vectors.take(nearest, axis=-1)
