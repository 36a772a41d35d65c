"""Streams posts through two copies of each role while one fault follows another."""

import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from hometown.adapters.kafka_outlet import Outlet
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_users import UserStore
from hometown.demo.service import Service
from hometown.records.codec import GUARD_BYTES
from hometown.service.publishing import publish
from hometown.service.supervisor import STAGES_BY_ROLE
from tests.support.cluster import client_of
from tests.support.deployment import in_order, settle, wait_for

ROLES = list(STAGES_BY_ROLE)
_SLICES_PER_FAULT = 12
_LOST_AOF_BYTES = 200_000


def everything_in(redis_url):
    """Each user's evidence and answer, and the events. Offsets differ from run to run."""
    redis = Redis(redis_url)
    store, users = UserStore(redis), {}
    for user_ids in store.every_user_id():
        evidence = [record[GUARD_BYTES:] for record in store.records(user_ids)]
        users.update(
            zip(user_ids, zip(evidence, store.answers(user_ids), strict=True), strict=True)
        )
    return users, in_order(EventStream(redis).latest())


class Chaos:
    """Each public method but `run` is a fault. It returns once its damage is being repaired."""

    def __init__(self, model_path, settings, folder, broker, nodes, proxy=None, *, guarded=True):
        self._broker, self._nodes, self._proxy = broker, nodes, proxy
        self._settings = settings
        proxied = replace(settings, redis=proxy.url if proxy else settings.redis)
        self._copies = {
            role: [Service(model_path, proxied, folder, role) for _ in range(2)] for role in ROLES
        }
        self._services = [copy for copies in self._copies.values() for copy in copies]
        self._turn = 0
        for copy in [] if guarded else self._copies["olim"]:
            copy.command[1:3] = [str(Path(__file__).with_name("unguarded.py"))]

    def run(self, posts, faults):
        slices = list(posts.iter_slices(-(-len(posts) // (len(faults) * _SLICES_PER_FAULT))))
        with ExitStack() as stack:
            for service in self._services:
                stack.enter_context(service)
            self._wait_until_ready()
            outlet = Outlet(self._settings, on_stall=lambda: None)
            for self._turn, fault in enumerate(faults):
                share = slices[self._turn * _SLICES_PER_FAULT :][:_SLICES_PER_FAULT]
                sending = threading.Thread(target=self._trickle, args=(outlet, share))
                sending.start()
                time.sleep(0.5 + self._turn % 4 * 0.2)
                name, *arguments = fault.split()
                try:
                    getattr(self, name)(*arguments)
                except AssertionError as error:
                    # The logs go with their folder.
                    logs = (f"{s.command}\n{s.log.read_text()[-2000:]}" for s in self._services)
                    error.add_note("\n".join([f"Fault {self._turn}: {fault}", *logs]))
                    raise
                sending.join()
                self._wait_until_ready()
            settle(self._settings, *self._services, timeout_s=600)

    def kill(self, role):
        victim = self._one_of(role)
        victim.send(signal.SIGKILL)
        victim.process.wait()
        victim.start()

    def freeze(self, role):
        victim, (other,) = self._one_of(role), set(self._copies[role]) - {self._one_of(role)}
        stage = STAGES_BY_ROLE[role][-1]
        wait_for(lambda: all(c.metric("hometown_partitions", stage=stage) for c in (victim, other)))
        victim.send(signal.SIGSTOP)
        try:
            total = self._settings.shards if role == "olim" else 4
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
        folder = Path(client_of(node).config_get("dir")["dir"])
        node.kill()
        newest = max(folder.glob("appendonlydir/*.incr.aof"), key=lambda f: f.stat().st_mtime)
        with newest.open("r+b") as file:
            size = newest.stat().st_size
            file.truncate(size - min(_LOST_AOF_BYTES, size // 20))
        node.start()
        wait_for(lambda: Redis(node.url).primaries("server") and self._is_loaded(node))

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

    def _is_loaded(self, node):
        return not client_of(node).info("persistence")["loading"]

    def _one_of(self, role):
        return self._copies[role][self._turn % 2]

    def _trickle(self, outlet, slices):
        publish(outlet, self._settings.topic, slices, on_sent=lambda _: time.sleep(0.2))

    def _wait_until_ready(self):
        for service in self._services:
            service.wait_until_ready()
