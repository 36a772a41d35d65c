"""Distances on the globe. Coordinates are degrees, latitude first."""

import numpy as np
from numpy.typing import ArrayLike

from hometown.arrays import Array

EARTH_RADIUS_KM = 6371.0088
NEAR_KM = 161.0
"""An answer this close to home is right: 100 miles, the field's standard."""
SAME_TOWN_KM = 25.0


def unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> Array:
    """Points on the unit sphere, shape (..., 3), where the 180th meridian is no edge."""
    north, east = np.radians(latitude, dtype=np.float64), np.radians(longitude, dtype=np.float64)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def coordinates(vectors: Array) -> tuple[Array, Array]:
    """The latitudes and longitudes that vectors of any length point to."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def arc_km(first: Array, second: Array) -> Array:
    """Great-circle distances between unit vectors, with broadcasting."""
    chord = np.linalg.norm(first - second, axis=-1)
    distance: Array = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1.0))
    return distance
