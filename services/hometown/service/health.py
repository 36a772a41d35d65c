"""Whether a restart would help: the question that /healthz answers."""

import time
from collections.abc import Callable
from contextlib import closing

from prometheus_client import CollectorRegistry
from prometheus_client.samples import Sample

from hometown.errors import HometownError
from hometown.settings import Settings

STUCK_AFTER_S = 600
"""Far above the longest step measured: two minutes, to read a full period again."""


def samples(registry: CollectorRegistry, name: str) -> list[Sample]:
    return [each for metric in registry.collect() if metric.name == name for each in metric.samples]


class Watchdog:
    """A stage is stuck if its loop stands still, or it waits on a server that serves others."""

    def __init__(self, registry: CollectorRegistry, settings: Settings) -> None:
        self.complaints: list[str] = []
        self._registry = registry
        self._settings = settings
        self._needless_since: dict[tuple[str, str], float] = {}

    def check(self, now_s: float) -> None:
        waits = {
            (wait.labels["stage"], wait.labels["on"])
            for wait in samples(self._registry, "hometown_waiting")
            if wait.value
        }
        working = {on for on in _PROBES.keys() & {on for _, on in waits} if self._works(on)}
        self._needless_since = {
            wait: self._needless_since.get(wait, now_s) for wait in waits if wait[1] in working
        }
        self.complaints = sorted(
            [
                f"{stage} is stuck waiting on {server}, which answers new connections"
                for (stage, server), since_s in self._needless_since.items()
                if now_s - since_s > STUCK_AFTER_S
            ]
            + [
                f"{beat.labels['stage']} has stood still for {now_s - beat.value:.0f} s"
                for beat in samples(self._registry, "hometown_heartbeat_timestamp_seconds")
                if now_s - beat.value > STUCK_AFTER_S
            ]
        )

    def watch(self, wait_for_end: Callable[[float], bool]) -> None:
        while not wait_for_end(STUCK_AFTER_S / 30):
            self.check(time.time())

    def _works(self, server: str) -> bool:
        try:
            _PROBES[server](self._settings)
        except HometownError:
            return False
        return True


def _probe_redis(settings: Settings) -> None:
    from hometown.adapters.redis_client import Redis

    with closing(Redis(settings.redis)) as redis, redis.calling() as client:
        # A write that changes nothing: a replica, or a server that is still loading, refuses it.
        client.delete("hometown:probe")


def _probe_kafka(settings: Settings) -> None:
    from hometown.adapters.kafka_client import Cluster

    cluster = Cluster(settings)
    cluster.offsets(settings.topic, range(cluster.partition_count(settings.topic)))


_PROBES = {"redis": _probe_redis, "kafka": _probe_kafka}
