"""Streams posts through two copies of each role while one fault follows another."""

import shutil
import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import msgspec
import polars as pl
from confluent_kafka.admin import AdminClient, NewPartitions

import hometown
from hometown.adapters.kafka_client import Cluster, make_client
from hometown.adapters.kafka_outlet import Outlet
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_incidents import IncidentStream
from hometown.adapters.redis_users import UserStore
from hometown.api.alerts import Filter, listed
from hometown.demo.servers import PrivateRedis, free_port
from hometown.demo.service import Service
from hometown.errors import HometownError
from hometown.model.folder import version_of
from hometown.records.codec import GUARD_BYTES
from hometown.service.publishing import open_topic, publish
from hometown.service.supervisor import STAGES_BY_ROLE
from tests.support.cluster import client_of
from tests.support.deployment import feed_equals_redis, in_order, settle, wait_for

ROLES = list(STAGES_BY_ROLE)
_SHARED_STAGES = {"bucketer": "bucketer", "elim": "windows", "olim": "shards"}
_SLICES_PER_FAULT = 12
_LOST_AOF_BYTES = 200_000


def everything_in(redis_url):
    """Each user's evidence and answer, and the events and incidents. Offsets differ by run."""
    redis = Redis(redis_url)
    store, users = UserStore(redis), {}
    for user_ids in store.every_user_id():
        evidence = [record[GUARD_BYTES:] for record in store.records(user_ids)]
        users.update(
            zip(user_ids, zip(evidence, store.answers(user_ids), strict=True), strict=True)
        )
    return users, in_order(EventStream(redis).latest()) + listed(IncidentStream(redis), Filter())


def less_sure(model):
    """A model with the same tables, so that evidence is the same under both."""
    slopes = tuple(tuple(slope / 2 for slope in each) for each in model.calibration.slopes)
    other = replace(model, calibration=msgspec.structs.replace(model.calibration, slopes=slopes))
    return replace(other, version=version_of(other))


def _data_of(node):
    return Path(client_of(node).config_get("dir")["dir"], "appendonlydir")


def _start(node):
    node.start()
    wait_for(lambda: Redis(node.url) and not client_of(node).info("persistence")["loading"])


