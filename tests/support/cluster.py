"""A three-node Redis Cluster on loopback."""

from contextlib import ExitStack, contextmanager

from redis import Redis

from hometown.demo.servers import PrivateRedis, free_port
from tests.support.deployment import wait_for

_SLOTS = 16384


def client_of(server):
    return Redis("127.0.0.1", server.port)


@contextmanager
def redis_cluster(folder, *arguments, size=3):
    with ExitStack() as stack:
        nodes, bus_ports = [], [free_port() for _ in range(size)]
        for i, bus_port in enumerate(bus_ports):
            (home := folder / f"node{i}").mkdir()
            options = f"--cluster-enabled yes --cluster-port {bus_port}"
            nodes.append(stack.enter_context(PrivateRedis(home, *options.split(), *arguments)))
            command = client_of(nodes[i]).execute_command
            command("CLUSTER", "ADDSLOTSRANGE", i * _SLOTS // size, (i + 1) * _SLOTS // size - 1)
            command("CLUSTER", "SET-CONFIG-EPOCH", i + 1)
            command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, bus_ports[0])
        wait_for(lambda: all(client_of(n).cluster("INFO")["cluster_state"] == "ok" for n in nodes))
        yield nodes
