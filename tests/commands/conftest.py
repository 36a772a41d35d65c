import sys

import pytest

from hometown.commands import main


@pytest.fixture
def hometown(monkeypatch, capsys, tmp_path):
    """Runs a command line in this process and in `tmp_path`; gives its exit code and output."""

    def call(line):
        monkeypatch.setattr(sys, "argv", ["hometown", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main.main()
        return ending.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return call
