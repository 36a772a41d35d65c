"""The commands of the README and the getting-started page, run as they are written."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from hometown.commands.main import app
from hometown.demo.servers import free_port
from hometown.inputs.messages import encode_posts
from hometown.service.settling import Settling
from tests.support.deployment import QUICK_GROUPS, wait_for

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    return "".join(blocks(page, "sh")).splitlines()


def output_of(line):
    """In this process, which has loaded the libraries already."""
    program, *arguments = shlex.split(line)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("hometown", 0), result.output
    return result.stdout


@pytest.fixture
def newcomer(world, posts, tmp_path, monkeypatch):
    (tmp_path / "archive.jsonl").write_bytes(b"\n".join(encode_posts(posts, "json")))
    world.labels.write_csv(tmp_path / "labels.csv")
    pl.concat(world.edges()).write_csv(tmp_path / "edges.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.slow
def test_getting_started(newcomer, settings, state_home, monkeypatch):
    variables = {"kafka": settings.kafka, "redis": settings.redis, "topic": settings.topic}
    variables |= {"metrics": f"127.0.0.1:{free_port()}", "idle_s": "1"}
    variables |= {f"rdkafka_{name.replace('.', '_')}": v for name, v in QUICK_GROUPS.items()}
    for name, value in variables.items():
        monkeypatch.setenv(f"HOMETOWN_{name.upper()}", value)

    said = ""
    with ExitStack() as stack:
        for line in commands("docs/getting-started.md"):
            if line.endswith("&"):
                service = stack.enter_context(subprocess.Popen(shlex.split(line[:-1])))
                stack.callback(service.terminate)
                continue
            said += output_of(line)
            if " publish " in line:
                wait_for(Settling(settings).is_settled)
    for expected in ("Expect", "calibration error", '"factors"', "earthquake", "erased 1 record"):
        assert expected in said
    assert all(Path(page).stat().st_size for page in ("report.html", "map.html", "live.html"))


def test_readme_and_python_page(newcomer):
    # tests/deploy/test_fresh_clone.py runs the make targets.
    assert commands("README.md")[:2] == ["make demo", "make test"]
    for line in commands("README.md")[2:]:
        output_of(line)
    assert pl.read_csv("answers.csv")["place"].count() > 1000
    assert "New York" in Path("map.html").read_text()

    (example,) = blocks("docs/python.md", "python")
    names = {}
    exec(example, names)
    assert names["answers"]["confidence"].min() >= 0.8


def test_the_readme_opens_with_what_its_example_prints(capsys):
    exec(blocks("README.md", "python")[0])
    assert capsys.readouterr().out == blocks("README.md", "text")[0]
