"""The highest live rate that is held with 99% of answers readable within two seconds.

    python -m benchmarks.latency [--rates 30000 60000] [--seconds 60]

The rates are tried from the lowest up, each on an empty Redis, until one is not held. Posts carry
the present time, so windows close by the wall clock, a minute of lateness after their end. A delay
counts from when its post was due, so a sender that falls behind hides nothing.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.load import (
    SHORT_BUCKETS,
    USERS,
    Bench,
    bench,
    cpu_s,
    describe_cpu,
    fitted_model,
    memory_mb,
    roles_of,
    stream,
)
from benchmarks.replay import TICK_S, probe_ids, record
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_users import UserStore
from hometown.demo.service import Service
from hometown.settings import Settings
from tests.support.deployment import send_posts, settle, wait_for

_IN_TIME_S, _LATE_SHARE = 2.0, 0.01
_GIVE_UP_S = 10.0
"""A run that has already failed ends once an answer is this late."""
_WARM_UP_POSTS = 2000


def watch(store: UserStore, ticks: int, start_s: float) -> np.ndarray:
    """The delay of every probe that came due; infinite if its answer had not come by the end."""
    waiting: dict[bytes, float] = {}
    delays_s: list[float] = []
    tick, late, most_late = 0, 0, _LATE_SHARE * ticks * len(probe_ids(0))
    while tick < ticks or waiting:
        time.sleep(0.025)
        while tick < ticks and (due_s := start_s + tick * TICK_S) <= time.time():
            waiting |= dict.fromkeys(map(str.encode, probe_ids(tick)), due_s)
            tick += 1
        for user_id, answer in zip([*waiting], store.answers([*waiting]), strict=True):
            if answer:
                delays_s.append(time.time() - waiting.pop(user_id))
                late += delays_s[-1] > _IN_TIME_S
        overdue = sum(time.time() - due_s > _GIVE_UP_S for due_s in waiting.values())
        if overdue and (late + overdue > most_late or (tick, overdue) == (ticks, len(waiting))):
            break
    return np.array(delays_s + [np.inf] * len(waiting))


def holds(
    servers: Bench, model: Path, load: Path, warm_up: pl.DataFrame, rate: int, seconds: float
) -> bool:
    ticks = round(seconds / TICK_S)
    with (
        servers.topic(iter([])) as topic,
        servers.deployment(topic) as (settings, [redis]),
        Service(model, replace(settings, idle_s=Settings.idle_s), servers.folder) as service,
    ):
        settle(settings, service)
        send_posts(settings, warm_up.with_columns(time_ms=pl.lit(time.time_ns() // 10**6)))
        wait_for(lambda: service.metric("hometown_posts_total") >= len(warm_up), 600)

        roles = roles_of(service)
        pids = roles | {"redis": redis.process.pid, "kafka": servers.kafka.pid}
        arguments = map(str, [settings.kafka, settings.topic, load, rate, ticks])
        command = [sys.executable, "-m", "benchmarks.replay", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as sender:
            start_s = float(sender.stdout.readline())
            before_s = {name: cpu_s(pid) for name, pid in pids.items()}
            delays_s = watch(UserStore(Redis(settings.redis)), ticks, start_s)
            spent_s = {name: cpu_s(pid) - before_s[name] for name, pid in pids.items()}
            if not (is_whole := len(delays_s) == ticks * len(probe_ids(0))):
                sender.kill()
            tally = sender.stdout.read().split()

        median, p99, worst = np.percentile(delays_s, [50, 99, 100], method="higher")
        is_held = is_whole and p99 <= _IN_TIME_S
        ran_s = len(delays_s) / len(probe_ids(0)) * TICK_S
        print(f"{rate:,} posts/s for {ran_s:.0f} s: {'held' if is_held else 'NOT held'}")
        print(
            f"  {len(delays_s):,} probes: median {median:.2f} s, 99% {p99:.2f} s, "
            f"worst {worst:.2f} s; {np.mean(delays_s <= _IN_TIME_S):.1%} within {_IN_TIME_S:.0f} s"
        )
        applied = round(service.metric("hometown_posts_total", outcome="applied")) - len(warm_up)
        print(f"  {applied:,} posts applied, {describe_cpu(spent_s, max(applied, 1))}")
        if tally:
            sender_s, behind_s = map(float, tally)
            each_us = sender_s / (rate * seconds) * 1e6
            print(f"  the sender took {each_us:.1f} us a post, and lagged {behind_s:.2f} s at most")
        closed = {
            stage: round(service.metric("hometown_bucket_posts_count", stage=stage))
            for stage in ("windows", "periods")
        }
        peaks = {role: round(memory_mb(pid)) for role, pid in roles.items()}
        print(f"  closed: {closed}; peak MB: {peaks}", flush=True)
    return is_held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rates", type=int, nargs="+", default=[10_000, 30_000, 45_000, 60_000])
    parser.add_argument("--seconds", type=float, default=300, help="that each rate must be held")
    parser.add_argument("--users", type=int, default=USERS)
    parser.add_argument("--starter", action="store_true", help="instead of a fitted model")
    options = parser.parse_args()
    warm_up, highest = pl.concat(stream(_WARM_UP_POSTS, options.users)), 0
    with bench() as servers:
        if options.starter:
            model = servers.starter(SHORT_BUCKETS)
        else:
            model = fitted_model(SHORT_BUCKETS, options.users)
        for rate in sorted(options.rates):
            load = record(round(rate * options.seconds), options.users)
            if not holds(servers, model, load, warm_up, rate, options.seconds):
                break
            highest = rate
    print(f"The highest rate held for {options.seconds:.0f} s: {highest:,} posts/s")


if __name__ == "__main__":
    main()
