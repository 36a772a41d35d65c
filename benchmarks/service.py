"""Posts a second from the topic to Redis, against two peers.

Each time runs from the launch of `hometown run` until the last answer is readable. A broker
that has just started spends a tenth of the machine on compiling itself, so the first run is shown
apart, and hometown and the peers are compared on the broker that it has warmed.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.load import (
    SHORT_BUCKETS,
    Bench,
    Stopwatch,
    bench,
    cpu_s,
    memory_mb,
    role_pids,
    stream,
)
from benchmarks.peers import per_message
from hometown.demo.service import Service
from hometown.service.supervisor import STAGES_BY_ROLE
from hometown.settings import Settings
from tests.support.deployment import settle

_ROOT = Path(__file__).parents[1]
_QUIX = _ROOT / ".tools" / "quix"
_AVRO_SCHEMA = str(_ROOT / "schemas" / "post.avsc")


def time_service(
    servers: Bench,
    model: Path,
    topic: Settings,
    posts: int,
    label: str,
    *,
    on_cluster: bool = False,
) -> float:
    with servers.deployment(topic, is_cluster=on_cluster) as (settings, nodes):
        kafka_before_s, watch = cpu_s(servers.kafka.pid), Stopwatch()
        with Service(model, settings, servers.folder) as service:
            settle(settings, service, timeout_s=3600)
            rate = posts / watch.seconds
            assert service.metric("hometown_posts_total", outcome="applied") == posts
            assert service.metric("hometown_late_posts_total") == 0
            roles = dict(zip(STAGES_BY_ROLE, role_pids(service), strict=True))
            spent_s = {role: cpu_s(pid) for role, pid in roles.items()}
            spent_s |= {
                "redis": sum(cpu_s(node.process.pid) for node in nodes),
                "kafka": cpu_s(servers.kafka.pid) - kafka_before_s,
            }
            print(f"{label}: {rate:,.0f} posts/s ({posts:,} in {posts / rate:.1f} s)")
            print(
                "  CPU us a post:", {name: round(s / posts * 1e6, 2) for name, s in spent_s.items()}
            )
            print("  peak MB:", {role: round(memory_mb(pid)) for role, pid in roles.items()})
            print(f"  records written: {service.metric('hometown_users_updated_total'):,.0f}")
    return rate


def time_peers(servers: Bench, topic: Settings, schema: str, seconds: float) -> dict[str, float]:
    if not (_QUIX / "bin" / "pip").exists():
        subprocess.run([sys.executable, "-m", "venv", _QUIX], check=True)
    subprocess.run([_QUIX / "bin" / "pip", "install", "--quiet", "quixstreams==3.28.*"], check=True)
    script = [_QUIX / "bin" / "python", Path(per_message.__file__).with_name("quix_count.py")]
    arguments = [topic.kafka, topic.topic, str(seconds), servers.folder / "quix", schema]
    rates = {"Quix Streams": float(subprocess.check_output([*script, *arguments]))}
    with servers.deployment(topic) as (settings, _):
        rates["per-message service"] = per_message.posts_per_second(settings, seconds, schema)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=5_000_000)
    parser.add_argument("--peer-seconds", type=float, default=60, help="0 leaves the peers out")
    parser.add_argument("--encodings", nargs="+", default=["json", "avro"])
    options = parser.parse_args()
    with bench() as servers:
        model = servers.model(SHORT_BUCKETS)
        for encoding in options.encodings:
            with servers.topic(stream(options.posts), encoding) as topic:
                run = partial(time_service, servers, model, topic, options.posts)
                if encoding == options.encodings[0]:
                    run(f"hometown, {encoding}, on a cold broker")
                    run(f"hometown, {encoding}, on a Redis Cluster of three", on_cluster=True)
                rate = run(f"hometown, {encoding}")
                schema = _AVRO_SCHEMA if encoding == "avro" else ""
                if options.peer_seconds:
                    for peer, theirs in time_peers(
                        servers, topic, schema, options.peer_seconds
                    ).items():
                        print(f"  {peer}: {theirs:,.0f} posts/s; ratio {rate / theirs:.1f}")


if __name__ == "__main__":
    main()
