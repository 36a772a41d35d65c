"""Work that is skipped for speed would not have changed the result."""

import numpy as np
import pytest
from scipy import sparse

from hometown.methods.olim import words


@pytest.mark.parametrize(("odds", "min_chance"), [(1e-4, 0.9), (0.2, 0.15)])
def test_no_local_word_is_ruled_out_early(model, monkeypatch, odds, min_chance):
    random = np.random.default_rng(0)
    shares = random.dirichlet(model.prior * 3, 3000)
    occurrences = sparse.csr_array(random.multinomial(random.integers(1, 12, 3000), shares))
    local, vectors = words.log_ratios(occurrences, model.area, 1, odds, min_chance)

    monkeypatch.setattr(words, "_ROUNDING_NATS", np.inf)
    expected = words.log_ratios(occurrences, model.area, 1, odds, min_chance)
    assert 0 < len(local) < 3000
    assert np.array_equal(local, expected[0])
    assert np.array_equal(vectors, expected[1])
