"""The pure workers, with lists for topics and a real Redis, stepped by a seeded die.

A worker is a generator that yields between any two of its effects. So the die can interleave
workers in every way, stop one anywhere (a crash), or start its successor and let it run on (a
zombie). Records go through the service's own guarded write, in the middle of which others act.
"""

import random
from collections import defaultdict
from contextlib import suppress

import numpy as np

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_state import SavedCheckpoint, ServiceState
from hometown.adapters.redis_users import UserStore
from hometown.core.restrictions import Restrictions
from hometown.records.answers import Answerer
from hometown.records.updates import Updater
from hometown.records.writer import RecordWriter
from hometown.stream import messages
from hometown.stream.messages import Lane, Sourced, SourceMark
from hometown.stream.partition import KEEP_FOR_LATE_POSTS
from hometown.workers.bucketer.clock import SourceClock
from hometown.workers.bucketer.router import Bucketer
from hometown.workers.elim.windows import ElimWorker
from hometown.workers.olim.periods import PeriodWorker
from hometown.workers.olim.shard import Shard

NOW_MS = 4_000_000_000_000
_COPY_DATABASE = """
redis.call('SELECT', ARGV[2]); redis.call('FLUSHDB'); redis.call('SELECT', ARGV[1])
for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', ARGV[2]) end
"""


class LostReplyError(Exception):
    pass


class UnreliableStore(UserStore):
    def __init__(self, redis, simulation):
        super().__init__(redis)
        self._simulation = simulation

    def write(self, *columns, **options):
        die = self._simulation.die
        cut = die.randint(0, len(columns[0]))
        written = super().write(*(column[:cut] for column in columns), **options)
        self._simulation.let_a_zombie_run()
        if die.random() < self._simulation.fault_rate * 5:
            raise LostReplyError
        return written + super().write(*(column[cut:] for column in columns), **options)


