"""The bucketer on Kafka: decode, tokenise, route, and tell when a source has gone quiet."""

import time
from functools import partial

import numpy as np
from confluent_kafka import Message

from hometown.adapters.dead_letters import bury
from hometown.adapters.kafka_inlet import headers_at
from hometown.adapters.redis_forgotten import ForgottenList
from hometown.adapters.registry import decoder_for
from hometown.arrays import Array
from hometown.core.notices import Restriction
from hometown.core.rows import Rows, past_limits, tokenise
from hometown.inputs.messages import Decoded
from hometown.runtime import metrics
from hometown.runtime.stage import Context, Stage
from hometown.stream.messages import Mark, Sourced
from hometown.workers.bucketer.clock import SourceClock, screen_times, too_far_ahead
from hometown.workers.bucketer.router import Bucketer

_WORDS_SAMPLED_EVERY = 8


class BucketerStage(Stage):
    name = "bucketer"
    batch_messages = 20_000

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.settings.topic)
        self._decoder = decoder_for(self.settings)
        self._bucketer = Bucketer(context.model, context.partitions)
        self._source_count = 0

    def begin(self) -> None:
        self._clocks: dict[int, SourceClock] = {}
        self._heard_at: dict[int, float] = {}
        self._forgotten = ForgottenList(self.context.redis)

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        cluster = self.context.cluster
        self._source_count = self.persist("kafka", lambda: cluster.partition_count(self.topic))
        committed = self.persist("kafka", lambda: self.inlet.committed(partitions))
        for partition in partitions:
            self._clocks[partition] = SourceClock(partition, round(self.settings.lateness_s * 1000))
            self._heard_at[partition] = time.monotonic()
        return {partition: committed.get(partition) for partition in partitions}

    def drop(self, partition: int) -> None:
        del self._clocks[partition], self._heard_at[partition]

    def process(self, messages: list[Message]) -> None:
        if not messages:
            return
        source = np.fromiter(map(Message.partition, messages), np.int32, len(messages))
        offset = np.fromiter(map(Message.offset, messages), np.int64, len(messages))
        rows, positions = self._read(messages)

        marks = []
        for partition in np.flatnonzero(np.bincount(source)).tolist():
            self.inlet.advance(partition, int(offset[source == partition][-1]) + 1)
            self._clocks[partition].observe(rows.time_ms[source[positions] == partition])
            self._heard_at[partition] = time.monotonic()
            marks.append(self._mark(partition))
        posts = Sourced(rows, source[positions], offset[positions])
        is_backlog = len(messages) > self.batch_messages // 2
        self.send(self._bucketer.route(posts, marks, is_backlog=is_backlog))

    def tick(self, ends: dict[int, int]) -> None:
        quiet_since, now_ms = time.monotonic() - self.settings.idle_s, time.time_ns() // 1_000_000
        idle = [
            self._mark(partition, idle_at_ms=now_ms)
            for partition, end in ends.items()
            if self.inlet.positions[partition] >= end and self._heard_at[partition] <= quiet_since
        ]
        if idle:
            self.send(self._bucketer.announce(idle))
        self.commit()
        backlogged = [self._clocks[p] for p, end in ends.items() if self.inlet.positions[p] < end]
        self.inlet.hold_back(too_far_ahead(backlogged))
        self.show_watermark(clock.time_ms for clock in self._clocks.values())

    def commit(self) -> None:
        self.flush()
        self.inlet.commit({p: clock.through for p, clock in self._clocks.items() if clock.through})

    def _mark(self, partition: int, idle_at_ms: int | None = None) -> Mark:
        clock = self._clocks[partition]
        clock.through = self.inlet.positions[partition]
        return clock.mark(self._source_count, idle_at_ms)

    def _read(self, messages: list[Message]) -> tuple[Rows, Array]:
        """The rows to apply, and their positions. Every other message is counted or buried here."""
        values, model = list(map(Message.value, messages)), self.context.model
        headers = partial(headers_at, messages)
        decoded = self.persist("registry", lambda: self._decoder.decode(values, headers))
        self.persist("redis", lambda: self._update_forgotten(decoded))
        rows = tokenise(decoded.posts, model.gazetteer, nouns_only=model.parameters.nouns_only)
        rows.time_ms[:] = screen_times(
            rows.time_ms, time.time_ns() // 1_000_000, model.parameters.timing
        )

        wanted = ~self._forgotten.holds(rows.user)
        decoded.skipped["forgotten"] += int((~wanted).sum())
        for reason, refused in past_limits(rows).items():
            refused = refused[wanted[refused]]
            decoded.dead += [(i, reason, "past a limit") for i in decoded.positions[refused]]
            wanted[refused] = False
        for reason, count in decoded.skipped.items():
            metrics.POSTS.labels("skipped", reason).inc(count)
        for position, reason, detail in decoded.dead:
            bury(self.outlet, self.settings, messages[position], reason, detail)
            metrics.POSTS.labels("dead", reason).inc()

        is_known = (
            model.tables["sl_words"].index.find(rows.words.values[::_WORDS_SAMPLED_EVERY]) >= 0
        )
        metrics.WORDS.labels("true").inc(int(is_known.sum()) * _WORDS_SAMPLED_EVERY)
        metrics.WORDS.labels("false").inc(int((~is_known).sum()) * _WORDS_SAMPLED_EVERY)
        return rows.where(wanted), decoded.positions[wanted]

    def _update_forgotten(self, decoded: Decoded) -> None:
        if deleted := [n for n in decoded.notices if n.restriction == Restriction.FORGOTTEN]:
            self._forgotten.forget([notice.user_id.encode() for notice in deleted])
        self._forgotten.refresh()
