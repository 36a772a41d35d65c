"""The commands that need no server, timed as users run them: `fit`, `infer`, help and `locate`."""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load import USERS, Stopwatch, stream, world
from hometown.demo.servers import PrivateRedis
from hometown.inputs.messages import encode_posts

_HOMETOWN = Path(sys.executable).with_name("hometown")
# A child's peak counts the size of its parent at the fork, so a small parent is put between.
_PEAK_KB = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def time_command(label: str, posts: int, *arguments: object) -> None:
    watch = Stopwatch()
    peak_kb = int(
        subprocess.check_output([sys.executable, "-c", _PEAK_KB, _HOMETOWN, *map(str, arguments)])
    )
    print(f"{label}, {posts:,} posts: {watch.seconds:.1f} s and {peak_kb / 1024**2:.2f} GB")
    print(f"  {posts / watch.seconds:,.0f} posts/s", flush=True)


def time_start(*arguments: str) -> None:
    times_s = []
    for _ in range(9):
        watch = Stopwatch()
        subprocess.run([_HOMETOWN, *arguments], check=True, stdout=subprocess.DEVNULL)
        times_s.append(watch.seconds)
    print(f"hometown {arguments[0]}: {statistics.median(times_s):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, nargs="+", default=[1_000_000, 10_000_000])
    with TemporaryDirectory(prefix="hometown-bench-") as name:
        os.chdir(name)
        time_start("--help")
        with PrivateRedis(Path(name)) as redis:
            time_start("locate", "user1", "--redis", redis.url)
        for posts in parser.parse_args().posts:
            users = USERS * posts // 10_000_000
            world(users).labels.write_csv("labels.csv")
            with Path("posts.jsonl").open("wb") as file:
                for batch in stream(posts, users):
                    file.write(b"\n".join([*encode_posts(batch, "json"), b""]))
            time_command(
                "fit",
                posts,
                *["fit", "--posts", "posts.jsonl", "--labels", "labels.csv", "--out", "model"],
            )
            time_command(
                "infer",
                posts,
                *["infer", "--posts", "posts.jsonl", "--model", "model", "--out", "out.csv"],
            )


if __name__ == "__main__":
    main()
