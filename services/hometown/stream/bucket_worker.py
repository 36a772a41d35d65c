"""What the owners of windows and of periods have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from hometown.methods.elim.summary import Summary
from hometown.model.model import Model
from hometown.records.layout import describe_regions
from hometown.stream.buckets import Bucket, BucketCollector, Collected
from hometown.stream.messages import Outgoing
from hometown.stream.partition import Checkpoint, Retention


@dataclass
class BucketResult:
    outgoing: list[Outgoing] = field(default_factory=list)
    events: list[dict[str, Any]] | None = None
    """All of a window's events. They take the place of any that it gave before."""
    summary: Summary | None = None
    words: int = 0
    is_refused: bool = False


class BucketWorker(ABC):
    """Owns one partition of windows or periods. The same log gives the same messages."""

    def __init__(
        self, model: Model, shards: int, owner: int, checkpoint: Checkpoint, retention: Retention
    ) -> None:
        self._model = model
        self._shards = shards
        self._owner = owner
        self._regions = describe_regions(model)
        self.collector = self._make_collector(checkpoint, retention)

    @abstractmethod
    def _make_collector(self, checkpoint: Checkpoint, retention: Retention) -> BucketCollector: ...

    @abstractmethod
    def examine(self, bucket: Bucket, collected: Collected) -> BucketResult:
        """Call for each of `collected.closed` in turn."""

    def acknowledge(self, collected: Collected) -> list[Outgoing]:
        """What shards must hear of posts that came for closed buckets and changed nothing."""
        return []
