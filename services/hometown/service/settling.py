"""Telling when the service has finished with a replayed archive."""

from hometown.adapters.kafka_client import TIMEOUT_S, Cluster
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_sources import Sources
from hometown.adapters.redis_state import SavedCheckpoint, ServiceState
from hometown.settings import Settings
from hometown.stream.messages import Lane


class Settling:
    """Follows the checkpoints, stage by stage, for the posts that the topic holds now."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cluster = Cluster(settings)
        redis = Redis(settings.redis)
        self._state, self._sources = ServiceState(redis), Sources(redis)
        self._topic_id, _ = self._cluster.describe(settings.topic)
        self._post_ends = self._ends(settings.topic)
        self._partitions = {
            lane: self._cluster.partition_count(settings.inner_topic(lane)) for lane in Lane
        }
        self._logs: dict[str, tuple[str, dict[int, int]]] = {}
        """For each stage that follows the closing of buckets, its topic and where that ends."""

    def is_settled(self) -> bool:
        """Whether every window and period has closed, and every answer and incident is written."""
        base = self._sources.bases().get(self._topic_id)
        if base is None:
            return False
        ends = {source: base + end for source, end in self._post_ends.items()}
        if not self._logs:
            if not (self._is_done(Lane.WINDOWS, ends) and self._is_done(Lane.PERIODS, ends)):
                return False
            topics = {
                "shards": self._settings.inner_topic(Lane.INBOX),
                "incidents": self._settings.summaries_topic,
            }
            self._logs = {stage: (topic, self._ends(topic)) for stage, topic in topics.items()}
        return self._is_done(Lane.INBOX, ends) and all(
            self._has_read(stage, *log) for stage, log in self._logs.items()
        )

    def _ends(self, topic: str) -> dict[int, int]:
        partitions = range(self._cluster.describe(topic)[1])
        return self._cluster.offsets(topic, partitions, timeout_s=TIMEOUT_S)

    def _is_done(self, lane: Lane, post_ends: dict[int, int]) -> bool:
        for partition in range(self._partitions[lane]):
            saved = self._state.checkpoint(self._settings.inner_topic(lane), partition)
            if not isinstance(saved, SavedCheckpoint) or saved.answered_under is None:
                return False
            if not saved.checkpoint.has_finished(post_ends):
                return False
        return True

    def _has_read(self, stage: str, topic: str, ends: dict[int, int]) -> bool:
        """A shard that gets only marks saves few checkpoints, but commits every second."""
        committed = self._cluster.commits(self._settings.consumer_group(stage), topic, len(ends))
        return all(max(committed[partition], 0) >= end for partition, end in ends.items())
