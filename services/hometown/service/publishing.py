"""Sending an archive to the posts topic."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np
import polars as pl

from hometown.adapters.kafka_client import Cluster
from hometown.adapters.kafka_outlet import Outlet
from hometown.arrays import Array
from hometown.batch.external_sort import in_time_order
from hometown.core.notices import AccountNotice
from hometown.inputs.messages import encode_notice, encode_posts
from hometown.settings import Settings

_BATCH_POSTS = 200_000


def open_topic(settings: Settings) -> Outlet:
    """An outlet that gives up, with the cause, if the broker stops answering."""
    cluster = Cluster(settings)
    cluster.ensure_topic(settings.topic)
    return Outlet(settings, on_stall=lambda: cluster.partition_count(settings.topic))


def publish(
    outlet: Outlet,
    topic: str,
    batches: Iterable[pl.DataFrame],
    encoding: Literal["json", "avro"] = "json",
    on_sent: Callable[[int], None] = lambda _: None,
) -> int:
    """Send the posts in the order given, and count them."""
    count = 0
    for posts in batches:
        for user_id, value in zip(posts["user_id"], encode_posts(posts, encoding), strict=True):
            outlet.send(topic, value, key=user_id)
        outlet.flush()
        on_sent(len(posts))
        count += len(posts)
    return count


def publish_notices(outlet: Outlet, topic: str, notices: Iterable[AccountNotice]) -> None:
    """Pass on what an archive says of accounts, so that the service acts on it."""
    for notice in notices:
        outlet.send(topic, encode_notice(notice), key=notice.user_id)
    outlet.flush()


def sorted_by_time(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same posts, oldest first. All are read, and so checked, before the first comes out."""

    def encode(posts: pl.DataFrame, positions: Array) -> bytes:
        return posts[positions].write_ipc(None, compression="lz4").getvalue()

    timed = ((posts, posts["time_ms"].to_numpy()) for posts in batches)
    early: list[pl.DataFrame] = []
    for pieces, next_ms in in_time_order(timed, encode, _BATCH_POSTS):
        posts = pl.concat([*early, *map(pl.read_ipc, pieces)]).sort("time_ms", maintain_order=True)
        due = int(np.searchsorted(posts["time_ms"].to_numpy(), next_ms))
        early = [posts[due:]]
        yield posts[:due]
