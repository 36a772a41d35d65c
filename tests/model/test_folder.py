"""Models on disk."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from hometown.errors import InputError
from hometown.fitting.fit import fit_model
from hometown.model.folder import load_model, save_model, version_of
from hometown.model.parameters import THESIS
from tests.support.fits import answers_for, points_of, rows_of


@pytest.fixture
def saved(model, tmp_path):
    save_model(model, tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("preset", ["default", "thesis"])
def test_a_loaded_model_is_the_saved_one(preset, world, archive, model, tmp_path):
    if preset == "thesis":
        model = fit_model(world.labels, rows_of(archive), world.edges(), THESIS)
    save_model(model, tmp_path / "a [new] folder" / "model")
    loaded = load_model(tmp_path / "a [new] folder" / "model")
    assert version_of(loaded) == loaded.version == model.version
    asked = archive[:2000], world.homes["user_id"]
    assert answers_for(loaded, *asked).equals(answers_for(model, *asked))


def test_the_version_follows_the_content_and_not_the_clock(model):
    assert version_of(replace(model, fitted_at_ms=0)) == model.version
    assert version_of(replace(model, known_ties=model.known_ties[1:])) != model.version


def test_the_folder_holds_no_pickle_and_nobodys_coordinates(world, saved):
    assert {file.suffix for file in saved.iterdir()} == {".json", ".npy", ".parquet"}
    arrays = [np.load(file, allow_pickle=False) for file in saved.glob("*.npy")]
    numbers = np.concatenate([array.ravel() for array in arrays if array.dtype.kind == "f"])
    for private in (world.labels.drop("user_id").to_numpy(), points_of(world.labels)):
        found = np.isin(private.astype(np.float32), numbers.astype(np.float32))
        assert not found.all(axis=1).any()


def test_saving_replaces_a_model_without_disturbing_its_readers(model, saved):
    reader = load_model(saved)
    save_model(replace(model, version="next", known_ties=model.known_ties[:1]), saved)
    assert load_model(saved).version == "next"
    assert version_of(reader) == model.version
    assert list(saved.parent.iterdir()) == [saved]


def test_a_failed_save_leaves_the_old_model(model, saved, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(InputError, match="No space left"):
        save_model(replace(model, version="next"), saved)
    assert load_model(saved).version == model.version
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("name", ["notes.txt", "words.txt", "homes.parquet", "model.json"])
def test_a_folder_of_other_files_is_never_replaced(model, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="other than a model"):
        save_model(model, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["model.json", "tables.sl_words.vectors.npy", "gazetteer.parquet"])
@pytest.mark.parametrize("kept_bytes", [0, 200])
def test_a_damaged_model_is_refused(saved, name, kept_bytes):
    (saved / name).write_bytes((saved / name).read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match="cannot be read"):
        load_model(saved)


def test_any_file_with_its_second_half_zeroed_is_refused(saved):
    for file in saved.iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
        if file.read_bytes() != whole:
            with pytest.raises(InputError, match="cannot be read") as refusal:
                load_model(saved)
            assert refusal.value.exit_code == 3
        file.write_bytes(whole)


@pytest.mark.parametrize("name", ["model.json", "known_ties.npy"])
def test_another_models_file_is_refused(model, saved, tmp_path, name):
    save_model(replace(model, known_ties=model.known_ties[1:]), tmp_path / "other")
    shutil.copy(tmp_path / "other" / name, saved)
    with pytest.raises(InputError, match=r"known_ties\.npy is damaged, or is another model's"):
        load_model(saved)


def test_an_edited_setting_is_refused(saved):
    manifest = saved / "model.json"
    manifest.write_text(manifest.read_text().replace('"window_s": 600', '"window_s": 60'))
    with pytest.raises(InputError, match="has been changed"):
        load_model(saved)


def test_writing_over_the_files_does_not_reach_a_loaded_model(model, saved):
    loaded = load_model(saved)
    for file in saved.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    assert version_of(loaded) == model.version


def test_a_missing_model_and_another_format_are_named(saved):
    with pytest.raises(InputError, match="no model at"):
        load_model(saved / "absent")
    (saved / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        load_model(saved)