class Simulation:
    """Each part given to `run` is published once the workers have finished with all before it."""

    def __init__(self, model, redis_url, seed, *, fault_rate, retention=KEEP_FOR_LATE_POSTS):
        self.model, self.die, self.fault_rate = model, random.Random(seed), fault_rate
        self.retention, self.generator = retention, np.random.default_rng(seed)
        self.partitions = {lane: self.die.randint(1, 3) for lane in Lane}
        self.sources = [None] * self.die.randint(1, 4)
        self.logs, self.commits = defaultdict(list), defaultdict(int)
        self.redis = Redis(redis_url)
        self.state, self.events = ServiceState(self.redis), EventStream(self.redis)
        self.faults = self.steps = 0
        self.workers, self.zombies = {}, []
        with self.redis.calling() as client:
            client.flushall()

    def run(self, *parts):
        for rows in parts:
            self._publish(rows)
            names = [("source", source) for source in range(len(self.sources))]
            names += [(lane, p) for lane, count in self.partitions.items() for p in range(count)]
            self.workers = {name: self.workers.get(name) or self._start(name) for name in names}
            while self.steps % 50 or not self._is_finished():
                self._step(self.die.choice(names))
                assert self.steps < 200_000, "The simulation made no end."
        return self

    def let_a_zombie_run(self):
        if self.zombies and not (zombie := self.die.choice(self.zombies[-3:])).gi_running:
            next(zombie)

    def _step(self, name):
        self.steps += 1
        roll = self.die.random() / (self.fault_rate or 1e-9)
        if roll < 1:
            self.faults += 1
            self.zombies += [self.workers[name]] if roll < 0.4 else []
            self.workers[name] = self._start(name)
        elif roll < 1.15:
            with self.redis.calling() as client:
                client.eval(_COPY_DATABASE, 0, *((0, 1) if roll < 1.1 else (1, 0)))
            if roll >= 1.1:
                # Redis has gone back to its backup, and whoever writes to it starts afresh.
                self.zombies = []
                self.workers |= {n: self._start(n) for n in self.workers if n[0] != "source"}
        elif self.zombies and self.die.random() < 0.2:
            self.let_a_zombie_run()
        else:
            next(self.workers[name])

    def _publish(self, rows):
        """Posts go to any partition, up to 50 s out of order, and one in twenty goes twice.

        The topic may gain a partition first, and its last partition may stay empty.
        """
        self.sources += [None] * (self.steps > 0 and self.die.random() < 0.5)
        draw = self.generator.integers
        picks = np.r_[np.arange(len(rows)), draw(len(rows), size=len(rows) // 20)]
        picks = picks[np.argsort(rows.time_ms[picks] + draw(50_000, size=len(picks)))]
        source = draw(max(1, len(self.sources) - self.die.randint(0, 1)), size=len(picks))
        for number, held in enumerate(self.sources):
            new = rows.take(picks[source == number])
            self.sources[number] = new if held is None else rows.concat([held, new])

    def _start(self, name):
        lane, partition = name
        if lane == "source":
            return self._bucketer(partition)
        checkpoint = self.state.checkpoint(lane, partition).checkpoint
        if lane is Lane.INBOX:
            return self._shard(partition, checkpoint)
        return self._owner(lane, partition, checkpoint)

    def _send(self, outgoing):
        """Each partition gets its messages in order; partitions overtake each other freely."""
        queues = defaultdict(list)
        for lane, partition, message in outgoing:
            queues[lane, partition].append(messages.encode(message))
        while queues:
            destination = self.die.choice(list(queues))
            self.logs[destination].append(queues[destination].pop(0))
            if not queues[destination]:
                del queues[destination]
            yield

    def _bucketer(self, source):
        bucketer, clock = Bucketer(self.model, self.partitions), SourceClock()
        through = self.commits[source]

        def marks():
            wall_ms = NOW_MS + self.steps * 10
            caught_up_ms = wall_ms if through == len(self.sources[source]) else None
            times = clock.time_ms - 60_000, caught_up_ms, wall_ms, 1000
            return [SourceMark(source, len(self.sources), through, *times)]

        while True:
            rows = self.sources[source]
            if len(offset := np.arange(through, len(rows))[: self.die.choice([1, 30, 200, 700])]):
                posts = Sourced(rows.take(offset), np.full(len(offset), source), offset)
                clock.observe(posts.rows.time_ms, 0)
                through = int(offset[-1]) + 1
                yield from self._send(bucketer.route(posts, marks(), is_backlog=False))
            else:
                yield from self._send(bucketer.announce(marks()))
                yield from range(10)
            if self.die.random() < 0.6:
                self.commits[source] = through

    def _unread(self, lane, partition, state):
        log = self.logs[lane, partition]
        stop = min(len(log), state.position + self.die.choice([1, 3, 40, 200]))
        return [(offset, messages.decode(log[offset])) for offset in range(state.position, stop)]

    def _owner(self, lane, partition, checkpoint):
        kind = ElimWorker if lane is Lane.WINDOWS else PeriodWorker
        shards = self.partitions[Lane.INBOX]
        worker = kind(self.model, shards, partition, checkpoint, self.retention)
        while True:
            for offset, feed in self._unread(lane, partition, worker.collector):
                collected = worker.collector.read(offset, feed)
                yield from self._send(worker.acknowledge(collected))
                for bucket in collected.closed:
                    result = worker.examine(bucket, collected)
                    yield from self._send(result.outgoing)
                    if result.events is not None:
                        self.events.put(partition, offset, bucket.number, result.events)
            yield from self._maybe_checkpoint(lane, partition, worker.collector)

    def _shard(self, partition, checkpoint):
        shard, store = (
            Shard(self.model, checkpoint, self.retention),
            UnreliableStore(self.redis, self),
        )
        parts = Updater(self.model, None), Answerer(self.model), store, Restrictions, lambda: None
        writer = RecordWriter(*parts, expire_s=3600)
        while True:
            for offset, message in self._unread(Lane.INBOX, partition, shard):
                shard.read(offset, message)
            changes = shard.drain()
            for batch in changes.by_user(1000) if changes else ():
                written = None
                while written is None:
                    with suppress(LostReplyError):
                        written = writer.write(batch)
                    yield
            yield from self._maybe_checkpoint(Lane.INBOX, partition, shard)

    def _maybe_checkpoint(self, lane, partition, state):
        yield
        if self.die.random() < 0.5:
            self.state.save(lane, {partition: SavedCheckpoint(state.checkpoint())})

    def _is_finished(self):
        ends = dict(enumerate(map(len, self.sources)))
        for lane, count in self.partitions.items():
            for partition in range(count):
                checkpoint = self.state.checkpoint(lane, partition).checkpoint
                if not checkpoint.has_finished(ends):
                    return False
                unread = map(messages.decode, self.logs[lane, partition][checkpoint.done :])
                if not all(isinstance(message, messages.Feed) for message in unread):
                    return False
        return True
