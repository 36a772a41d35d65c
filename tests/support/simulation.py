"""The pure roles on lists for topics and a dictionary for Redis, stepped by a seeded die.

A role is a generator that yields between any two of its effects. So the die can interleave roles
in every way, stop one anywhere (a crash), or start its successor and let it run on (a zombie).
"""

import random
from collections import defaultdict
from copy import deepcopy

import numpy as np

from hometown.records.codec import GUARD_BYTES
from hometown.records.updates import Updater
from hometown.stream import messages as wire
from hometown.stream.bucket_worker import EventFinder, WordFinder
from hometown.stream.messages import Lane, Sourced
from hometown.stream.partition import Checkpoint
from hometown.workers.bucketer.clock import SourceClock
from hometown.workers.bucketer.router import Bucketer
from hometown.workers.olim.shard import Shard

NOW_MS = 4_000_000_000_000


class Simulation:
    def __init__(self, model, rows, seed, *, fault_rate):
        self.model, self.die, self.fault_rate = model, random.Random(seed), fault_rate
        self.partitions = {lane: self.die.randint(1, 3) for lane in Lane}
        self.sources = self._deal(rows, np.random.default_rng(seed))
        self.logs = defaultdict(list)
        self.commits = defaultdict(int)
        self.redis = {"records": {}, "checkpoints": {}, "cursors": {}, "events": []}
        self.faults = 0

    def run(self):
        names = [("source", source) for source in range(len(self.sources))]
        names += [(lane, p) for lane, count in self.partitions.items() for p in range(count)]
        roles, zombies, backup = (
            {name: self._start(name) for name in names},
            [],
            deepcopy(self.redis),
        )
        for step in range(200_000):
            name, roll = self.die.choice(names), self.die.random() / (self.fault_rate or 1e-9)
            if step % 50 == 0 and self._is_finished():
                return self
            if roll < 1:
                self.faults += 1
                zombies += [roles[name]] if roll < 0.4 else []
                roles[name] = self._start(name)
            elif roll < 1.1:
                backup = deepcopy(self.redis)
            elif roll < 1.15:
                # Redis loses its latest writes, and whoever writes to it starts afresh.
                self.redis, zombies = deepcopy(backup), []
                roles |= {name: self._start(name) for name in names if name[0] != "source"}
            elif zombies and self.die.random() < 0.2:
                next(self.die.choice(zombies[-3:]))
            else:
                next(roles[name])
        raise AssertionError("The simulation made no end.")

    def _deal(self, rows, generator):
        """Posts go to any partition, up to 50 s out of order, and one in twenty goes twice."""
        count = self.die.randint(1, 4)
        picks = np.r_[np.arange(len(rows)), generator.integers(len(rows), size=len(rows) // 20)]
        picks = picks[np.argsort(rows.time_ms[picks] + generator.integers(50_000, size=len(picks)))]
        source = generator.integers(count, size=len(picks))
        empty = [rows.slice(0, 0)] * self.die.randint(0, 1)
        return [rows.take(picks[source == each]) for each in range(count)] + empty

    def _start(self, name):
        lane, partition = name
        if lane == "source":
            return self._bucketer(partition)
        return self._shard(partition) if lane is Lane.INBOX else self._owner(lane, partition)

    def _send(self, messages):
        """Each partition gets its messages in order; partitions overtake each other freely."""
        queues = defaultdict(list)
        for lane, partition, message in messages:
            queues[lane, partition].append(wire.encode(message))
        while queues:
            destination = self.die.choice(list(queues))
            self.logs[destination].append(queues[destination].pop(0))
            if not queues[destination]:
                del queues[destination]
            yield

    def _bucketer(self, source):
        rows, bucketer = self.sources[source], Bucketer(self.model, self.partitions)
        clock = SourceClock(source, 60_000)
        clock.through = self.commits[source]
        while clock.through < len(rows):
            offset = np.arange(clock.through, len(rows))[: self.die.choice([1, 30, 200, 700])]
            posts = Sourced(rows.take(offset), np.full(len(offset), source), offset)
            clock.observe(posts.rows.time_ms)
            clock.through = int(offset[-1]) + 1
            yield from self._send(
                bucketer.route(posts, [clock.mark(len(self.sources))], is_backlog=False)
            )
            if self.die.random() < 0.6:
                self.commits[source] = clock.through
        while True:
            yield from self._send(bucketer.announce([clock.mark(len(self.sources), NOW_MS)]))
            yield from range(10)

    def _unread(self, lane, partition, follower):
        log = self.logs[lane, partition]
        stop = min(len(log), follower.position + self.die.choice([1, 3, 40]))
        return [(offset, wire.decode(log[offset])) for offset in range(follower.position, stop)]

    def _owner(self, lane, partition):
        kind = EventFinder if lane is Lane.WINDOWS else WordFinder
        finder = kind(self.model, self.partitions[Lane.INBOX])
        gatherer = finder.gatherer(self.redis["checkpoints"].get((lane, partition), Checkpoint()))
        while True:
            for offset, feed in self._unread(lane, partition, gatherer):
                gathered = gatherer.read(offset, feed)
                yield from self._send(finder.answer_late(gathered.late_buckets))
                for bucket in gathered.closed:
                    findings, cursor = finder.find(partition, bucket), (offset, bucket.number)
                    yield from self._send(findings.outgoing)
                    if findings.events and cursor > self.redis["cursors"].get(partition, ()):
                        self.redis["cursors"][partition] = cursor
                        self.redis["events"] += findings.events
            yield from self._maybe_checkpoint(lane, partition, gatherer)

    def _shard(self, partition):
        checkpoint = self.redis["checkpoints"].get((Lane.INBOX, partition), Checkpoint())
        shard, updater = Shard(self.model, checkpoint), Updater(self.model, None)
        while True:
            for offset, message in self._unread(Lane.INBOX, partition, shard):
                shard.read(offset, message)
            if changes := shard.drain():
                for batch in changes.by_user(self.die.choice([100, 1000])):
                    while not (yield from self._write(updater, batch)):
                        pass
            yield from self._maybe_checkpoint(Lane.INBOX, partition, shard)

    def _write(self, updater, batch):
        records, user_ids = self.redis["records"], updater.user_ids(batch).to_bytes()
        blobs = [records.get(user_id, b"") for user_id in user_ids]
        update = updater.apply(batch, blobs)
        written, pause = update.records.pack(updater.regions), self.die.randrange(len(blobs))
        is_whole = True
        for i in np.flatnonzero(update.is_changed):
            if i == pause:
                yield
            if records.get(user_ids[i], b"")[:GUARD_BYTES] == blobs[i][:GUARD_BYTES]:
                records[user_ids[i]] = written[i]
            else:
                is_whole = False
        return is_whole and self.die.random() > self.fault_rate * 10  # The reply may get lost.

    def _maybe_checkpoint(self, lane, partition, follower):
        yield
        if self.die.random() < 0.5:
            self.redis["checkpoints"][lane, partition] = follower.checkpoint()

    def _is_finished(self):
        for lane, count in self.partitions.items():
            for partition in range(count):
                checkpoint = self.redis["checkpoints"].get((lane, partition), Checkpoint())
                if not checkpoint.has_finished(dict(enumerate(map(len, self.sources)))):
                    return False
                unread = map(wire.decode, self.logs[lane, partition][checkpoint.done :])
                if not all(isinstance(message, wire.Feed) for message in unread):
                    return False
        return True
