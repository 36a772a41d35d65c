"""Mentions that a refit has learned from do not count a second time from the record."""

import numpy as np
import polars as pl

import hometown
from hometown.core.rows import tokenise
from hometown.records.answers import Answerer
from hometown.records.codec import pack
from hometown.records.updates import Updater
from hometown.stream.messages import Feed, Sourced
from hometown.stream.partition import Checkpoint
from hometown.workers.olim.shard import Shard


def test_mentions_count_once_after_a_refit_and_again_after_a_rollback(world, archive, model, posts):
    rows, shard = tokenise(posts, model.gazetteer), Shard(model, Checkpoint())
    shard.read(0, Feed(Sourced(rows, np.zeros(len(rows), np.int32), np.arange(len(rows)))))
    (batch,) = shard.drain().by_user(10_000)
    updater = Updater(model, None)
    update = updater.apply(batch, [None] * len(updater.user_ids(batch)))
    blobs, everyone = pack(update.records, updater.layout), np.arange(len(update.user))

    def mentions_under(running):
        records = Updater(running, lambda _: updater.layout).apply(batch, blobs).records
        evidence = Answerer(running).evidence(update.user, records, everyone)
        return evidence[:, running.channel_names.index("mentions")].any(axis=1)

    refitted = hometown.fit(labels=world.labels, posts=pl.concat([archive, posts]))
    is_in_graph = refitted.ties.of(update.user).are_own
    assert (mentions_under(model) & is_in_graph).sum() > 100
    assert not (mentions_under(refitted) & is_in_graph).any()
