"""The array building blocks agree with plain lists and dictionaries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hometown.arrays import KeyIndex, Ragged

KEYS = st.integers(0, 20) | st.integers(0, 2**64 - 1)


@given(st.lists(st.binary(), min_size=1), st.data())
def test_ragged_lists(blobs, data):
    ragged = Ragged.from_bytes(blobs)
    picks = data.draw(st.lists(st.integers(0, len(blobs) - 1)))
    assert ragged.take(np.array(picks, np.int64)).to_bytes() == [blobs[i] for i in picks]
    assert Ragged.concat([ragged.slice(1, len(blobs)), ragged]).to_bytes() == blobs[1:] + blobs
    assert ragged.keep(ragged.values > 0).to_bytes() == [b.replace(b"\0", b"") for b in blobs]


@given(st.lists(KEYS, unique=True), st.lists(KEYS))
def test_key_index(keys, wanted):
    found = KeyIndex(np.array(keys, np.uint64)).find(np.array(wanted, np.uint64))
    assert found.tolist() == [keys.index(key) if key in keys else -1 for key in wanted]


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64, np.int32])
def test_key_index_with_many_collisions(dtype):
    everything = np.random.default_rng(0).permutation(200_000).astype(dtype)
    found = KeyIndex(everything[:43_000]).find(everything)
    assert found.tolist() == [*range(43_000), *[-1] * 157_000]