class Chaos:
    """Each public method but `run` is a fault. It returns once its damage is being repaired."""

    def __init__(self, model_path, settings, folder, broker, nodes, proxy=None, *, guarded=True):
        self._broker, self._nodes, self._proxy = broker, list(nodes), proxy
        self._settings = settings = replace(
            settings, redis=proxy.url if proxy else settings.redis, answers_topic=True
        )
        self._folder = Path(mkdtemp(dir=folder))
        self._model_path, self._current = Path(model_path).resolve(), self._folder / "current"
        self._current.symlink_to(self._model_path)
        self._copies = {
            role: [Service(self._current, settings, folder, role) for _ in range(2)]
            for role in ROLES
        }
        self._services = [copy for copies in self._copies.values() for copy in copies]
        self._turn = 0
        self._held_back = []
        for copy in [] if guarded else self._copies["olim"]:
            copy.command[1:3] = [str(Path(__file__).with_name("unguarded.py"))]

    def run(self, posts, faults):
        """Return what Redis holds in the end."""
        slices = list(posts.iter_slices(-(-len(posts) // (len(faults) * _SLICES_PER_FAULT))))
        with ExitStack() as self._stack:
            for service in self._services:
                self._stack.enter_context(service)
            self._wait_until_ready()
            self._back_up()
            try:
                for self._turn, fault in enumerate(faults):
                    share = slices[self._turn * _SLICES_PER_FAULT :][:_SLICES_PER_FAULT]
                    if "late_archive" in faults[self._turn + 1 :]:
                        self._held_back += [each.gather_every(3) for each in share[::2]]
                        share[::2] = [e.filter(pl.int_range(pl.len()) % 3 > 0) for e in share[::2]]
                    sending = threading.Thread(target=self._trickle, args=[share])
                    sending.start()
                    time.sleep(0.5 + self._turn % 4 * 0.2)
                    name, *arguments = fault.split()
                    getattr(self, name)(*arguments)
                    sending.join()
                    self._wait_until_ready()
                if self._current.resolve() != self._model_path:
                    self.roll_model()
                settle(self._settings, *self._services, timeout_s=600)
                wait_for(lambda: feed_equals_redis(self._settings))
            except (AssertionError, HometownError) as error:
                logs = (f"{s.command}\n{s.log.read_text()[-2000:]}" for s in self._services)
                error.add_note("\n".join([f"Fault {self._turn}: {faults[self._turn]}", *logs]))
                raise
            return everything_in(self._settings.redis)

    def kill(self, role):
        victim = self._one_of(role)
        victim.send(signal.SIGKILL)
        victim.process.wait()
        victim.start()

    def freeze(self, role):
        victim, (other,) = self._one_of(role), set(self._copies[role]) - {self._one_of(role)}
        stage = _SHARED_STAGES[role]
        wait_for(lambda: all(c.metric("hometown_partitions", stage=stage) for c in (victim, other)))
        victim.send(signal.SIGSTOP)
        try:
            total = {"olim": self._settings.shards, "elim": 4}.get(role) or self._partitions()
            wait_for(lambda: other.metric("hometown_partitions", stage=stage) == total)
            time.sleep(1)
        finally:
            victim.send(signal.SIGCONT)

    def roll(self, role):
        for copy in self._copies[role]:
            assert copy.stop() == 0, copy.log.read_text()
            copy.start()
            copy.wait_until_ready()

    def restart_broker(self):
        self._broker.kill() if self._turn % 2 else self._broker.stop()
        self._broker.start()

    def restart_redis(self):
        """As in a power cut, the end of the append-only file never reaches the disk."""
        node = self._nodes[self._turn % len(self._nodes)]
        folder = _data_of(node)
        node.kill()
        newest = max(folder.glob("*.incr.aof"), key=lambda f: f.stat().st_mtime)
        with newest.open("r+b") as file:
            size = newest.stat().st_size
            file.truncate(size - min(_LOST_AOF_BYTES, size // 20))
        _start(node)

    def restore_backup(self):
        """One server goes back to how it was at the start, or after the last restore."""
        node = self._nodes[-1]
        folder = _data_of(node)
        node.kill()
        shutil.rmtree(folder)
        (self._folder / "backup").rename(folder)
        _start(node)
        self._back_up()

    def fail_over(self):
        """A replica that missed the last writes takes over. The old primary keeps its clients."""
        (old,), folder = self._nodes, Path(mkdtemp(dir=self._folder))
        new = self._stack.enter_context(PrivateRedis(folder, "--appendonly", "yes"))
        client_of(old).config_set("repl-diskless-sync", "no")
        client_of(new).replicaof("127.0.0.1", old.port)
        wait_for(lambda: client_of(new).info("replication")["master_link_status"] == "up")
        wait_for(lambda: not client_of(new).info("persistence")["aof_rewrite_in_progress"])
        client_of(new).replicaof("NO", "ONE")
        time.sleep(0.5)
        self._proxy.point_at(new.port)
        client_of(old).replicaof("127.0.0.1", free_port())
        self._nodes = [new]

    def add_partitions(self):
        total = self._partitions() + 2
        admin = make_client(AdminClient, self._settings)
        (adding,) = admin.create_partitions([NewPartitions(self._settings.topic, total)]).values()
        adding.result()

        def held():
            return sum(c.metric("hometown_partitions", stage="bucketer") for c in self._services)

        wait_for(lambda: held() == total, timeout_s=60)

    def late_archive(self):
        """Posts that were missing from windows and periods which have closed since."""
        archive, self._held_back = self._held_back[::-1], []
        publish(open_topic(self._settings), self._settings.topic, archive)

    def roll_model(self):
        """To a model that is less sure of everything, or back."""
        target, model = self._model_path, hometown.load_model(self._model_path)
        if self._current.resolve() == target:
            target = self._folder / "other"
            hometown.save_model(model := less_sure(model), target)
        (link := self._folder / "next").symlink_to(target)
        link.replace(self._current)
        for each in self._services:
            wait_for(partial(each.metric, "hometown_model_info", version=model.version))

    def lose_reply(self):
        self._proxy.lose_next_write_reply()

    def flush_scripts(self):
        for node in self._nodes:
            client_of(node).script_flush()

    def fill_redis(self):
        clients = [client_of(node) for node in self._nodes]
        for client in clients:
            client.config_set("maxmemory", 1)
        wait_for(lambda: any("redis_memory" in c.get("/readyz")[1] for c in self._copies["olim"]))
        for client in clients:
            client.config_set("maxmemory", 0)

    def _partitions(self):
        return Cluster(self._settings).describe(self._settings.topic)[1]

    def _back_up(self):
        node = self._nodes[-1]
        folder = _data_of(node)
        client_of(node).config_set("auto-aof-rewrite-percentage", 0)
        wait_for(lambda: not client_of(node).info("persistence")["aof_rewrite_in_progress"])
        shutil.copytree(folder, self._folder / "backup")

    def _one_of(self, role):
        return self._copies[role][self._turn % 2]

    def _trickle(self, slices):
        # A new producer knows of new partitions.
        outlet = Outlet(self._settings, on_stall=lambda: None)
        publish(outlet, self._settings.topic, slices, on_sent=lambda _: time.sleep(0.2))

    def _wait_until_ready(self):
        for service in self._services:
            service.wait_until_ready()
