"""Posts a second from the topic to Redis, against three peers on the same topic and cores.

    python -m benchmarks.service [--posts 1000000] [--runs json streams]

hometown's time runs from the launch of `hometown run` until the last answer is readable. A peer's
runs from its first message, so its start-up is shown apart. A broker that has just started spends
a tenth of the machine on compiling itself, so the `cold` run goes first and warms it for the rest.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.load import (
    CORES,
    SHORT_BUCKETS,
    TOOLS,
    Bench,
    Stopwatch,
    bench,
    cpu_s,
    describe_cpu,
    fitted_model,
    memory_mb,
    roles_of,
    stream,
)
from hometown.demo.service import Service
from hometown.settings import Settings
from tests.support.deployment import settle
from tests.support.kafka import class_path

_OF_JSON = ("cold", "json", "cluster", "starter")
_PEER_NAMES = {"streams": "Kafka Streams", "quix": "Quix Streams", "plain": "a plain service"}
_RUNS = (*_OF_JSON, "avro", *_PEER_NAMES)
_POSTS_A_USER = 5
_WARM_UP_POSTS = 10_000
_PEERS = Path(__file__).with_name("peers")
_AVRO_SCHEMA = Path(__file__).parents[1] / "schemas" / "post.avsc"


@dataclass(frozen=True)
class Result:
    posts: int
    seconds: float
    spent_s: dict[str, float]
    """CPU by process, the servers among them."""

    @property
    def rate(self) -> float:
        return self.posts / self.seconds

    @property
    def cpu_a_post_s(self) -> float:
        return sum(self.spent_s.values()) / self.posts

    def show(self, label: str) -> None:
        print(f"{label}: {self.rate:,.0f} posts/s ({self.posts:,} in {self.seconds:.1f} s)")
        print(f"  {describe_cpu(self.spent_s, self.posts)}", flush=True)

    def compare(self, label: str, other: "Result") -> None:
        rate, cpu = self.rate / other.rate, self.cpu_a_post_s / other.cpu_a_post_s
        print(f"  {label}: {rate:.2f} times the rate, {cpu:.2f} times the CPU a post", flush=True)


def time_service(
    servers: Bench,
    model: Path,
    topic: Settings,
    posts: int,
    label: str,
    *,
    on_cluster: bool = False,
) -> Result:
    with servers.deployment(topic, is_cluster=on_cluster) as (settings, nodes):
        kafka_before_s, watch = cpu_s(servers.kafka.pid), Stopwatch()
        with Service(model, settings, servers.folder) as service:
            settle(settings, service, timeout_s=3600)
            seconds, roles = watch.seconds, roles_of(service)
            spent_s = {role: cpu_s(pid) for role, pid in roles.items()}
            spent_s |= {
                "supervisor": cpu_s(service.process.pid),
                "redis": sum(cpu_s(node.process.pid) for node in nodes),
                "kafka": cpu_s(servers.kafka.pid) - kafka_before_s,
            }
            (result := Result(posts, seconds, spent_s)).show(label)
            print("  peak MB:", {role: round(memory_mb(pid)) for role, pid in roles.items()})
            print(f"  records written: {service.metric('hometown_users_updated_total'):,.0f}")
            assert service.metric("hometown_posts_total", outcome="applied") == posts
            assert service.metric("hometown_late_posts_total") == 0
    return result


def time_peer(
    servers: Bench, peer: str, topic: Settings, posts: int, encoding: str, seconds: float
) -> tuple[Result, float]:
    """Also the seconds before its first message.

    Each process prints its posts, the times of its first and last, and its CPU between the two.
    """
    schema = _AVRO_SCHEMA if encoding == "avro" else ""
    with servers.deployment(topic) as (settings, [redis]):
        source, state = [topic.kafka, topic.topic], servers.folder / settings.group
        if peer == "streams":
            commands = [[*_streams_count(servers.folder), *source, state, CORES, posts]]
        elif peer == "quix":
            script = [_quix_python(), "-Wignore", _PEERS / "quix_count.py", *source, seconds]
            commands = [[*script, f"{state}-{copy}", schema] for copy in range(CORES)]
        else:
            script = [sys.executable, _PEERS / "per_message.py", *source, seconds, redis.url]
            commands = [[*script, copy, CORES, schema] for copy in range(CORES)]
        kafka_before_s, launched_s = cpu_s(servers.kafka.pid), time.time()
        copies = [subprocess.Popen([*map(str, each)], stdout=subprocess.PIPE) for each in commands]
        tallies = [[*map(float, copy.communicate()[0].split())] for copy in copies]
        assert not any(copy.returncode for copy in copies), f"{_PEER_NAMES[peer]} failed."
        counts, started_s, ended_s, own_s = zip(*filter(None, tallies), strict=True)
        spent_s = {
            "its own": sum(own_s),
            "redis": cpu_s(redis.process.pid),
            "kafka": cpu_s(servers.kafka.pid) - kafka_before_s,
        }
    result = Result(round(sum(counts)), max(ended_s) - min(started_s), spent_s)
    return result, min(started_s) - launched_s


def _streams_count(folder: Path) -> list[str]:
    jars = class_path(_PEERS / "streams-pom.xml")
    subprocess.run(["javac", "-cp", jars, "-d", folder, _PEERS / "StreamsCount.java"], check=True)
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    return ["java", quiet, "-cp", f"{folder}:{jars}", "StreamsCount"]


def _quix_python() -> Path:
    programs = TOOLS / "quix" / "bin"
    if not (programs / "pip").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "quixstreams==3.28.*"], check=True)
    return programs / "python"


def compare_with_peers(
    servers: Bench, topic: Settings, encoding: str, ours: Result | None, options: argparse.Namespace
) -> None:
    for peer in filter(options.runs.__contains__, _PEER_NAMES):
        name, posts = _PEER_NAMES[peer], options.posts
        theirs, start_up_s = time_peer(servers, peer, topic, posts, encoding, options.peer_seconds)
        theirs.show(f"{name}, {encoding}")
        whole_s = start_up_s + posts / theirs.rate
        print(f"  with its {start_up_s:.1f} s of start-up, {posts / whole_s:,.0f} posts/s")
        if ours:
            ours.compare("hometown against it", theirs)
            print(f"  with the start-up of both: {whole_s / ours.seconds:.2f} times the rate")


def time_json(
    servers: Bench, model: Path, topic: Settings, posts: int, runs: Collection[str]
) -> Result | None:
    run = partial(time_service, servers, topic=topic, posts=posts)
    if "cold" in runs:
        run(model, label="hometown, json, on a cold broker")
    usual = run(model, label="hometown, json") if "json" in runs else None
    if "cluster" in runs:
        result = run(model, label="hometown, json, on a Redis Cluster of three", on_cluster=True)
        if usual:
            result.compare("against one Redis", usual)
    if "starter" in runs:
        result = run(servers.starter(SHORT_BUCKETS), label="hometown, json, the starter model")
        if usual:
            result.compare("against the fitted model", usual)
    return usual


def warm_up(servers: Bench, model: Path, users: int) -> None:
    """Kernels are compiled once after each change, which would otherwise fall in a timed run."""
    with (
        servers.topic(stream(_WARM_UP_POSTS, users)) as topic,
        servers.deployment(topic) as (settings, _),
        Service(model, settings, servers.folder) as service,
    ):
        settle(settings, service, timeout_s=600)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--posts", type=int, default=5_000_000)
    parser.add_argument("--users", type=int, help="a fifth of the posts, unless given")
    parser.add_argument("--runs", nargs="+", choices=_RUNS, default=_RUNS)
    parser.add_argument("--peer-seconds", type=float, default=60, help="for the peers in Python")
    options = parser.parse_args()
    posts, runs = options.posts, set(options.runs)
    users = options.users or posts // _POSTS_A_USER
    model, in_json = fitted_model(SHORT_BUCKETS, users), None
    with bench() as servers:
        warm_up(servers, model, users)
        if "avro" not in runs or runs.intersection(_OF_JSON):
            with servers.topic(stream(posts, users)) as topic:
                in_json = time_json(servers, model, topic, posts, runs)
                compare_with_peers(servers, topic, "json", in_json, options)
        if "avro" in runs:
            with servers.topic(stream(posts, users), "avro") as topic:
                in_avro = time_service(servers, model, topic, posts, "hometown, avro")
                if in_json:
                    in_avro.compare("against JSON", in_json)
                compare_with_peers(servers, topic, "avro", in_avro, options)


if __name__ == "__main__":
    main()
