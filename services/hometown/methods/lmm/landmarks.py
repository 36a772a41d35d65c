"""LMM: a home is the mode of a mixture of the user's neighbours' Gaussians (thesis, chapter 3).

Coordinates are plain degrees, as in the thesis.
"""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.kernels import kernel

_ADDED_VARIANCE = 1.0
"""In square degrees. Without it, one labelled neighbour would give an infinite density."""
_MOST_CANDIDATES = 1000
"""A hub's mode is sought among its tallest Gaussians, or a million followers would take days."""


class LandmarkSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    variant: Literal["mixture", "unweighted", "uniform", "medoid", "centroid"] = "mixture"
    """Table 3.5: LMM, without mixture weights, without variances too, and the two plain ones."""
    dispersion: Literal["mean", "median"] = "mean"
    min_density: Annotated[float, msgspec.Meta(ge=0)] = 0.003
    """The confidence threshold p0. The medoid and the centroid have no density, so ignore it."""
    min_degree: Annotated[int, msgspec.Meta(ge=0)] = 0
    """The degree threshold c0."""


def locate_by_landmarks(
    follows: Any, homes: Array, settings: LandmarkSettings
) -> tuple[Array, Array]:
    """Each user's place in degrees, NaN for no answer, and the mixture's density there.

    `follows` is a CSR matrix of followers by followees; `homes` has NaN where it is unknown.
    """
    homes = np.array(homes, np.float64, order="C")
    followers = follows.T.tocsr()
    as_followee, as_follower = (_dominance(ties, homes, settings) for ties in (followers, follows))
    points, density = _modes(
        (follows.indptr, follows.indices, as_followee),
        (followers.indptr, followers.indices, as_follower),
        settings.variant == "medoid",
        settings.variant == "centroid",
    )
    if settings.variant not in ("medoid", "centroid"):
        points[density < settings.min_density] = np.nan
    return points, density


def _dominance(ties: Any, homes: Array, settings: LandmarkSettings) -> Array:
    """Rows of latitude, longitude, variance and weight. A user who is no landmark weighs 0."""
    gaussians = _gaussians(ties.indptr, ties.indices, homes, settings.dispersion == "median")
    degree = np.diff(ties.indptr)
    if settings.variant == "mixture":
        gaussians[:, 3] *= np.log(np.maximum(degree, 1))
    elif settings.variant == "uniform":
        gaussians[:, 2] = 1.0
    gaussians[degree < settings.min_degree, 3] = 0.0
    return gaussians


@kernel
def _gaussians(bounds: Array, neighbours: Array, homes: Array, by_median: bool) -> Array:
    """Eq. 3.6 with the median, and eq. 3.7 about it."""
    gaussians = np.zeros((len(homes), 4))
    north, east, squares = np.empty(len(homes)), np.empty(len(homes)), np.empty(len(homes))
    for user in range(len(homes)):
        count = 0
        for neighbour in neighbours[bounds[user] : bounds[user + 1]]:
            if not np.isnan(homes[neighbour, 0]):
                north[count], east[count] = homes[neighbour, 0], homes[neighbour, 1]
                count += 1
        if count:
            own = gaussians[user]
            own[0], own[1], own[3] = np.median(north[:count]), np.median(east[:count]), 1.0
            for i in range(count):
                squares[i] = (north[i] - own[0]) ** 2 + (east[i] - own[1]) ** 2
            spread = np.median(squares[:count]) if by_median else squares[:count].sum() / count
            own[2] = spread / 2 + _ADDED_VARIANCE
    return gaussians


_Side = tuple[Array, Array, Array]


@kernel
def _modes(out: _Side, into: _Side, by_medoid: bool, by_centroid: bool) -> tuple[Array, Array]:
    """Eq. 3.8, and eq. 3.9 over the centres of its Gaussians."""
    users = len(out[2])
    points, density = np.full((users, 2), np.nan), np.zeros(users)
    mixture = np.empty((4, 2 * users))
    north, east, variance, height = mixture[0], mixture[1], mixture[2], mixture[3]
    for user in range(users):
        count, total = 0, 0.0
        for bounds, neighbours, gaussians in (out, into):
            for neighbour in neighbours[bounds[user] : bounds[user + 1]]:
                own = gaussians[neighbour]
                if own[3] > 0:
                    north[count], east[count], variance[count] = own[0], own[1], own[2]
                    height[count] = own[3] / (2 * np.pi * own[2])
                    total += own[3]
                    count += 1
        if count == 0:
            continue
        if by_centroid:
            points[user, 0] = north[:count].sum() / count
            points[user, 1] = east[:count].sum() / count
            continue
        tried = np.arange(count)
        if count > _MOST_CANDIDATES:
            tried = np.argsort(height[:count])[count - _MOST_CANDIDATES :]
        best = -np.inf
        for i in tried:
            score = 0.0
            for j in range(count):
                square = (north[i] - north[j]) ** 2 + (east[i] - east[j]) ** 2
                if by_medoid:
                    score -= np.sqrt(square)
                else:
                    score += height[j] * np.exp(-square / (2 * variance[j]))
            if score > best:
                best, points[user, 0], points[user, 1] = score, north[i], east[i]
        density[user] = 0.0 if by_medoid else best / total
    return points, density
