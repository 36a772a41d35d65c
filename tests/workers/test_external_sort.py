"""An archive of any order is published oldest first, and leaves no file behind."""

import tempfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hometown.batch import external_sort
from hometown.service import publishing


@given(st.lists(st.lists(st.integers(-5, 30), max_size=20), max_size=6))
def test_posts_come_out_sorted_from_a_file_without_a_name(tmp_path_factory, batches):
    folder = tmp_path_factory.mktemp("temporary")
    frames = (pl.DataFrame({"time_ms": each}, {"time_ms": pl.Int64}) for each in batches)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(folder))
        patch.setattr(external_sort, "_MEMORY_BYTES", 1)
        patch.setattr(external_sort, "_PIECE_ROWS", 3)
        patch.setattr(publishing, "_BATCH_POSTS", 6)
        times = []
        for posts in publishing.sorted_by_time(frames):
            assert not list(folder.iterdir())
            times.extend(posts["time_ms"])
    assert times == sorted(time for each in batches for time in each)
