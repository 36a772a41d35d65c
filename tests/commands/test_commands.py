"""Settings, refusals and exit codes of the command line."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from hometown.inputs.messages import encode_posts
from hometown.outputs import ANSWER_SCHEMA, write_answers
from hometown.service import supervisor
from hometown.settings import Settings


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
        ("fit --out m --labels few.csv --preset thesis", 3, "too few"),
        ("fit --out m --labels few.csv --set timing.window_s=0", 2, "window_s"),
        ("fit --out m --labels few.csv --set timing.window=5", 2, "no parameter timing.window"),
        ("fit --out m --labels few.csv --forgotten few.csv", 3, "forget --export"),
        ("infer --model missing --out a.csv", 3, "missing"),
        ("infer --model MODEL --out a.xls", 2, ".csv"),
        ("infer --model MODEL --out a.csv --methods words", 2, "elim, lmm, olim"),
        ("infer --out a.csv", 2, "--posts"),
        ("count --posts few.csv --by state --match @ann --out c.csv", 2, "cannot be matched"),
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


@pytest.mark.parametrize(
    "line",
    [
        "map --answers in/x.csv --out in/x.csv",
        "map --answers a.csv --events in/x.csv --out ./in/../in/x.csv",
        "map --answers link.csv --out in/x.csv",
        "infer --model m --posts in/x.csv --out link.csv",
        "infer --model m --posts in --out in/x.csv",
        "infer --model in --out a.csv --events in/x.csv",
        "infer --model m --users in/x.csv --out in/x.csv",
        "infer --model m --out a.jsonl --events a.jsonl",
        "evaluate --labels in/x.csv --report in/x.csv",
        "fit --posts in --out in",
        "forget --config in/x.csv --export in/x.csv",
    ],
)
def test_no_command_writes_over_its_input(hometown, tmp_path, line):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/x.csv").write_text("# Precious")
    (tmp_path / "link.csv").symlink_to("in/x.csv")
    code, said = hometown(line)
    assert (code, "Choose another name" in said) == (2, True), said
    assert (tmp_path / "in/x.csv").read_text() == "# Precious"


@pytest.mark.parametrize(
    "edit",
    [{"users": "many"}, {"latitude": None}, {"latitude": 400}, {"started_at": "3pm"}, {"terms": 1}],
)
def test_an_edited_events_file_is_refused_by_line(hometown, tmp_path, edit):
    write_answers(pl.DataFrame(schema=ANSWER_SCHEMA), tmp_path / "a.csv")
    event = {"place": "Napa", "state": "CA", "country": "US", "latitude": 38.3, "longitude": -122.3}
    event |= dict.fromkeys(["started_at", "ended_at"], "2014-08-24T10:21:00Z")
    event |= {"terms": ["quake"], "users": 12, "posts": 20}
    (tmp_path / "e.jsonl").write_text(f"\ufeff{json.dumps(event)}\r\n{json.dumps(event | edit)}")
    code, said = hometown("map --answers a.csv --events e.jsonl")
    assert code == 3 and "e.jsonl, line 2" in said and next(iter(edit)) in said


def test_the_package_lists_its_names_and_has_its_errors():
    check = "import hometown; print(hometown.errors.InputError.__name__, *dir(hometown))"
    said = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert {"InputError", "errors", "fit", "infer", "locate", "load_model"} <= set(said)


def test_help_and_locate_load_no_numerical_library():
    check = "import sys, hometown.commands.main, hometown.api.reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"numba", "polars", "sklearn"} & set(loaded)
