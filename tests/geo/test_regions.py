"""The Gaussian mixture over homes."""

import numpy as np
import pytest

from hometown.geo.distance import arc_km, unit_vectors
from hometown.geo.regions import Mixture


def scattered(latitude, longitude, degrees, count, seed=0):
    offsets = np.random.default_rng(seed).normal(0, degrees, (2, count))
    return unit_vectors(latitude + offsets[0], longitude + offsets[1])


@pytest.mark.parametrize("same_spread", [False, True])
def test_a_region_may_lie_across_the_180th_meridian(same_spread):
    fiji, sydney = scattered(-17, 180, 0.3, 100), scattered(-34, 151, 0.3, 100)
    mixture = Mixture.fit(np.r_[fiji, sydney], np.ones(200), 2, same_spread=same_spread)
    (region,) = set(mixture.region_of(fiji))
    assert arc_km(mixture.centres[region], unit_vectors(-17, -180)) < 15
    assert region not in mixture.region_of(sydney)


def test_there_are_no_more_regions_than_distinct_homes():
    points = unit_vectors([10, 20, 30], [0, 0, 0])
    mixture = Mixture.fit(points, np.array([6, 3, 1]), 100, same_spread=False)
    assert mixture.weights[mixture.region_of(points)] == pytest.approx([0.6, 0.3, 0.1])


def test_em_finds_the_weights_and_spreads_of_a_known_mixture():
    points = np.r_[scattered(0, 0, 0.5, 1500), scattered(0, 20, 1.5, 500, seed=1)]
    mixture = Mixture.fit(points, np.ones(2000), 2, same_spread=False)
    order = np.argsort(-mixture.weights)
    assert mixture.weights[order] == pytest.approx([0.75, 0.25])
    assert np.degrees(np.sqrt(mixture.variances[order])) == pytest.approx([0.5, 1.5], rel=0.06)
