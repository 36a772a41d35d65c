"""A million posts through two copies of each role and fifty faults, against an undisturbed run."""

import argparse
import random
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.load import SHORT_BUCKETS, USERS, Stopwatch, bench, stream
from hometown.demo.service import Service
from tests.support.chaos import ROLES, Chaos, everything_in
from tests.support.deployment import settle
from tests.support.proxy import LossyProxy

_KINDS = [f"{fault} {role}" for fault in ("kill", "freeze", "roll") for role in ROLES]
_KINDS += ["restart_broker", "restart_redis", "lose_reply", "flush_scripts", "fill_redis"]
_KINDS += ["add_partitions", "fail_over", "restore_backup", "late_archive", "roll_model"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--without-guard", action="store_true", help="the run should then fail")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one run for each")
    parser.add_argument("--logs", type=Path, help="keep the roles' logs in this folder")
    options = parser.parse_args()
    posts, failures = pl.concat(stream(options.posts, USERS // 20)), 0

    with bench() as servers:
        model = servers.model(SHORT_BUCKETS, USERS // 20)
        with servers.topic(iter([posts])) as topic, servers.deployment(topic) as (settings, _):
            with Service(model, settings, servers.folder) as service:
                settle(settings, service)
            expected_users, expected_events = everything_in(settings.redis)

        for seed in options.seeds:
            faults = (_KINDS * options.faults)[: options.faults]
            random.Random(seed).shuffle(faults)
            (logs := (options.logs or servers.folder) / f"seed-{seed}").mkdir(
                exist_ok=True, parents=True
            )
            watch = Stopwatch()
            with (
                servers.topic(iter([])) as topic,
                servers.deployment(topic, "--appendonly", "yes") as (settings, [redis]),
                LossyProxy(redis.port) as proxy,
            ):
                where = model, replace(settings, shards=12), logs, servers.kafka, [redis], proxy
                users, events = Chaos(*where, guarded=not options.without_guard).run(posts, faults)

            differing = sum(users.get(u) != expected_users.get(u) for u in users | expected_users)
            failures += bool(differing or events != expected_events)
            print(f"Seed {seed}: {len(posts):,} posts, {len(faults)} faults, {watch.seconds:.0f} s")
            print(
                f"  {differing:,} of {len(expected_users):,} users differ from the undisturbed run"
            )
            print(
                f"  {len(events)} events and incidents; the same: {events == expected_events}",
                flush=True,
            )
    print(dict(Counter(faults)))
    sys.exit(failures)


if __name__ == "__main__":
    main()
