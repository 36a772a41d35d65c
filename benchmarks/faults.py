"""A million posts through two copies of each role and fifty faults, against an undisturbed run."""

import argparse
import random
import sys
from collections import Counter
from dataclasses import replace

import polars as pl

from benchmarks.load import SHORT_BUCKETS, USERS, Stopwatch, bench, stream
from hometown.demo.service import Service
from tests.support.chaos import ROLES, Chaos, everything_in
from tests.support.deployment import settle
from tests.support.proxy import LossyProxy

_KINDS = [f"{fault} {role}" for fault in ("kill", "freeze", "roll") for role in ROLES]
_KINDS += ["restart_broker", "restart_redis", "lose_reply", "flush_scripts", "fill_redis"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--without-guard", action="store_true", help="the run should then fail")
    options = parser.parse_args()
    faults = (_KINDS * options.faults)[: options.faults]
    random.Random(0).shuffle(faults)
    posts = pl.concat(stream(options.posts, USERS // 20))

    with bench() as servers:
        model = servers.model(SHORT_BUCKETS, USERS // 20)
        with servers.topic(iter([posts])) as topic, servers.deployment(topic) as (settings, _):
            with Service(model, settings, servers.folder) as service:
                settle(settings, service)
            expected_users, expected_events = everything_in(settings.redis)

        watch = Stopwatch()
        with (
            servers.topic(iter([])) as topic,
            servers.deployment(topic, "--appendonly", "yes") as (settings, [redis]),
            LossyProxy(redis.port) as proxy,
        ):
            where = (
                model,
                replace(settings, shards=12),
                servers.folder,
                servers.kafka,
                [redis],
                proxy,
            )
            Chaos(*where, guarded=not options.without_guard).run(posts, faults)
            users, events = everything_in(settings.redis)

    differing = sum(users.get(user) != expected_users.get(user) for user in users | expected_users)
    print(f"{len(posts):,} posts and {len(faults)} faults in {watch.seconds:.0f} s")
    print(dict(Counter(faults)), f"{proxy.lost_replies} replies lost")
    print(f"{differing:,} of {len(expected_users):,} users differ from the undisturbed run")
    print(f"{len(events)} events; equal to the undisturbed run's: {events == expected_events}")
    sys.exit(bool(differing or events != expected_events))


if __name__ == "__main__":
    main()
