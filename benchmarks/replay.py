"""A live sender that makes nothing as it goes: it puts the present time into messages from disk.

    python -m benchmarks.replay BROKER TOPIC FOLDER POSTS_A_SECOND TICKS

Each tick it sends its share of the posts, and two probes. A probe is a new user's post with a
geotag, which is sure to give an answer.
"""

import sys
import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, repeat
from pathlib import Path

import polars as pl
from confluent_kafka import Producer

from benchmarks.load import POSTS_PER_SECOND, TOOLS, load_digest, world
from hometown.inputs.messages import encode_posts
from hometown.writing import whole_file

TICK_S = 0.05
_PROBES_A_TICK = 2
_POSTS_A_FILE = 100_000
_AROUND_TIME = r'^(?<head>.*?"timestamp":")[^"]*(?<tail>.*)$'


def probe_ids(tick: int) -> list[str]:
    return [f"probe{tick}-{number}" for number in range(_PROBES_A_TICK)]


def record(posts: int, users: int) -> Path:
    """A folder of at least so many distinct posts, one event to a file. It is kept between runs."""
    (folder := TOOLS / "loads" / f"{load_digest()}-{users}").mkdir(parents=True, exist_ok=True)
    for number in range(posts // _POSTS_A_FILE + 1):
        if not (path := folder / f"{number}.arrow").exists():
            drawn = {"count": _POSTS_A_FILE, "posts_per_second": POSTS_PER_SECOND, "seed": number}
            batch = pl.concat(world(users).posts(**drawn, events=world(users).events(**drawn)[:1]))
            with whole_file(path) as unfinished:
                _messages(batch).write_ipc(unfinished, compression="lz4")
    return folder


def _messages(posts: pl.DataFrame) -> pl.DataFrame:
    """Each key, and the JSON before and after the time."""
    values = pl.Series(encode_posts(posts, "json")).cast(pl.String)
    return values.str.extract_groups(_AROUND_TIME).struct.unnest().with_columns(posts["user_id"])


def _in_slices(folder: Path, size: int) -> Iterator[pl.DataFrame]:
    files = (pl.read_ipc(folder / f"{number}.arrow") for number in count())
    waiting = next(files)
    while True:
        while len(waiting) < size:
            waiting = pl.concat([waiting, next(files)])
        yield waiting[:size]
        waiting = waiting[size:]


def send(broker: str, topic: str, folder: Path, rate: int, ticks: int) -> None:
    """Prints the time of its first tick; at the end, its CPU and the most that it fell behind."""
    producer = Producer(
        {
            "bootstrap.servers": broker,
            "compression.type": "lz4",
            "delivery.report.only.error": True,
            "queue.buffering.max.messages": 0,
        }
    )
    producer.list_topics(topic)
    geotagged = next(_in_slices(folder, _POSTS_A_FILE)).filter(
        pl.col("tail").str.contains('"latitude":') & ~pl.col("tail").str.contains('"is_')
    )["tail"]
    start_s, cpu_before_s, behind_s = time.time() + TICK_S, time.process_time(), 0.0
    print(start_s, flush=True)
    for tick, posts in zip(range(ticks), _in_slices(folder, round(rate * TICK_S)), strict=False):
        time.sleep(max(0, (due_s := start_s + tick * TICK_S) - time.time()))
        behind_s = max(behind_s, time.time() - due_s)
        now = datetime.fromtimestamp(due_s, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
        values = (posts["head"] + now + posts["tail"]).cast(pl.Binary).to_list()
        deque(map(producer.produce, repeat(topic), values, posts["user_id"].to_list()), 0)
        for user_id in probe_ids(tick):
            head = f'{{"user_id":"{user_id}","timestamp":"{now}'
            producer.produce(topic, head + geotagged[tick % len(geotagged)], user_id)
        producer.poll(0)
    producer.flush()
    print(time.process_time() - cpu_before_s, behind_s)


if __name__ == "__main__":
    broker, topic, folder, rate, ticks = sys.argv[1:]
    send(broker, topic, Path(folder), int(rate), int(ticks))
