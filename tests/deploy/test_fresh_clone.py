"""On a fresh clone and a machine without Redis, `make demo` and `make test` each work alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.files import ROOT, output_of

pytestmark = pytest.mark.tools


@pytest.fixture
def path_without_redis(tmp_path):
    (links := tmp_path / "bin").mkdir()
    names = {
        p.name
        for folder in os.get_exec_path()
        if Path(folder).is_dir()
        for p in Path(folder).iterdir()
    }
    for name in names:
        if (program := shutil.which(name)) and not name.startswith(("redis-", "valkey-")):
            (links / name).symlink_to(program)
    return str(links)


@pytest.mark.parametrize(("target", "expected"), [("demo", "earthquake"), ("test", "1 passed")])
def test_a_make_target_works_alone(target, expected, path_without_redis, tmp_path):
    """This clones the last commit. One test that needs Redis stands for the whole suite."""
    clone = tmp_path / "clone"
    output_of("git", "clone", ROOT, clone)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables |= {"PATH": path_without_redis, "PYTEST_ADDOPTS": "-k imported_list"}

    assert expected in output_of(
        "make", target, f"PYTHON={sys.executable}", cwd=clone, env=variables
    )
    assert (clone / ".venv" / "bin" / "redis-server").exists()
    assert str(clone) not in subprocess.check_output(["ps", "-A", "-o", "args="], text=True)
