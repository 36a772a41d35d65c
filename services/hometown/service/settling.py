"""Telling when the service has finished with a replayed archive."""

from hometown.adapters.kafka_client import TIMEOUT_S, Cluster
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_state import ServiceState
from hometown.settings import Settings
from hometown.stream.messages import Lane


class Settling:
    """Follows the checkpoints, stage by stage, for the posts that the topic holds now."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cluster = Cluster(settings)
        self._state = ServiceState(Redis(settings.redis))
        self._post_ends = self._ends(settings.topic)
        self._partitions = {
            lane: self._cluster.partition_count(settings.inner_topic(lane)) for lane in Lane
        }
        self._inbox_ends: dict[int, int] | None = None

    def is_settled(self) -> bool:
        """Whether every window and period has closed, and every answer is written."""
        if self._inbox_ends is None:
            if not (self._is_done(Lane.WINDOWS, {}) and self._is_done(Lane.PERIODS, {})):
                return False
            self._inbox_ends = self._ends(self._settings.inner_topic(Lane.INBOX))
        return self._is_done(Lane.INBOX, self._inbox_ends)

    def _ends(self, topic: str) -> dict[int, int]:
        partitions = range(self._cluster.partition_count(topic))
        return self._cluster.offsets(topic, partitions, timeout_s=TIMEOUT_S)

    def _is_done(self, lane: Lane, ends: dict[int, int]) -> bool:
        for partition in range(self._partitions[lane]):
            latest = self._state.progress(self._settings.inner_topic(lane), partition).latest
            if latest.done < ends.get(partition, 0) or not latest.has_finished(self._post_ends):
                return False
        return True
