"""Machine code is reused from disk exactly when nothing that it was compiled from has changed."""

import importlib
import sys

import pytest
from numba.core import caching

from hometown.kernels import kernel

HELPER = """
from hometown.kernels import inner_kernel
SCALE, UNUSED = {scale}, {unused}
@inner_kernel
def shifted(x):
    return x + {shift}
"""
LOOP = """
import probe_helper
from probe_helper import SCALE
from hometown.kernels import kernel
@kernel
def run(x):
    return probe_helper.shifted(x) * SCALE
"""


@pytest.fixture
def run_afresh(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "probe_loop.py").write_text(LOOP)

    def run_afresh(**values):
        (tmp_path / "probe_helper.py").write_text(HELPER.format(**values))
        importlib.invalidate_caches()
        run = importlib.import_module("probe_loop").run
        result = run(1)
        del sys.modules["probe_loop"], sys.modules["probe_helper"]
        return result, "cached" if run.stats.cache_hits else "compiled"

    return run_afresh


def test_a_change_in_another_file_recompiles_only_kernels_that_use_it(run_afresh):
    assert run_afresh(scale=2, shift=1, unused=0) == (4, "compiled")
    assert run_afresh(scale=2, shift=1, unused=1) == (4, "cached")
    assert run_afresh(scale=3, shift=1, unused=1) == (6, "compiled")
    assert run_afresh(scale=3, shift=2, unused=1) == (9, "compiled")


def test_a_kernel_runs_where_no_folder_can_be_written(monkeypatch):
    def read_only(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    assert kernel(lambda x: x + 1)(1) == 2
