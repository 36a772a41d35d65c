"""A Redis primary with its replica on loopback, and a real sentinel that watches them."""

from contextlib import ExitStack, contextmanager

from hometown.demo.servers import PrivateRedis
from tests.support.cluster import client_of
from tests.support.deployment import wait_for

NAME = "answers"


class Pair:
    """`primary` and `replica` are `PrivateRedis` servers, and change places at a failover."""

    def __init__(self, primary, replica):
        self.primary, self.replica = primary, replica
        self._follow()

    def fail_over(self):
        """Promote the replica and demote the primary, leaving their clients connected."""
        self.primary, self.replica = self.replica, self.primary
        client_of(self.primary).replicaof("NO", "ONE")
        self._follow()

    def wait_for_replica(self):
        """Until the replica holds all that has been written so far."""
        written = _replication(self.primary)["master_repl_offset"]
        wait_for(lambda: _replication(self.replica).get("slave_repl_offset", -1) >= written)

    def _follow(self):
        client_of(self.replica).replicaof("127.0.0.1", self.primary.port)
        wait_for(lambda: _replication(self.replica)["master_link_status"] == "up")


class Watched:
    """A pair under a sentinel. Give hometown its `url`."""

    def __init__(self, pair, sentinel):
        self.pair, self.sentinel = pair, sentinel
        self.url = f"redis+sentinel://127.0.0.1:{sentinel.port}/{NAME}"
        self._client = client_of(sentinel)
        self._client.sentinel_monitor(NAME, "127.0.0.1", pair.primary.port, 1)
        self._client.sentinel_set(NAME, "failover-timeout", 5000)

    def fail_over(self):
        """Have the sentinel promote the replica, and demote the old primary as it later would."""
        pair = self.pair
        wait_for(self._begin_failover)
        wait_for(lambda: self._client.sentinel_master(NAME)["port"] == pair.replica.port)
        pair.fail_over()

    def _begin_failover(self):
        replicas = self._client.sentinel_slaves(NAME)
        is_ready = any(each["flags"] == "slave" and each["runid"] for each in replicas)
        return is_ready and self._client.sentinel_failover(NAME)


def _replication(server):
    return client_of(server).info("replication")


def _start(stack, folder, *arguments, **options):
    folder.mkdir()
    return stack.enter_context(PrivateRedis(folder, *arguments, **options))


@contextmanager
def redis_pair(folder, *arguments):
    arguments = ("--repl-diskless-sync", "no", *arguments)
    with ExitStack() as stack:
        yield Pair(*(_start(stack, folder / name, *arguments) for name in ("first", "second")))


@contextmanager
def redis_sentinel(folder, *arguments):
    with redis_pair(folder, *arguments) as pair, ExitStack() as stack:
        (config := folder / "sentinel.conf").touch()
        yield Watched(pair, _start(stack, folder / "sentinel", "--sentinel", config=config))
