"""Incidents on real disasters, with no keywords. See docs/incidents.md.

python -m benchmarks.incidents DATA_FOLDER [--only disasters geotext floods live]
"""

import argparse
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import hometown
from benchmarks.datasets import DataSet
from hometown.arrays import group_by
from hometown.batch.pipeline import infer
from hometown.commands.console import describe_town
from hometown.demo.servers import EmbeddedBroker, PrivateRedis
from hometown.demo.service import Service
from hometown.evaluation.holdout import fit_split
from hometown.model.folder import save_model
from hometown.model.model import Model
from hometown.model.parameters import DEFAULT
from hometown.model.starter import starter_model
from hometown.service.publishing import open_topic, publish
from hometown.settings import Settings
from hometown.stream.messages import Feed, Sourced, SourceMark
from hometown.stream.partition import KEEP_NOTHING, Checkpoint
from hometown.workers.bucketer.router import keep_placed_text
from hometown.workers.elim.tracker import IncidentTracker
from hometown.workers.elim.windows import ElimWorker
from tests.support.hooks import receiver

_NAPA_DAY_MS = (1_408_838_400_000, 1_408_924_799_999)
_LOOK_EVERY_MS, _LATENESS_MS = 30_000, 60_000
_REPLAYED_MS = (-20_000, 55_000)


def show(data: DataSet, name: str, model: Model) -> list[dict]:
    assert data.rows
    nobody = pl.Series(dtype=pl.String)
    found = infer(model, [data.rows], users=nobody, incidents=True).incidents
    print(f"\n{data.folder.name}, {name}: {len(found)} incidents", flush=True)
    for each in found:
        print(
            f"  {each['started_at']}  detected {each['detected_at'][8:]}  until"
            f" {each['ended_at'][8:]}  {describe_town(each)}, {each['radius_km']:.0f} km,"
            f" {each['users']:,} people: {' '.join(each['terms'])}"
        )
    return found


def replay_with_looks(data: DataSet, model: Model, expected: list[dict]) -> None:
    """As a live service would see the posts, in event time."""
    assert data.rows
    rows = keep_placed_text(data.rows.take(np.argsort(data.rows.time_ms)), model)[0]
    worker, tracker = ElimWorker(model, 1, 0, Checkpoint(), KEEP_NOTHING), IncidentTracker(model)
    announced, last = {}, {}
    ticks, members = group_by(rows.time_ms // _LOOK_EVERY_MS)
    for tick, own in zip([*ticks.tolist(), 2**40], [*members.lists(), ticks[:0]], strict=True):
        now_ms = (tick + 1) * _LOOK_EVERY_MS
        posts = Sourced(rows.take(own), np.zeros(len(own), np.int32), own) if len(own) else None
        through = int(own[-1]) + 1 if len(own) else len(rows)
        feed = Feed(posts, [SourceMark(0, 1, through, now_ms - _LATENESS_MS)])
        collected = worker.collector.read(worker.collector.position, feed)
        summaries = [worker.examine(bucket, collected).summary for bucket in collected.closed]
        if summaries := list(filter(None, [*summaries, worker.look()])):
            for summary in summaries:
                tracker.add(summary)
            for update in tracker.updates():
                last[update["id"]] = update
                if update["status"] == "provisional":
                    announced.setdefault(update["id"], now_ms)
    print(f"  provisional, by final status: {dict(Counter(last[i]['status'] for i in announced))}")
    for name, at_ms in announced.items():
        each = last[name]
        print(f"    {np.datetime64(at_ms // 1000, 's')}  {each['place']}  {each['status']}")
    final = [each for each in last.values() if each["status"] != "retracted"]
    print(f"  the same as infer: {sorted(final, key=lambda e: e['started_at']) == expected}")


def napa_posts(data: DataSet) -> pl.DataFrame:
    """The everyday background is by users whose ids begin with "u"."""
    is_victim = pl.col("user_id").str.starts_with("d")
    return data.posts.filter(pl.col("time_ms").is_between(*_NAPA_DAY_MS), is_victim)


def live(data: DataSet, name: str, model: Model) -> None:
    """Napa's first minute through Kafka at real speed, with its own timestamps."""
    first_ms = napa_posts(data)["time_ms"].min()
    posts = data.posts.with_columns(at_ms=pl.col("time_ms") - first_ms).sort("at_ms")
    posts = posts.filter(pl.col("at_ms").is_between(*_REPLAYED_MS))
    with (
        TemporaryDirectory() as folder,
        PrivateRedis(Path(folder)) as redis,
        EmbeddedBroker() as broker,
        receiver() as hook,
    ):
        settings = Settings(kafka=broker.address, redis=redis.url)
        save_model(model, Path(folder, "model"))
        follow = ["incidents", "--follow", "--redis", redis.url, "--webhook", hook.url]
        with (
            Service(Path(folder, "model"), settings, Path(folder)) as service,
            subprocess.Popen([sys.executable, "-m", "hometown", *follow]) as follower,
        ):
            service.wait_until_ready()
            outlet, zero = open_topic(settings), time.monotonic() - _REPLAYED_MS[0] / 1000
            for (at_ms,), due in posts.group_by("at_ms", maintain_order=True):
                time.sleep(max(zero + at_ms / 1000 - time.monotonic(), 0))
                publish(outlet, settings.topic, [due.drop("at_ms")])
            follower.send_signal(signal.SIGINT)
    for call in hook.calls:
        print(f"live, {name}: {call.at - zero:.1f} s after the first post: {call.body['text']}")


def main() -> None:
    parts = ["disasters", "geotext", "floods", "live"]
    parser = argparse.ArgumentParser(description="List the incidents in public data.")
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    disasters, geotext, floods = (DataSet(arguments.data / name) for name in parts[:3])

    models = {"starter": starter_model()}
    if set(arguments.only) - {"floods"}:
        split = geotext.splits[0]
        models["fitted on geotext"] = fit_split(split, geotext.rows, None, DEFAULT, unseen=False)
    for name, model in models.items():
        if "disasters" in arguments.only:
            replay_with_looks(disasters, model, show(disasters, name, model))
            print(f"  Napa's first day has {napa_posts(disasters)['user_id'].n_unique():,} authors")
        if "geotext" in arguments.only:
            show(geotext, name, model)
        if "live" in arguments.only:
            live(disasters, name, model)
    if "floods" in arguments.only:
        show(floods, "starter", starter_model())
        show(floods, "fitted on its own posts", hometown.fit(posts=floods.posts))


if __name__ == "__main__":
    main()
