"""What the service keeps in Redis about itself: its layout, checkpoints and sets of regions."""

from collections.abc import Callable

import msgspec

from hometown.adapters.redis_client import Redis
from hometown.errors import StateError
from hometown.records.region_sets import regions_id
from hometown.stream.partition import Checkpoint

FORMAT_VERSION = 1
_LAYOUT = "hometown:layout"
_REGIONS = "hometown:regions"
_CHECKPOINTS = "hometown:checkpoints"

START_OVER = (
    "To rebuild from the posts that the topic still holds, run with a new --group on an empty "
    "Redis, after moving the forgotten users there (`hometown forget --export`, `--import`)."
)


class Layout(msgspec.Struct, frozen=True):
    """What stored offsets and sums depend on. It cannot change under live state."""

    kafka_cluster: str
    topic: str
    group: str
    shards: int
    window_partitions: int
    period_partitions: int
    window_s: int
    period_s: int
    epoch_days: int
    format_version: int = FORMAT_VERSION


class Progress(msgspec.Struct, frozen=True):
    """One partition's checkpoints."""

    latest: Checkpoint = Checkpoint()
    settled: Checkpoint = Checkpoint()
    """Old enough that a restart or failover of Redis has lost nothing written before it."""
    run_ids: str = ""
    """The Redis servers that `latest` holds for."""
    model: str = ""
    """The model whose named users have been written."""


class ServiceState:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def check_never_evicts(self) -> None:
        for memory in self._redis.primaries("memory"):
            policy = memory.get("maxmemory_policy", "noeviction")
            # A hosted service that does not report its limit still has one.
            if memory.get("maxmemory") != 0 and policy != "noeviction":
                raise StateError(
                    f"Redis at {self._redis.address} evicts keys ({policy}), "
                    "which would lose users' evidence unseen. Set maxmemory-policy noeviction."
                )

    def claim(self, layout: Layout, *, has_run_before: Callable[[], bool]) -> None:
        """Record the layout at a first start, and insist on it at every later one."""
        with self._redis.calling() as client:
            if not client.exists(_LAYOUT) and not has_run_before():
                client.set(_LAYOUT, msgspec.json.encode(layout), nx=True)
        held = msgspec.json.decode(self._layout())
        wanted = msgspec.structs.asdict(layout)
        if changed := [
            f"{k} was {held.get(k)}, now {v}" for k, v in wanted.items() if held.get(k) != v
        ]:
            raise StateError(
                f"Redis at {self._redis.address} was filled under another layout: "
                f"{'; '.join(changed)}. Go back to the earlier values. {START_OVER}"
            )

    def run_ids(self) -> str:
        """Changes when any server has restarted or failed over, and so may have lost writes."""
        self._layout()
        return ",".join(sorted(str(info["run_id"]) for info in self._redis.primaries("server")))

    def progress(self, topic: str, partition: int) -> Progress:
        with self._redis.calling() as client:
            held = client.hget(_CHECKPOINTS, f"{topic}:{partition}")
        return msgspec.msgpack.decode(held, type=Progress) if held else Progress()

    def save(self, topic: str, progress: dict[int, Progress]) -> None:
        fields = {f"{topic}:{p}": msgspec.msgpack.encode(each) for p, each in progress.items()}
        with self._redis.calling() as client:
            client.hset(_CHECKPOINTS, mapping=fields)

    def add_regions(self, described: bytes) -> None:
        with self._redis.calling() as client:
            client.hset(_REGIONS, regions_id(described), described)

    def regions(self, number: int) -> bytes:
        with self._redis.calling() as client:
            described: bytes | None = client.hget(_REGIONS, number)
        if described is None:
            raise StateError(f"A record's regions are missing from {_REGIONS}. {START_OVER}")
        return described

    def _layout(self) -> bytes:
        with self._redis.calling() as client:
            held: bytes | None = client.get(_LAYOUT)
        if held is None:
            raise StateError(
                f"Redis at {self._redis.address} has been emptied, but Kafka's offsets say that "
                f"posts were applied to it. Restore it from a backup. {START_OVER}"
            )
        return held
