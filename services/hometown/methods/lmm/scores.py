"""Landmark scores for users, and vectors for accounts, learned from the folds' spreadings."""

from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, Ragged
from hometown.core.evidence import UNITS_PER_NAT, VectorTable
from hometown.methods.archive import count_matrix
from hometown.methods.area import Area
from hometown.methods.lmm.graph import Places
from hometown.methods.lmm.ranker import Ranker
from hometown.methods.lmm.signals import DEFAULT_ACCOUNT_MIX, Spread, anchors
from hometown.methods.lmm.ties import Ties
from hometown.methods.softmax import softmax
from hometown.methods.training import TrainingSet
from hometown.threads import in_parallel

_NODES_AT_ONCE = 256


class MentionSums(NamedTuple):
    """For each user, the summed signals of the accounts that they mention."""

    signals: Array
    found: Array
    """How many of the mentions said anything."""

    @classmethod
    def of(cls, training: TrainingSet, spread: Spread, mentions: Ragged) -> "MentionSums":
        """`mentions` holds nodes, and -1 for an account that is in no tie."""
        nodes, columns = np.unique(mentions.values, return_inverse=True)
        counts = count_matrix(mentions, columns.astype(np.int32), len(nodes)).tocsc()
        sums = np.zeros((len(DEFAULT_ACCOUNT_MIX), len(mentions), len(training.area)), np.float32)
        found = np.zeros(len(mentions), np.float32)
        tied = np.flatnonzero((nodes >= 0) & (spread.graph.degrees[nodes] > 0))
        for block in np.array_split(tied, len(tied) // (16 * _NODES_AT_ONCE) + 1):
            signals, part = spread.of_accounts(spread.reach(nodes[block])), counts[:, block]
            found += part @ signals.any((0, 2)).astype(np.float32)
            for total, signal in zip(sums, signals, strict=True):
                total += part @ signal
        return cls(sums, found)

    @classmethod
    def concat(cls, parts: list["MentionSums"]) -> "MentionSums":
        signals = np.concatenate([part.signals for part in parts], axis=1)
        return cls(signals, np.concatenate([part.found for part in parts]))


def ties_from(area: Area, signals: Array, correction: Array, towns: Places, are_own: Array) -> Ties:
    """From `Spread.of_users`, and what a ranker adds to its first signal."""
    scores = signals[0] + correction
    scores -= scores.mean(1, keepdims=True)
    vectors, belief = _bytes(scores), softmax(scores + area.log_prior)
    return Ties(vectors, *anchors(area, towns, belief), are_own & vectors.any(1))


def score_everyone(
    training: TrainingSet, spread: Spread, ranker: Ranker, account_mix: Array
) -> tuple[Ties, Array, VectorTable]:
    """The rows of ties, each node's row or -1, and the vector of each account."""
    network, graph = training.network, spread.graph
    stand_ins = graph.stand_ins()
    has_row = (stand_ins == np.arange(len(graph))) & (graph.degrees > 0)
    has_row[: len(training.town_rows)] = True
    nodes = np.flatnonzero(has_row)
    ties = Ties.none(len(nodes), len(training.area))
    vectors = np.zeros((len(nodes), len(training.area)), np.int16)

    def fill(rows: Array) -> None:
        reach = spread.reach(nodes[rows])
        nats = np.tensordot(account_mix, spread.of_accounts(reach), 1)
        vectors[rows] = np.rint(nats * UNITS_PER_NAT)
        signals, towns = spread.of_users(reach)
        ties.put(
            rows,
            ties_from(training.area, signals, ranker(signals), towns, graph.is_user[nodes[rows]]),
        )

    in_parallel(fill, np.array_split(np.arange(len(nodes)), len(nodes) // _NODES_AT_ONCE + 1))
    rows = np.where(has_row, np.cumsum(has_row) - 1, -1).astype(np.int32)[stand_ins]
    account_rows = rows[network.account_nodes]
    tells = np.append(vectors.any(1), False)[account_rows]
    return ties, rows, VectorTable(network.account_keys[tells], account_rows[tells], vectors)


def _bytes(nats: Array) -> Array:
    """Scores as int8. Adding a constant to a row changes no belief, so the peak always fits."""
    units = nats * UNITS_PER_NAT
    units -= np.maximum(units.max(1, keepdims=True) - 127, 0)
    rounded: Array = np.rint(np.maximum(units, -127)).astype(np.int8)
    return rounded
