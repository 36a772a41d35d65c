"""The whole job on the public data sets, through the commands, Apache Kafka and `redis-cli`."""

import argparse
import json
import subprocess
from pathlib import Path

import polars as pl

from benchmarks.load import Bench, bench
from benchmarks.service import time_service
from hometown.demo.service import Service
from hometown.inputs.posts import read_posts
from hometown.outputs import read_answers
from tests.support.deployment import run_command, settle

_SETS = ("geotext", "brightkite", "disasters")


def command(*arguments: object) -> str:
    done = run_command(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def serve_and_compare(servers: Bench, data: Path, *fit_options: object) -> list[dict]:
    """Fit, serve, and compare what `redis-cli` reads with `infer`. Returns the events."""
    model, out = servers.folder / data.name, servers.folder / "answers.csv"
    posts = [a for f in data.glob("posts.*") for a in ("--posts", f)]
    edges = [a for f in data.glob("edges.*") for a in ("--edges", f)]
    command("fit", "--labels", data / "labels.csv", *posts, *edges, *fit_options, "--out", model)
    command("infer", "--model", model, *posts, "--out", out)
    expected = read_answers(out)

    with servers.topic(iter([])) as topic, servers.deployment(topic) as (settings, [redis]):
        with Service(model, settings, servers.folder) as service:
            settle(settings, service)
            if posts:
                print(
                    command(
                        "publish", posts[1], "--kafka", settings.kafka, "--topic", settings.topic
                    ),
                    end="",
                )
                settle(settings, service)
            outcomes = {
                o: service.metric("hometown_posts_total", outcome=o)
                for o in ("applied", "skipped", "dead")
            }
            late = service.metric("hometown_late_posts_total")
        cli = ["redis-cli", "-p", str(redis.port), "--raw"]
        keys = subprocess.check_output([*cli, "--scan", "--pattern", "hometown:user:*"], text=True)
        reads = "".join(f"HGET {key} location\n" for key in keys.split())
        lines = subprocess.check_output(cli, input=reads, text=True).splitlines()
        events = command("events", "--json", "--count", 100_000, "--redis", settings.redis)

    served = pl.DataFrame([json.loads(line) for line in lines if line], expected.schema)
    assert served.sort("user_id").equals(expected), f"{data.name}: Redis differs from infer"
    print(
        f"{data.name}: {len(served):,} answers, equal to infer's; posts {outcomes}, {late:.0f} late"
    )
    return [json.loads(line) for line in events.splitlines()]


def find_the_earthquake(servers: Bench, data: Path) -> None:
    (keywords := servers.folder / "keywords.txt").write_text("earthquake\nquake\n")
    for options in ((), ("--preset", "thesis", "--keywords", keywords)):
        events = serve_and_compare(servers, data, *options)
        that_day = [event for event in events if event["started_at"].startswith("2014-08-24")]
        print(f"  {options[:2]}: {len(events)} events; the first of 2014-08-24: {that_day[0]}")


def time_real_text(servers: Bench, data: Path, repeats: int) -> None:
    """The corpus again and again under new names, since once through takes only a second or two."""
    posts = pl.concat(read_posts(data / "posts.jsonl.gz"))
    copies = [posts.with_columns(pl.col("user_id") + f"-{copy}") for copy in range(repeats)]
    repeated = pl.concat(copies).sort("time_ms")
    with servers.topic(repeated.iter_slices(200_000)) as topic:
        time_service(
            servers, servers.folder / data.name, topic, len(repeated), f"{data.name} x {repeats}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=_SETS, default=_SETS)
    parser.add_argument("--repeats", type=int, default=20, help="of geotext, when it is timed")
    options = parser.parse_args()
    with bench() as servers:
        for name in options.only:
            if name == "disasters":
                find_the_earthquake(servers, options.data / name)
            else:
                serve_and_compare(servers, options.data / name)
        if "geotext" in options.only:
            time_real_text(servers, options.data / "geotext", options.repeats)


if __name__ == "__main__":
    main()
