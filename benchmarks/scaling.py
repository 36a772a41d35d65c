"""How cost follows size, and how work divides over copies of the roles."""

from contextlib import ExitStack
from pathlib import Path

from benchmarks.load import SHORT_BUCKETS, USERS, Bench, bench, cpu_s, role_pids, stream
from benchmarks.service import time_service
from hometown.demo.service import Service
from hometown.service.publishing import open_topic, publish
from hometown.service.supervisor import STAGES_BY_ROLE
from tests.support.deployment import settle, wait_for

_POSTS = 5_000_000
_SHARED_POSTS = 1_500_000


def time_copies(servers: Bench, model: Path, copies: int) -> None:
    """The copies share out the partitions first, or the quickest to start would do it all."""
    with (
        servers.topic(iter([])) as topic,
        servers.deployment(topic) as (settings, _),
        ExitStack() as stack,
    ):
        services = [
            stack.enter_context(Service(model, settings, servers.folder)) for _ in range(copies)
        ]
        wait_for(lambda: all(s.metric("hometown_partitions") == 24 // copies for s in services))
        settle(settings, *services)
        pids = [role_pids(service) for service in services]
        before_s = {pid: cpu_s(pid) for each in pids for pid in each}
        publish(open_topic(settings), settings.topic, list(stream(_SHARED_POSTS)))
        settle(settings, *services, timeout_s=600)
        for role, of_role in zip(STAGES_BY_ROLE, zip(*pids, strict=True), strict=True):
            spent_s = [round(cpu_s(pid) - before_s[pid], 1) for pid in of_role]
            print(f"{copies} x {role}: CPU seconds a copy {spent_s}")


def main() -> None:
    with bench() as servers:
        model = servers.model(SHORT_BUCKETS, USERS // 10)
        with servers.topic(stream(_POSTS // 10, USERS // 10)) as topic:
            time_service(servers, model, topic, _POSTS // 10, "a tenth of the users and posts")
        for copies in (1, 2, 4):
            time_copies(servers, servers.model(SHORT_BUCKETS), copies)


if __name__ == "__main__":
    main()
