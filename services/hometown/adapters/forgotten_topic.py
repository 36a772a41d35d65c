"""The copy of the forgotten and restricted lists in Kafka, which no restore of Redis can undo."""

from collections.abc import Iterable

from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.kafka_client import Cluster
from hometown.adapters.kafka_outlet import Outlet
from hometown.core.restrictions import ENTRY
from hometown.errors import StateError
from hometown.settings import Settings

_FORMAT = b"2"


class ForgottenTopic:
    """Each entry is a key, so compaction removes only repeats."""

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._topic = settings.forgotten_topic
        cluster.ensure_topic(self._topic, 1, compacted=True)
        self.entries: set[str] = set()
        for messages in read_backlog(settings, self._topic, cluster=cluster):
            for message in messages:
                entry = (message.key() or b"").decode(errors="replace")
                if message.value() != _FORMAT or not ENTRY.fullmatch(entry):
                    raise StateError(
                        f"{self._topic} holds a message that this release cannot read. "
                        "Upgrade every role, and let nothing but hometown write to that topic."
                    )
                self.entries.add(entry)

    def add(self, outlet: Outlet, entries: Iterable[str]) -> None:
        new = set(entries) - self.entries
        for entry in new:
            outlet.send(self._topic, _FORMAT, key=entry)
        outlet.flush()
        self.entries |= new
