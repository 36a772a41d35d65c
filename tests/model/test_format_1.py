"""Model folders that release 0.1.0 wrote.

The archive holds a model of each preset, fitted by that release on generated posts with a gazetteer
of a few cities, more such posts, and its answers to them under `--methods olim,lmm`.
"""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hometown
from hometown.errors import InputError


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    return tmp_path


@pytest.mark.parametrize("preset", ["default", "thesis"])
def test_it_answers_as_it_did_and_again_once_saved_as_format_2(old, preset):
    expected = pl.read_csv(old / f"{preset}.csv", try_parse_dates=True)
    for _ in range(2):
        model = hometown.load_model(old / preset)
        answers = hometown.infer(
            model, old / "posts.csv", users=expected["user_id"], methods=["olim", "lmm"]
        )
        # Towns are chosen afresh from the same beliefs, which can tip a close call.
        is_sure = expected["confidence"].fill_null(1) > 0.5
        assert is_sure.mean() > 0.7
        now, then = (each.filter(is_sure) for each in (answers[expected.columns], expected))
        assert_frame_equal(now.drop("radius_km"), then.drop("radius_km"), abs_tol=0.1)
        hometown.save_model(model, old / preset)


def test_zeroed_numbers_are_refused(old):
    vectors = np.load(old / "default/words.vectors.npy")
    vectors[len(vectors) // 2 :] = 0
    np.save(old / "default/words.vectors.npy", vectors)
    with pytest.raises(InputError, match="not those of version"):
        hometown.load_model(old / "default")


@pytest.mark.parametrize("name", ["model.json", "words.keys.npy", "ties.shares.npy"])
def test_another_models_file_is_refused(old, name):
    shutil.copy(old / "thesis" / name, old / "default")
    with pytest.raises(InputError, match="not those of version"):
        hometown.load_model(old / "default")


@pytest.mark.parametrize("name", ["words.vectors.npy", "gazetteer.parquet"])
@pytest.mark.parametrize("start", [0, 12, 40, 300])
def test_a_file_that_no_longer_parses_is_refused(old, name, start):
    with (old / "default" / name).open("rb+") as file:
        file.seek(start)
        file.write(b"(" * 60)
    with pytest.raises(InputError, match="cannot be read"):
        hometown.load_model(old / "default")
