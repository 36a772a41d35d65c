"""The gains of TL-words and events, whose vectors are found only as posts go by."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hometown.arrays import Array, KeyIndex, Ragged, group_by
from hometown.channels.events import EVENTS
from hometown.channels.tl_words import TL_WORDS
from hometown.core.evidence import UNITS_PER_NAT
from hometown.core.rows import Rows
from hometown.estimators.learned import LearnedEstimator
from hometown.methods.elim import WindowTooLargeError
from hometown.methods.softmax import fit_weights
from hometown.methods.training import TrainingSet
from hometown.model.model import Model

_MOST_BUCKETS, _FEWEST_PLACED_POSTS, _MOST_POSTS = 60, 20, 50_000
"""Only the busiest windows and periods are replayed, which bounds the cost."""
_PRECISION, _LEAST_GAIN = 300.0, 0.25
"""Set on `disasters`. The vectors are log-likelihood ratios already, and a replay with a fifth of
the homes missing understates them, so it takes many users to move a gain far from 1."""


def with_live_gains(model: Model, training: TrainingSet) -> Model:
    """Replay part of the archive with one fold's homes hidden, and weigh what that fold gains.

    Each channel is weighed alone, as it may have to answer. SL-words have learned the archive's
    events, but will know nothing of the next.
    """
    if training.rows is None or not isinstance(model.estimator, LearnedEstimator):
        return model
    fold, timing, rows = training.folds[0], training.timing, training.rows
    users, is_hidden = KeyIndex(model.homes.keys[fold]), model.homes.is_audited.copy()
    is_hidden[fold] = True
    blind = replace(model, homes=replace(model.homes, is_audited=is_hidden))
    sums, counts = np.zeros((2, len(fold), len(model.area))), np.zeros((2, len(fold)))

    def add(channel: int, user: Array, row: Array, vectors: Array) -> None:
        pairs = np.unique(np.c_[users.find(user), row], axis=0)
        held, row = pairs[pairs.min(1) >= 0].T
        np.add.at(sums[channel], held, vectors[row])
        np.add.at(counts[channel], held, 1)

    is_placed, is_held = blind.place(rows)[0] >= 0, users.find(rows.user) >= 0
    for period in _busiest(rows, timing.period_of(rows.time_ms), is_placed, is_held):
        table, own = blind.temporal_words(period), period.where(users.find(period.user) >= 0)
        add(0, own.user[own.words.owners], table.index.find(own.words.values), table.vectors)
    for window in _busiest(rows, timing.window_of(rows.time_ms), is_placed, is_held):
        with suppress(WindowTooLargeError):
            found = blind.detect_events(window)
            add(1, window.user[found.authors.values], found.authors.owners, found.vectors)

    truth, prior, learned = training.regions[fold], model.area.log_prior, {}
    for channel, its, count in zip((TL_WORDS, EVENTS), sums, counts, strict=True):
        nats = its * channel.damping(its, count)[:, None] / UNITS_PER_NAT
        (gain,) = fit_weights(nats[None].astype(np.float32), truth, prior, [1.0], _PRECISION)
        learned[channel.name] = (max(float(gain), _LEAST_GAIN),)
    estimator = LearnedEstimator(model.estimator.gains | learned, model.estimator.known_share)
    return replace(model, estimator=estimator)


def _busiest(rows: Rows, buckets: Array, is_placed: Array, is_held: Array) -> Iterator[Rows]:
    """The buckets in which most hidden users post, among those with enough placed posts."""
    order = np.unique(rows.post, return_index=True)[1]
    _, members = group_by(buckets[order])
    members = Ragged(order[members.values], members.bounds)
    placed, held = (members.keep(marks[members.values]).lengths for marks in (is_placed, is_held))
    held *= (placed >= _FEWEST_PLACED_POSTS) & (members.lengths <= _MOST_POSTS)
    for bucket in np.argsort(-held, kind="stable")[: min(_MOST_BUCKETS, np.count_nonzero(held))]:
        yield rows.take(members[bucket])
