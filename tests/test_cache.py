"""Tables that are built once."""

import pytest

from hometown.cache import cached


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("HOMETOWN_CACHE", str(tmp_path / "cache"))

    def read(code="errors.py"):
        return cached("t", lambda: read.builds.append(1) or b"table", code=[code], packages=[])

    read.builds = []
    return read


def test_it_is_built_once_for_each_state_of_its_code(table):
    assert [table(), table(), table("threads.py")] == [b"table"] * 3
    assert len(table.builds) == 2


@pytest.mark.parametrize("damage", [lambda b: b[:-2], lambda b: b"X" + b[1:], lambda b: b""])
def test_a_damaged_copy_is_built_again(table, tmp_path, damage):
    table()
    [file] = (file for file in (tmp_path / "cache").iterdir() if file.suffix != ".lock")
    file.write_bytes(damage(file.read_bytes()))
    assert [table(), table()] == [b"table"] * 2
    assert len(table.builds) == 2


def test_a_folder_that_cannot_be_made_costs_only_time(table, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert table() == b"table"
