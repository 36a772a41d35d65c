"""Sending an archive to the posts topic."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import polars as pl

from hometown.adapters.kafka_client import Cluster
from hometown.adapters.kafka_outlet import Outlet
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
    with TemporaryDirectory(prefix="hometown-") as folder:
        files: list[Path] = []
        times = []
        for posts in filter(len, batches):
            files.append(Path(folder, f"{len(files)}.parquet"))
            posts.sort("time_ms").write_parquet(files[-1], compression="lz4", row_group_size=10_000)
            times.append(posts["time_ms"].to_numpy())
        if not files:
            return
        ordered = np.sort(np.concatenate(times))
        for start, stop in pairwise([*np.unique(ordered[::_BATCH_POSTS]), ordered[-1] + 1]):
            span = pl.col("time_ms").is_between(start, stop, closed="left")
            posts = pl.scan_parquet(files, glob=False).filter(span).collect()
            yield posts.sort("time_ms", maintain_order=True)
