"""Memory: Redis's for each user after a day, and the roles' over a long run or a full period."""

import argparse
import signal
import time
from dataclasses import replace

import numpy as np
from redis import Redis

import hometown
from benchmarks.load import (
    POSTS_PER_SECOND,
    SHORT_BUCKETS,
    USERS,
    Bench,
    Stopwatch,
    bench,
    memory_mb,
    role_pids,
    roles_of,
    stream,
    world,
)
from hometown.adapters.redis_users import KEY_PREFIX
from hometown.core.timing import Timing
from hometown.demo.service import Service
from hometown.service.publishing import open_topic, publish
from hometown.service.supervisor import STAGES_BY_ROLE
from hometown.synthetic.world import START_MS
from tests.support.cluster import client_of
from tests.support.deployment import send_posts, settle, wait_for

_DAY_POSTS_PER_USER = 20


def _data_bytes(client: Redis) -> int:
    memory = client.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"]


def redis_per_user(servers: Bench, people: int, regions: int | None) -> None:
    """With no regions, under the starter model. Claims and answers are in the figure."""
    count = people * _DAY_POSTS_PER_USER
    model = servers.model(Timing(), people, regions) if regions else None
    day = world(people).posts(count, posts_per_second=count / 86_400)
    with servers.topic(day) as topic, servers.deployment(topic) as (settings, [redis]):
        client = client_of(redis)
        with Service(model, settings, servers.folder) as service:
            settle(settings, service, timeout_s=1800)
        # The service's own keys, and the events, do not grow with the users.
        keys = list(client.scan_iter(count=10_000))
        client.delete(*(key for key in keys if not key.startswith(KEY_PREFIX)))
        users, full_bytes = client.dbsize(), _data_bytes(client)
        client.execute_command("FLUSHALL", "SYNC")
        ours = (full_bytes - _data_bytes(client)) / users
        used = len(hometown.load_model(model).region_towns) if model else 1
        pipeline, random = client.pipeline(transaction=False), np.random.default_rng(0)
        for user in range(2000):
            pipeline.hset(
                f"hometown:user:user{user}", mapping=dict(enumerate(random.random(used).tolist()))
            )
        pipeline.execute()
        peers = np.mean(
            [client.memory_usage(f"hometown:user:user{u}", samples=0) for u in range(2000)]
        )
    label = f"{used} regions" if regions else "the starter model"
    print(f"{label}, {users:,} users: {ours:,.0f} bytes a user", flush=True)
    if regions:
        print(f"  a hash field a region takes {peers:,.0f}")


def long_run(servers: Bench, posts: int, users: int) -> None:
    """The roles' size through ten times the posts of the fault run, from the same users."""
    model = servers.model(SHORT_BUCKETS, users)
    with (
        servers.topic(stream(posts, users)) as topic,
        servers.deployment(topic) as (settings, _),
        Service(model, settings, servers.folder) as service,
    ):
        service.wait_until_ready()
        pids = roles_of(service)
        for tenth in range(1, 11):
            peaks = {role: round(memory_mb(pid, "VmRSS")) for role, pid in pids.items()}
            while service.metric("hometown_posts_total") < posts * tenth // 10:
                peaks = {r: max(peaks[r], round(memory_mb(p, "VmRSS"))) for r, p in pids.items()}
                time.sleep(0.5)
            print(f"up to {posts * tenth // 10:,} posts: peak MB {peaks}", flush=True)


def full_period(servers: Bench, posts: int, users: int) -> None:
    """Hold one whole period open, crash the OLIM worker, and time its return."""
    model = servers.model(Timing(), users)
    with servers.topic(iter([])) as topic, servers.deployment(topic) as (settings, [redis]):
        patient = replace(settings, idle_s=86_400)
        roles = {role: Service(model, patient, servers.folder, role) for role in STAGES_BY_ROLE}
        with roles["bucketer"], roles["elim"], roles["olim"] as olim:
            watch = Stopwatch()
            period = world(users).posts(posts, posts_per_second=POSTS_PER_SECOND)
            publish(open_topic(settings), settings.topic, period)
            wait_for(lambda: olim.metric("hometown_posts_total") == posts, 7200)
            print(f"{posts:,} posts generated, published and applied in {watch.seconds:.0f} s")
            print(
                "peak MB:",
                {r: round(memory_mb(*role_pids(s))) for r, s in roles.items()},
                flush=True,
            )

            time.sleep(3)
            olim.send(signal.SIGKILL)
            olim.process.wait()
            watch = Stopwatch()
            olim.start()
            last = next(
                world(users).posts(
                    1000,
                    start_ms=START_MS + posts * 1000 // POSTS_PER_SECOND,
                    posts_per_second=POSTS_PER_SECOND,
                    events=[],
                )
            )
            send_posts(settings, last)
            wait_for(lambda: olim.metric("hometown_posts_total") >= len(last), 7200)
            print(
                f"After kill -9, new posts were applied again in {watch.seconds:.0f} s", flush=True
            )

            roles["bucketer"].stop()
            watch = Stopwatch()
            with Service(model, settings, servers.folder, "bucketer") as closer:
                settle(settings, closer, olim, timeout_s=3600)
            print(f"The period closed in {watch.seconds:.0f} s")
            print(f"OLIM's peak since the crash: {memory_mb(*role_pids(olim)):,.0f} MB")
            used = client_of(redis).info("memory")["used_memory"] / client_of(redis).dbsize()
            print(f"Redis holds {used:,.0f} bytes a user")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["redis", "long-run", "full-period"])
    parser.add_argument("--posts", type=int, help="for long-run and full-period")
    parser.add_argument("--users", type=int)
    parser.add_argument(
        "--regions", type=int, nargs="+", default=[100, 1000, 0], help="0 is the starter model"
    )
    options = parser.parse_args()
    with bench() as servers:
        if options.part == "redis":
            for regions in options.regions:
                redis_per_user(servers, options.users or USERS // 10, regions)
        elif options.part == "long-run":
            long_run(servers, options.posts or 10_000_000, options.users or USERS // 20)
        else:
            full_period(servers, options.posts or 64_700_000, options.users or USERS)


if __name__ == "__main__":
    main()
