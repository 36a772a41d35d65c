"""Outputs are whole or absent, and a full disk costs nothing that was there."""

import os
import resource
import stat
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

from hometown.errors import InputError
from hometown.outputs import ANSWER_SCHEMA, write_answers
from hometown.reports.event_files import write_events
from hometown.writing import write_text

IDS = pl.DataFrame({"user_id": np.random.default_rng(0).integers(2**60, size=5000).astype(str)})
ANSWERS = pl.concat([pl.DataFrame(schema=ANSWER_SCHEMA), IDS], how="diagonal")
WRITERS = {
    f"a.{suffix}": lambda path: write_answers(ANSWERS, path)
    for suffix in ("csv", "csv.gz", "jsonl", "parquet", "geojson")
} | {
    "events.jsonl": lambda path: write_events(IDS.to_dicts(), path),
    "map.html": lambda path: write_text(path, "x" * 50_000),
}


@contextmanager
def room_for(byte_count):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_output(tmp_path, name):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=f"{name}: cannot be written.*too large"), room_for(1000):
        WRITERS[name](path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(private)
    write_text(link, "new")
    assert link.is_symlink() and private.read_text() == "new"
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "new")
        assert reader.read() == "new"
