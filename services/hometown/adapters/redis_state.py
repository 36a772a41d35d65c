"""What the service keeps in Redis about itself: its deployment, checkpoints and layouts."""

from collections.abc import Callable

import msgspec

from hometown.adapters.redis_client import Redis
from hometown.channels import FORMAT_1_CHANNELS
from hometown.core.evidence import TALLIES
from hometown.errors import SettingsError, StateError
from hometown.records.layout import RecordLayout
from hometown.stream.format_1 import Checkpoint1
from hometown.stream.partition import Checkpoint

FORMAT_VERSION = 2
_LAYOUT = "hometown:layout"
_RECORD_LAYOUTS = "hometown:record-layouts"
_FORMAT_1_REGIONS = "hometown:regions"
_CHECKPOINTS = "hometown:checkpoints"

START_OVER = (
    "To rebuild from the posts that the topic still holds, run with a new --group on an empty "
    "Redis."
)


class Deployment(msgspec.Struct, frozen=True):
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
    inner_topic_ids: str
    format_version: int = FORMAT_VERSION


class SavedCheckpoint(msgspec.Struct):
    checkpoint: Checkpoint = msgspec.field(default_factory=Checkpoint)
    answered_under: str | None = None
    """The model and settings that all of a shard's answers follow, if they do."""
    copies: list[str] = []
    """Every server of a cluster has one, which falls back in time with its records."""
    format_version: int = FORMAT_VERSION


class _Saved1(msgspec.Struct):
    latest: Checkpoint1 | None = None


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

    def claim(self, deployment: Deployment, *, has_run_before: Callable[[], bool]) -> bool:
        """Record the deployment at a first start, and insist on it at every later one.

        Return whether Redis was in format 1.
        """
        with self._redis.calling() as client:
            if not client.exists(_LAYOUT) and not has_run_before():
                client.set(_LAYOUT, msgspec.json.encode(deployment), nx=True)
        held, wanted = msgspec.json.decode(self._layout()), msgspec.structs.asdict(deployment)
        if is_format_1 := held["format_version"] == 1:
            held = wanted | held | {"format_version": FORMAT_VERSION}
        if held.get("inner_topic_ids") != deployment.inner_topic_ids and all(
            held.get(name) == wanted[name] for name in ("kafka_cluster", "topic", "group")
        ):
            raise StateError(f"An inner topic was deleted since Redis was filled. {START_OVER}")
        if changed := [
            f"{k} was {held.get(k)}, now {v}" for k, v in wanted.items() if held.get(k) != v
        ]:
            raise StateError(
                f"Redis at {self._redis.address} was filled under another layout: "
                f"{'; '.join(changed)}. Go back to the earlier values. {START_OVER}"
            )
        with self._redis.calling() as client:
            if is_format_1:
                client.set(_LAYOUT, msgspec.json.encode(deployment))
        return bool(is_format_1)

    def servers(self) -> list[str]:
        """Changes when any server has restarted or failed over, and so may have lost writes."""
        self._layout()
        infos = self._redis.primaries("server", "replication")
        return sorted(f"{info.get('run_id')} {info.get('master_replid')}" for info in infos)

    def checkpoint(self, topic: str, partition: int) -> SavedCheckpoint | Checkpoint1:
        """The oldest copy: no server has lost anything that was written before it."""
        field = f"{topic}:{partition}"
        with self._redis.calling() as client:
            held = client.hget(_CHECKPOINTS, field)
            if held and (old := msgspec.msgpack.decode(held, type=_Saved1).latest):
                return old
            blobs = [held, *(client.hget(key, field) for key in _decode(held).copies[1:])]
        copies = list(map(_decode, blobs))
        oldest = min(copies, key=lambda each: each.checkpoint.done)
        if any(each.answered_under != oldest.answered_under for each in copies):
            oldest.answered_under = None
        return oldest

    def save(self, topic: str, checkpoints: dict[int, SavedCheckpoint]) -> None:
        keys, fields = self._redis.key_on_every_primary(_CHECKPOINTS), {}
        for partition, saved in checkpoints.items():
            saved.copies = keys
            fields[f"{topic}:{partition}"] = msgspec.msgpack.encode(saved)
        with self._redis.calling() as client:
            for key in reversed(keys) if fields else ():  # The one that lists the others is last.
                client.hset(key, mapping=fields)

    def add_record_layout(self, layout: RecordLayout) -> None:
        with self._redis.calling() as client:
            client.hset(_RECORD_LAYOUTS, layout.id, msgspec.msgpack.encode(layout))

    def has_fitted_records(self) -> bool:
        """Whether a model with regions has ever written here. The starter model has only one."""
        with self._redis.calling() as client:
            held, is_format_1 = client.hvals(_RECORD_LAYOUTS), client.exists(_FORMAT_1_REGIONS)
        layouts = (msgspec.msgpack.decode(each, type=RecordLayout) for each in held)
        return bool(is_format_1) or any(layout.shape[1] > 1 + TALLIES for layout in layouts)

    def check_starter_will_do(self) -> None:
        if self.has_fitted_records():
            raise SettingsError(
                f"Redis at {self._redis.address} holds a fitted model's evidence, which the "
                "starter model would drop. Name that model with --model."
            )

    def record_layout(self, layout_id: int) -> RecordLayout:
        with self._redis.calling() as client:
            if held := client.hget(_RECORD_LAYOUTS, layout_id):
                return msgspec.msgpack.decode(held, type=RecordLayout)
            if regions := client.hget(_FORMAT_1_REGIONS, layout_id):
                return RecordLayout(regions, FORMAT_1_CHANNELS)
        raise StateError(f"A record's layout is missing from {_RECORD_LAYOUTS}. {START_OVER}")

    def _layout(self) -> bytes:
        with self._redis.calling() as client:
            held: bytes | None = client.get(_LAYOUT)
        if held is None:
            raise StateError(
                f"Redis at {self._redis.address} has been emptied, but Kafka's offsets say that "
                f"posts were applied to it. Restore it from a backup. {START_OVER}"
            )
        return held


def _decode(held: bytes | None) -> SavedCheckpoint:
    return msgspec.msgpack.decode(held, type=SavedCheckpoint) if held else SavedCheckpoint()
