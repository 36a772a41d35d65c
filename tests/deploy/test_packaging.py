"""An installed copy, far from the checkout, has all that it needs."""

import os
import sys
from pathlib import Path

import polars as pl
import pytest

from hometown.synthetic.world import World
from tests.deploy.files import ROOT, output_of

pytestmark = pytest.mark.tools

UV = (sys.executable, "-m", "uv")


def wheel(folder):
    output_of(*UV, "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    """This installs the last commit, and not the working tree."""
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_new_environment_runs_the_demo_then_fits_and_infers(source, tmp_path):
    environment = tmp_path / "environment"
    output_of(*UV, "venv", "--python", sys.executable, environment)
    output_of(*UV, "pip", "install", "--python", environment, source(tmp_path / "dist"))

    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"  # `make install`'s Redis.

    def hometown(arguments):
        program = environment / "bin" / "hometown"
        return output_of(program, *arguments.split(), cwd=tmp_path, env=variables)

    assert "earthquake" in hometown("demo")

    world = World(500)
    world.labels.write_csv(tmp_path / "labels.csv")
    posts = pl.concat(world.posts(5000)).select("user_id", "text", timestamp="time_ms")
    posts.write_ndjson(tmp_path / "posts.jsonl")
    hometown("fit --labels labels.csv --posts posts.jsonl --out model")
    hometown("infer --model model --posts posts.jsonl --out answers.csv")
    answers = pl.read_csv(tmp_path / "answers.csv").filter(pl.col("source") != "label")
    assert answers["place"].count() > 200
