"""Sends each post on with its author's answer, once that answer takes the post into account."""

from collections import deque
from functools import partial

import polars as pl
from confluent_kafka import Message

from hometown.adapters.feed_topic import FeedTopic
from hometown.adapters.kafka_inlet import RejoinError, headers_at
from hometown.adapters.redis_sources import Sources
from hometown.adapters.redis_state import SavedCheckpoint
from hometown.adapters.redis_users import UserStore
from hometown.adapters.registry import decoder_for
from hometown.core.answer import ANSWER_FIELDS
from hometown.outputs import LOCATED_POST
from hometown.runtime.stage import Context, Stage
from hometown.stream.messages import Lane, Offsets
from hometown.stream.progress import covers
from hometown.text.hashing import user_keys

_MOST_WAITING = 300_000


class LocatedStage(Stage):
    name = "located"
    batch_messages = 20_000

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.settings.topic)
        self._feed = FeedTopic(self.settings, self.name, self.wait_for_kafka)
        self._decoder = decoder_for(self.settings)
        self._users = UserStore(context.redis)

    def begin(self) -> None:
        self._waiting: deque[list[Message]] = deque()
        self._topic_id = self._describe()

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        return self.committed(partitions)

    def drop(self, partition: int) -> None:
        kept = (
            [each for each in batch if each.partition() != partition] for batch in self._waiting
        )
        self._waiting = deque(filter(None, kept))

    def process(self, batch: list[Message]) -> None:
        if batch:
            self._waiting.append(batch)
            for partition, end in _ends_of(batch).items():
                self.inlet.advance(partition, end)
        is_full = sum(map(len, self._waiting)) > _MOST_WAITING
        self.inlet.hold_back(set(self.inlet.positions) if is_full else set())

    def tick(self, ends: dict[int, int]) -> None:
        if self._describe() != self._topic_id:
            raise RejoinError(f"{self.topic} has been created anew.")
        self.commit()

    def commit(self) -> None:
        written, sent = self.persist("redis", self._written), Offsets()
        while self._waiting and covers(written, ends := _ends_of(self._waiting[0])):
            self._send(self._waiting.popleft())
            sent |= ends
        self._feed.flush()
        self.inlet.commit(sent)

    def _describe(self) -> str:
        return self.persist("kafka", partial(self.context.cluster.describe, self.topic))[0]

    def _written(self) -> Offsets:
        """How far every shard has written each source's posts to Redis."""
        base = Sources(self.context.redis).bases().get(self._topic_id)
        inbox, shards = self.settings.inner_topic(Lane.INBOX), self.context.partitions[Lane.INBOX]
        saved = [self.state.checkpoint(inbox, shard) for shard in range(shards)]
        marks = [each.checkpoint.clock.marks for each in saved if isinstance(each, SavedCheckpoint)]
        if base is None or len(marks) < shards:
            return {}
        sources = set(marks[0]).intersection(*marks)
        return {source: min(each[source].through for each in marks) - base for source in sources}

    def _send(self, batch: list[Message]) -> None:
        decode = partial(self._decoder.decode, list(map(Message.value, batch)))
        posts = self.persist("registry", partial(decode, partial(headers_at, batch))).posts
        known = self.persist("redis", self.context.restrictions.refresh)
        posts = posts.filter(~known.withholds(user_keys(posts["user_id"]))).select(LOCATED_POST)
        authors = posts["user_id"].unique().cast(pl.Binary).to_list()
        lines = b"\n".join(
            filter(None, self.persist("redis", lambda: self._users.answers(authors)))
        )
        schema = pl.Schema(ANSWER_FIELDS)
        answers = pl.read_ndjson(lines, schema=schema) if lines else schema.to_frame()
        located = posts.join(answers, "user_id", "left", maintain_order="left")
        values = located.select(
            pl.struct(pl.all()).struct.json_encode().cast(pl.Binary)
        ).to_series()
        encoded = self.persist("registry", partial(self._feed.encode, values))
        self._feed.send(posts["user_id"].cast(pl.Binary), encoded)


def _ends_of(batch: list[Message]) -> Offsets:
    last = dict(zip(map(Message.partition, batch), batch, strict=True))
    return {partition or 0: (each.offset() or 0) + 1 for partition, each in last.items()}
