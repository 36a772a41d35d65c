"""From publishing a post to reading an answer that reflects it, at 10,000 posts a second."""

import json
import threading
import time
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.load import SHORT_BUCKETS, bench, stream
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_users import UserStore
from hometown.demo.service import Service
from hometown.inputs.messages import encode_posts
from hometown.service.publishing import open_topic
from hometown.settings import Settings
from tests.support.deployment import settle

_POSTS_PER_SECOND, _SECONDS, _TICK_S = 10_000, 90, 0.05
_PROBES_PER_TICK = 2


def watch(
    store: UserStore, waiting: dict[bytes, float], delays_s: list[float], stop: threading.Event
) -> None:
    deadline = float("inf")
    while not stop.is_set() or (waiting and time.monotonic() < deadline):
        if stop.is_set():
            deadline = min(deadline, time.monotonic() + 30)
        user_ids = list(waiting)
        for user_id, answer in zip(user_ids, store.answers(user_ids), strict=True):
            if answer and json.loads(answer)["updated_at"]:
                delays_s.append(time.monotonic() - waiting.pop(user_id))
        time.sleep(0.02)
    delays_s += [float("inf")] * len(waiting)


def send_live(settings: Settings, posts: pl.DataFrame, waiting: dict[bytes, float]) -> None:
    """Probes are new users with a geotag, which is sure to give an answer."""
    outlet, started = open_topic(settings), time.monotonic()
    geotagged = posts.drop_nulls("latitude")
    for tick, batch in enumerate(posts.iter_slices(round(_POSTS_PER_SECOND * _TICK_S))):
        time.sleep(max(0, started + tick * _TICK_S - time.monotonic()))
        names = [f"probe{tick}-{i}" for i in range(_PROBES_PER_TICK)]
        probes = geotagged.slice(tick * len(names), len(names)).with_columns(
            user_id=pl.Series(names)
        )
        batch = pl.concat([batch, probes]).with_columns(time_ms=pl.lit(time.time_ns() // 10**6))
        waiting |= dict.fromkeys(map(str.encode, names), time.monotonic())
        for user_id, value in zip(batch["user_id"], encode_posts(batch, "json"), strict=True):
            outlet.send(settings.topic, value, key=user_id)
    outlet.flush()
    print(f"Sent {len(posts) / (time.monotonic() - started):,.0f} posts a second for {_SECONDS} s")


def main() -> None:
    posts = pl.concat(stream(_POSTS_PER_SECOND * _SECONDS))
    waiting, delays_s, stop = {}, [], threading.Event()
    with (
        bench() as servers,
        servers.topic(iter([])) as topic,
        servers.deployment(topic) as (settings, _),
        Service(
            servers.model(SHORT_BUCKETS), replace(settings, idle_s=5), servers.folder
        ) as service,
    ):
        settle(settings, service)
        store = UserStore(Redis(settings.redis))
        watcher = threading.Thread(target=watch, args=(store, waiting, delays_s, stop))
        watcher.start()
        send_live(settings, posts, waiting)
        stop.set()
        watcher.join()
    median, p99, worst = np.percentile(delays_s, [50, 99, 100], method="higher")
    print(f"{len(delays_s):,} probes: median {median:.2f} s, 99% {p99:.2f} s, worst {worst:.2f} s")


if __name__ == "__main__":
    main()
