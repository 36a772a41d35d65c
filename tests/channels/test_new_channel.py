"""One new file is all that a channel needs, from `fit` to `--explain`."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import hometown
from hometown import channels
from hometown.commands.main import app
from hometown.errors import InputError
from tests.support.fits import CITIES, labels_of, posts_of, rows_of
from tests.support.simulation import Simulation

HOUR_MS = 3_600_000
MIDNIGHT_MS = 19_000 * 24 * HOUR_MS


@pytest.fixture
def channel_file(tmp_path, monkeypatch):
    (tmp_path / "channels").mkdir()
    monkeypatch.setattr(channels, "__path__", [*channels.__path__, str(tmp_path / "channels")])
    shutil.copy(Path(__file__).with_name("waking_hours.py"), tmp_path / "channels")
    yield
    sys.modules.pop("hometown.channels.waking_hours")


def empty_posts(users):
    """Only their time tells the cities apart."""
    hours = [(user, 24 * day + 4 * (user % 5)) for day in range(2) for user in users]
    return posts_of([(f"u{user}", MIDNIGHT_MS + hour * HOUR_MS, "") for user, hour in hours])


def test_a_toy_channel_runs_through_fit_the_stream_and_explain(
    channel_file, redis, tmp_path, monkeypatch
):
    points, folder = list(CITIES.values()), tmp_path / "model"
    labels = labels_of({f"u{user}": points[user % 5] for user in range(100)})
    hometown.save_model(hometown.fit(labels=labels, posts=empty_posts(range(100))), folder)
    model = hometown.load_model(folder)
    assert model.channel_names == (*channels.FORMAT_1_CHANNELS, "waking_hours")
    assert np.all(np.array(model.estimator.gains["waking_hours"]) != 1)
    assert model.expected.accuracy == 1

    stream = empty_posts(range(100, 105)).sort("time_ms")
    Simulation(model, redis.url, 0, fault_rate=0).run(rows_of(stream))
    answers = hometown.locate(redis=redis.url)
    assert answers["state"].to_list() == ["NY", "IL", "TX", "WA", "FL"]
    assert set(answers["source"]) == {"hours"}
    assert_frame_equal(answers, hometown.infer(model, stream))
    assert hometown.infer(model, stream, methods=["lmm"]).is_empty()

    command = ["locate", "u103", "--explain", "--model", str(folder), "--redis", redis.url]
    explanation = json.loads(CliRunner().invoke(app, command).stdout)["explanation"]
    factors = explanation["candidates"][0]["factors"]
    assert factors["hours"] > 4
    assert factors["words"] == 1

    monkeypatch.undo()
    with pytest.raises(InputError, match="unknown here: waking_hours"):
        hometown.load_model(folder)
