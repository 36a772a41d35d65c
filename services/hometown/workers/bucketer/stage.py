"""The bucketer on Kafka: decode, tokenise, route, and say how far each source has come."""

import time
from contextlib import suppress
from functools import partial

import numpy as np
from confluent_kafka import Message

from hometown.adapters.dead_letters import bury
from hometown.adapters.forgotten_file import add_to_local_list, read_local_list
from hometown.adapters.kafka_inlet import headers_at
from hometown.adapters.registry import decoder_for
from hometown.arrays import Array
from hometown.core.notices import AccountNotice, Restriction
from hometown.core.rows import Rows, past_limits, tokenise
from hometown.runtime import metrics
from hometown.runtime.stage import Context, Stage, log
from hometown.stream.messages import Sourced
from hometown.workers.bucketer.clock import screen_times
from hometown.workers.bucketer.router import Bucketer
from hometown.workers.bucketer.sources import SourceTracker

_WORDS_SAMPLED_EVERY = 8
_WARN_EVERY_S = 60
_BEHIND_MS = 1_800_000


class BucketerStage(Stage):
    name = "bucketer"
    batch_messages = 20_000

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.settings.topic)
        self._decoder = decoder_for(self.settings)
        self._bucketer = Bucketer(context.model, context.partitions)
        self._restrictions = context.restrictions
        self._copied_entries = 0
        self._in_local_list = set(read_local_list())
        self._warn_from_s = 0.0
        for clock in ("ahead", "behind", "implausible"):
            metrics.MISDATED_POSTS.labels(clock)

    def begin(self) -> None:
        self._sources = SourceTracker(self)

    def resume(self, partitions: list[int]) -> dict[int, int | None]:
        return self._sources.resume(partitions)

    def drop(self, partition: int) -> None:
        self._sources.drop(partition)

    def process(self, batch: list[Message]) -> None:
        if not batch:
            return
        source = np.fromiter(map(Message.partition, batch), np.int32, len(batch))
        offset = np.fromiter(map(Message.offset, batch), np.int64, len(batch))
        rows, positions = self._read(batch)
        partitions = np.flatnonzero(np.bincount(source)).tolist()
        for partition in partitions:
            self.inlet.advance(partition, int(offset[source == partition][-1]) + 1)
            self._sources.observe(partition, rows.time_ms[source[positions] == partition])
        posts = Sourced(rows, source[positions], offset[positions] + self._sources.base)
        is_backlog = len(batch) > self.batch_messages // 2
        marks = self._sources.marks(partitions)
        self.send(self._bucketer.route(posts, marks, is_backlog=is_backlog))

    def tick(self, ends: dict[int, int]) -> None:
        self._sources.note_ends(ends)
        if marks := self._sources.marks(ends):
            self.send(self._bucketer.announce(marks))
        self.commit()
        self.inlet.hold_back(self._sources.too_far_ahead())
        self.show_watermark(max(m.watermark_ms, m.caught_up_ms or 0) for m in marks)

    def commit(self) -> None:
        self.flush()
        self.persist("redis", self._copy_restrictions)
        self._sources.save()

    def _read(self, batch: list[Message]) -> tuple[Rows, Array]:
        """The rows to apply, and their positions. Every other message is counted or buried here."""
        values, model = list(map(Message.value, batch)), self.context.model
        headers = partial(headers_at, batch)
        decoded = self.persist("registry", lambda: self._decoder.decode(values, headers))
        self.persist("redis", lambda: self._act_on(decoded.notices))
        rows = tokenise(
            decoded.posts,
            model.gazetteer,
            nouns_only=model.parameters.nouns_only,
            breaks=model.parameters.word_breaks,
        )
        self._mend_times(rows)
        rows = self._restrictions.known.scrub(rows)

        wanted = ~self._restrictions.known.withholds(rows.user)
        decoded.skipped["forgotten"] += int((~wanted).sum())
        for reason, refused in past_limits(rows).items():
            refused = refused[wanted[refused]]
            decoded.dead += [(i, reason, "past a limit") for i in decoded.positions[refused]]
            wanted[refused] = False
        for reason, count in decoded.skipped.items():
            metrics.POSTS.labels("skipped", reason).inc(count)
        for _, field, _ in decoded.ignored:
            metrics.IGNORED.labels(field).inc()
        for position, reason, detail in decoded.dead:
            bury(self.outlet, self.settings, batch[position], reason, detail)
            metrics.POSTS.labels("dead", reason).inc()

        is_known = (
            model.tables["sl_words"].index.find(rows.words.values[::_WORDS_SAMPLED_EVERY]) >= 0
        )
        metrics.WORDS.labels("true").inc(int(is_known.sum()) * _WORDS_SAMPLED_EVERY)
        metrics.WORDS.labels("false").inc(int((~is_known).sum()) * _WORDS_SAMPLED_EVERY)
        return rows.where(wanted), decoded.positions[wanted]

    def _mend_times(self, rows: Rows) -> None:
        now_ms = time.time_ns() // 1_000_000
        screened = screen_times(rows.time_ms, now_ms, self.context.model.parameters.timing)
        wrong, implausible = int((screened != rows.time_ms).sum()), int((screened < 0).sum())
        behind = int((screened < now_ms - _BEHIND_MS).sum()) - implausible
        metrics.MISDATED_POSTS.labels("ahead").inc(wrong - implausible)
        metrics.MISDATED_POSTS.labels("implausible").inc(implausible)
        metrics.MISDATED_POSTS.labels("behind").inc(behind * self._sources.is_caught_up)
        if wrong and time.monotonic() >= self._warn_from_s:
            self._warn_from_s = time.monotonic() + _WARN_EVERY_S
            log.warning(
                "Of %d posts, %d are stamped ahead of the clock and count as of now, and %d have "
                "an implausible time and count undated. Check producers' clocks and time zones.",
                *(len(rows), wrong - implausible, implausible),
            )
        rows.time_ms[:] = screened

    def _act_on(self, notices: list[AccountNotice]) -> None:
        known = self._restrictions.refresh()
        if not notices:
            return
        if entries := known.entries_for(notices, time.time_ns() // 1_000_000):
            self._restrictions.restrict(entries)
        # A replay finds its notices listed, but a crash may have come before the erasure.
        hidden = [notice for notice in notices if notice.is_on]
        self._restrictions.erase_withheld([each.user_id.encode() for each in hidden])
        scrubbed = [n.user_id for n in hidden if n.restriction == Restriction.GEOTAGS_SCRUBBED]
        self.send(self._bucketer.scrub(scrubbed))

    def _copy_restrictions(self) -> None:
        """Before any offset is committed, so that no notice is held by Redis alone."""
        self._restrictions.refresh()
        if entries := self._restrictions.entries_from(self._copied_entries):
            self.context.forgotten_topic.add(self.outlet, entries)
            with suppress(OSError):  # A container may have nowhere to write.
                add_to_local_list(set(entries) - self._in_local_list)
            self._restrictions.note_copied(self._copied_entries + len(entries))
            self._copied_entries += len(entries)
