"""Settings, refusals and exit codes of the command line."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from hometown.commands import main
from hometown.inputs.messages import encode_posts
from hometown.service import supervisor
from hometown.settings import Settings


@pytest.fixture
def hometown(monkeypatch, capsys, tmp_path):
    def call(line):
        monkeypatch.setattr(sys, "argv", ["hometown", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main.main()
        return ending.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return call


def test_a_flag_beats_a_variable_and_that_beats_the_file(hometown, monkeypatch, tmp_path):
    runs = []
    monkeypatch.setattr(supervisor, "run", lambda *arguments: runs.append(arguments) or 0)
    (tmp_path / "h.toml").write_text(
        '\ufeffmodel = "m"\ntopic = "file"\ngroup = "file"\nidle-s = 7\n'
        "shards = 3\nskip_lost = true\n"
        '[kafka_properties]\nsasl.username = "file"\n"client.id" = "file"\nacks = -1\n'
    )
    for name in ("TOPIC", "GROUP", "RDKAFKA_CLIENT_ID", "RDKAFKA_ACKS"):
        monkeypatch.setenv(f"HOMETOWN_{name}", "variable")

    assert hometown("run elim --config h.toml --topic flag -X acks=all")[0] == 0
    properties = {"sasl.username": "file", "client.id": "variable", "acks": "all"}
    expected = Settings(
        kafka_properties=properties,
        topic="flag",
        group="variable",
        idle_s=7,
        shards=3,
        skip_lost=True,
    )
    assert runs == [(["elim"], Path("m"), expected)]


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("fit --out m", 3, "nothing to learn from"),
        ("fit --out m --labels missing.csv", 3, "missing.csv"),
        ("fit --out m --labels few.csv", 3, "too few"),
        ("fit --out m --labels few.csv --set timing.window_s=0", 2, "window_s"),
        ("fit --out m --labels few.csv --set timing.window=5", 2, "no parameter timing.window"),
        ("fit --out m --labels few.csv --forgotten few.csv", 3, "forget --export"),
        ("infer --model missing --out a.csv", 3, "missing"),
        ("infer --model MODEL --out a.xls", 2, ".csv"),
        ("infer --model MODEL --out a.csv --methods words", 2, "elim, lmm, olim"),
        ("locate ann --explain", 2, "--model"),
        ("locate ann --redis http://secret@nowhere", 2, "redis://"),
        ("locate ann --config few.csv", 2, "TOML"),
        ("locate ann --config typo.toml", 2, "reddis"),
        ("map --answers few.csv", 3, "few.csv"),
        ("publish", 2, "Name a file"),
        ("forget", 2, "Name the users"),
    ],
)
def test_a_refusal_names_its_cause(hometown, tmp_path, model_path, line, code, cause):
    (tmp_path / "few.csv").write_text("user_id,latitude,longitude\nann,40.7,-74.0\n")
    (tmp_path / "typo.toml").write_text('reddis = "x"')
    given, said = hometown(line.replace("MODEL", str(model_path)))
    assert (given, cause in said, "secret" in said) == (code, True, False), said


def test_skipped_rows_are_reported_and_a_deleted_account_is_left_out(
    hometown, tmp_path, model_path, posts
):
    deleted = posts["user_id"][0]
    notice = json.dumps({"user_delete": {"id_str": deleted}}).encode()
    lines = [*encode_posts(posts[:500], "json"), b'{"user_id": "cut', notice]
    (tmp_path / "posts.jsonl").write_bytes(b"\n".join(lines))

    code, said = hometown(f"infer --model {model_path} --posts posts.jsonl --out a.parquet")
    assert code == 0 and "posts.jsonl, line 501" in said
    assert deleted not in pl.read_parquet(tmp_path / "a.parquet")["user_id"]


@pytest.mark.parametrize(
    "settings",
    [
        Settings(redis="rediss://ann:s3%2Fcret@host"),
        Settings(redis="redis://host?password=s3/cret"),
        Settings(registry="https://ann:s3%2Fcret@host"),
        Settings(kafka_properties={"sasl.password": "s3/cret"}),
    ],
)
def test_secrets_are_redacted(settings):
    assert settings.redact("it is s3/cret") == "it is ***"
    assert "cret" not in repr(settings)


def test_help_and_locate_load_no_numerical_library():
    check = "import sys, hometown.commands.main, hometown.api.reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"numba", "polars", "sklearn"} & set(loaded)
