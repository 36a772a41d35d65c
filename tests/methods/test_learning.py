"""The two learners recover rules that they were given data from."""

import numpy as np
import pytest

from hometown.methods.lmm.ranker import Ensemble, Ranker
from hometown.methods.softmax import fit_weights, softmax


def drawn(rule, users):
    random = np.random.default_rng(0)
    signals = random.normal(size=(3, users, 30)).astype(np.float32)
    return signals, (rule(signals) + random.gumbel(size=(users, 30))).argmax(1)


def test_weights_are_recovered_and_an_idle_one_keeps_its_prior_mean():
    signals, truth = drawn(lambda s: 2 * s[0] - s[1], 3000)
    signals[2] = 0
    weights = fit_weights(signals, truth, np.zeros(30, np.float32), (0, 0, 0.7))
    assert weights == pytest.approx([2, -1, 0.7], abs=0.1)


def test_the_ranker_learns_a_rule_that_no_weighted_sum_can():
    signals, truth = drawn(lambda s: 2 * np.abs(s[0]), 1200)
    ensemble = Ensemble.fit(signals, truth, np.zeros((1200, 30), np.float32))

    def loss(scores):
        return -np.log(softmax(scores)[np.arange(1200), truth]).mean()

    best = loss(2 * np.abs(signals[0]))
    assert best < np.log(30) - 0.8
    assert loss(ensemble.fair_scores(signals)) < best + 0.08
    assert loss(Ranker.mean_of(ensemble.members)(signals)) < best + 0.05


def test_fair_scores_show_no_skill_on_noise():
    signals, truth = drawn(lambda s: 0 * s[0], 200)
    scores = Ensemble.fit(signals, truth, np.zeros((200, 30), np.float32)).fair_scores(signals)
    assert np.log(softmax(scores)[np.arange(200), truth]).mean() < -np.log(30) + 0.01
