"""The tables that either estimator yields, beside the trials that they were judged by."""

from dataclasses import dataclass

import numpy as np

from hometown.arrays import Array
from hometown.core.evidence import VectorTable
from hometown.fitting.trials import Trials
from hometown.methods.fusion import Fusion
from hometown.methods.lmm.ties import Ties


@dataclass(frozen=True)
class Tables:
    words: VectorTable
    accounts: VectorTable
    towns: VectorTable
    ties: Ties
    tie_rows: Array
    """Each node's row of `ties`, or -1."""
    fusion: Fusion
    trials: Trials


def no_vectors(regions: int) -> VectorTable:
    return VectorTable.of(np.empty(0, np.uint64), np.empty((0, regions), np.int16))
