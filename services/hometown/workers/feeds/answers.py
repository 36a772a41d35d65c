"""Keeps the last value of each key of the answers topic equal to what Redis holds.

Shards send each answer that they write. This stage reads the topic back and mends what they cannot
know of: a deposed shard's stale message, and users who were erased or have expired.
"""

import time
from collections.abc import Iterator
from functools import partial

from confluent_kafka import Message

from hometown.adapters.feed_topic import FeedTopic
from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.redis_users import UserStore
from hometown.runtime.stage import Context, Stage

_MOST_UNCHECKED = 200_000
_SEARCH_EVERY_S = 3600
_MESSAGES_SEARCHED_PER_S = 10_000
"""On average, however often users are forgotten."""


class AnswersStage(Stage):
    name = "answers"
    batch_messages = 20_000

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.settings.feed_topic(self.name))
        self._feed = FeedTopic(self.settings, self.name, self.wait_for_kafka)
        self._users = UserStore(context.redis)

    def begin(self) -> None:
        # A value waits a tick before it is checked, since a newer one is often on its way.
        self._fresh: dict[bytes, bytes | None] = {}
        self._waiting: dict[bytes, bytes | None] = {}
        self._waiting_through: dict[int, int] = {}
        self._last_ends: dict[int, int] = {}
        self._search: Iterator[None] | None = None
        self._searched_at_s, self._rest_s, self._restrictions_searched = 0.0, 0.0, -1

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        self._search, self._restrictions_searched = None, -1
        return self.committed(partitions)

    def drop(self, partition: int) -> None:
        self._waiting_through.pop(partition, None)

    def process(self, batch: list[Message]) -> None:
        for message in batch:
            self._waiting.pop(key := message.key() or b"", None)
            self._fresh[key] = message.value()
            self.inlet.advance(message.partition() or 0, (message.offset() or 0) + 1)
        if self._search:
            self.persist("redis", self._search_on)

    def tick(self, ends: dict[int, int]) -> None:
        positions = self.inlet.positions
        is_caught_up = all(positions.get(p, end) >= end for p, end in self._last_ends.items())
        if is_caught_up or len(self._fresh) > _MOST_UNCHECKED:
            self._check_waiting()
            self._last_ends = ends
        restrictions = len(self.persist("redis", self.context.restrictions.refresh).entries)
        rested_s = time.monotonic() - self._searched_at_s
        is_due = restrictions != self._restrictions_searched
        is_due |= rested_s > min(_SEARCH_EVERY_S, self.settings.expire_days * 86_400)
        if is_due and not self._search and rested_s > self._rest_s:
            self._search, self._restrictions_searched = (
                self._find_gone(list(positions)),
                restrictions,
            )

    def commit(self) -> None:
        self._check_waiting()
        self._check_waiting()

    def _check_waiting(self) -> None:
        self._mend(self._waiting)
        self.inlet.commit(self._waiting_through)
        self._waiting, self._fresh = self._fresh, {}
        self._waiting_through = self.inlet.positions.copy()

    def _mend(self, sent: dict[bytes, bytes | None]) -> None:
        answers = self.persist("redis", partial(self._users.answers, list(sent)))
        held = self.persist("registry", partial(self._feed.encode, answers))
        wrong = {user: right for user, right in zip(sent, held, strict=True) if right != sent[user]}
        self._feed.send(wrong, wrong.values())
        self._feed.flush()

    def _search_on(self) -> None:
        """After a failure, the next tick begins a new search."""
        search, restrictions = self._search, self._restrictions_searched
        self._search, self._restrictions_searched = None, -1
        if search:
            self._search = search if next(search, False) is None else None
            self._restrictions_searched = restrictions

    def _find_gone(self, partitions: list[int]) -> Iterator[None]:
        """Erasure and expiry tell nobody the user's id, so the topic is searched for them."""
        searched, gone = 0, dict[bytes, bytes | None]()
        cluster = self.context.cluster
        for batch in read_backlog(self.settings, self.topic, cluster=cluster, only=partitions):
            searched += len(batch)
            latest = {message.key() or b"": message.value() for message in batch}
            for user, answer in zip(latest, self._users.answers(list(latest)), strict=True):
                gone.pop(user, None)
                if latest[user] and not answer:
                    gone[user] = latest[user]
            yield
        self._mend(gone)
        self._searched_at_s = time.monotonic()
        self._rest_s = searched / _MESSAGES_SEARCHED_PER_S
