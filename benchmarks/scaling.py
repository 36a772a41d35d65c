"""How cost follows size, and how work divides over copies of the roles."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from benchmarks.load import SHORT_BUCKETS, USERS, Bench, bench, cpu_s, role_pids, stream
from benchmarks.service import time_service
from hometown.adapters.kafka_client import DEFAULT_PARTITIONS
from hometown.demo.service import Service
from hometown.service.publishing import open_topic, publish
from hometown.service.startup import DEFAULT_SHARDS
from hometown.service.supervisor import STAGES_BY_ROLE
from tests.support.deployment import settle, wait_for

_POSTS = 5_000_000
_SHARED_POSTS = 1_500_000


def time_copies(servers: Bench, model: Path, copies: int, posts: int, users: int) -> None:
    """The copies share out the partitions first, or the quickest to start would do it all."""
    shares = dict.fromkeys(["bucketer", "windows", "periods"], DEFAULT_PARTITIONS // copies)
    shares["shards"] = DEFAULT_SHARDS // copies

    def has_its_share(service: Service) -> bool:
        return all(service.metric("hometown_partitions", stage=s) == n for s, n in shares.items())

    with (
        servers.topic(iter([])) as topic,
        servers.deployment(topic) as (settings, _),
        ExitStack() as stack,
    ):
        services = [
            stack.enter_context(Service(model, settings, servers.folder)) for _ in range(copies)
        ]
        wait_for(lambda: all(map(has_its_share, services)), 300)
        settle(settings, *services)
        pids = [role_pids(service) for service in services]
        before_s = {pid: cpu_s(pid) for each in pids for pid in each}
        publish(open_topic(settings), settings.topic, list(stream(posts, users)))
        settle(settings, *services, timeout_s=600)
        for role, of_role in zip(STAGES_BY_ROLE, zip(*pids, strict=True), strict=True):
            spent_s = [round(cpu_s(pid) - before_s[pid], 1) for pid in of_role]
            print(f"{copies} x {role}: CPU seconds a copy {spent_s}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the posts and users")
    parser.add_argument("--copies", type=int, nargs="+", choices=[1, 2, 4], default=[1, 2, 4])
    options = parser.parse_args()
    users, posts, shared = (round(n * options.scale) for n in (USERS, _POSTS, _SHARED_POSTS))
    with bench() as servers:
        model = servers.model(SHORT_BUCKETS, users // 10)
        with servers.topic(stream(posts // 10, users // 10)) as topic:
            time_service(servers, model, topic, posts // 10, "a tenth of the users and posts")
        for copies in options.copies:
            time_copies(servers, servers.model(SHORT_BUCKETS, users), copies, shared, users)


if __name__ == "__main__":
    main()
