"""`fit --update`."""

import polars as pl
import pytest

from hometown import fit, load_model, save_model
from hometown.evaluation.updating import WorseModelError
from hometown.model.parameters import Parameters
from hometown.text.hashing import user_keys

PARAMETERS = Parameters(audited_share=0.3)


@pytest.fixture(scope="module")
def bare(archive):
    """Posts that give no home away."""
    return archive.select("user_id", "text", timestamp="time_ms")[:8000]


@pytest.fixture(scope="module")
def old(world, bare, made_once):
    def make(path):
        save_model(fit(labels=world.labels[:400], posts=bare, parameters=PARAMETERS), path)

    return made_once("to-update", make)


def test_labels_and_settings_are_kept_and_new_ones_win(hometown, old, bare, world, tmp_path):
    bare.write_parquet(tmp_path / "p.parquet")
    moved, forgotten, *kept = world.labels["user_id"][:400]
    (tmp_path / "l.csv").write_text(f"user_id,latitude,longitude\n{moved},47.61,-122.33\n")
    key = user_keys(pl.Series([forgotten]))[0]
    (tmp_path / "f.txt").write_text(f"# hometown forgotten users, format 1\n{key:016x}\n")
    inputs = "--posts p.parquet --labels l.csv --forgotten f.txt --set nouns_only=true"

    code, said = hometown(f"fit --update {old} {inputs} --out new")
    assert code == 0 and "398 from the old model" in said and "held-out users" in said, said
    before, after = load_model(old), load_model(tmp_path / "new")
    assert after.parameters == Parameters(audited_share=0.3, nouns_only=True)
    keys = user_keys(pl.Series(kept))
    assert (after.home_towns(keys) == before.home_towns(keys)).all()
    assert after.home_towns(user_keys(pl.Series([moved, forgotten]))).tolist() == [5809844, 0]


def test_a_worse_model_is_refused_unless_insisted_on(hometown, old, bare, world, tmp_path):
    bare.write_parquet(tmp_path / "p.parquet")
    shuffled = world.labels[:400].with_columns(pl.col("user_id").shuffle(seed=0))
    shuffled.write_csv(tmp_path / "l.csv")
    line = f"fit --update {old} --posts p.parquet --labels l.csv --out new"
    code, said = hometown(line)
    assert code == 3 and "held-out users" in said and not (tmp_path / "new").exists()
    assert hometown(f"{line} --accept-worse")[0] == 0


def test_an_almost_empty_topic_does_not_replace_a_model(model, bare):
    with pytest.raises(WorseModelError):
        fit(update=model, posts=bare[:20])
