"""LMM against a plain transcription of equations 3.2 to 3.9 and the variants of table 3.5."""

import math
from statistics import mean, median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hometown.methods.lmm.landmarks import LandmarkSettings, locate_by_landmarks


def dominance(neighbours, homes, chosen):
    """The centre, variance and unscaled weight of a Gaussian, or None for no landmark."""
    known = [homes[v] for v in neighbours if v in homes]
    if not known or len(neighbours) < chosen.min_degree:
        return None
    centre = (median(point[0] for point in known), median(point[1] for point in known))
    average = {"mean": mean, "median": median}[chosen.dispersion]
    variance = average([math.dist(point, centre) ** 2 for point in known]) / 2 + 1
    weight = math.log(len(neighbours)) if chosen.variant == "mixture" else 1
    return (centre, 1 if chosen.variant == "uniform" else variance, weight) if weight else None


def mixture(user, edges, homes, chosen):
    def followers(v):
        return [a for a, b in edges if b == v]

    def followees(v):
        return [b for a, b in edges if a == v]

    parts = [dominance(followers(v), homes, chosen) for v in followees(user)]
    parts += [dominance(followees(w), homes, chosen) for w in followers(user)]
    return [part for part in parts if part]


def density_at(point, parts):
    return sum(
        weight * math.exp(-(math.dist(point, centre) ** 2) / (2 * var)) / (2 * math.pi * var)
        for centre, var, weight in parts
    ) / sum(weight for _, _, weight in parts)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    seed=st.integers(0, 2**32),
    chosen=st.builds(
        LandmarkSettings,
        variant=st.sampled_from(["mixture", "unweighted", "uniform", "medoid", "centroid"]),
        dispersion=st.sampled_from(["mean", "median"]),
        min_density=st.sampled_from([0.0, 0.003, 0.04]),
        min_degree=st.integers(0, 4),
    ),
)
def test_places_and_densities_are_those_of_the_equations(seed, chosen):
    rng = np.random.default_rng(seed)
    users = 20
    adjacency = (rng.random((users, users)) < rng.uniform(0.05, 0.3)) & ~np.eye(users, dtype=bool)
    degrees = rng.normal([38, -95], 4, (users, 2))
    degrees[rng.random(users) < 0.4] = np.nan
    homes = {u: tuple(point) for u, point in enumerate(degrees.tolist()) if not np.isnan(point[0])}

    points, density = locate_by_landmarks(csr_array(adjacency), degrees, chosen)

    for user, point in enumerate(points):
        parts = mixture(user, np.argwhere(adjacency).tolist(), homes, chosen)
        centres = [centre for centre, _, _ in parts]
        if not parts:
            assert np.isnan(point).all()
        elif chosen.variant == "centroid":
            assert point == pytest.approx(np.mean(centres, axis=0))
        elif chosen.variant == "medoid":
            totals = [sum(math.dist(a, b) for b in centres) for a in [point, *centres]]
            assert tuple(point) in centres
            assert totals[0] == pytest.approx(min(totals))
        else:
            mode = max(density_at(centre, parts) for centre in centres)
            assert density[user] == pytest.approx(mode)
            if mode < chosen.min_density:
                assert np.isnan(point).all()
            else:
                assert tuple(point) in centres
                assert density_at(point, parts) == pytest.approx(mode)


def test_a_hub_is_placed_where_its_followers_follow():
    fans = np.arange(2, 3002)
    follows = csr_array(
        (np.ones(2 * len(fans)), (np.tile(fans, 2), np.repeat([0, 1], len(fans)))), (3002, 3002)
    )
    homes = np.full((3002, 2), np.nan)
    homes[1] = 35.0, 139.0
    points, _ = locate_by_landmarks(follows, homes, LandmarkSettings())
    assert points[0].tolist() == [35.0, 139.0]
