"""The commands that need no broker, timed as users run them: start-up is in every figure.

python -m benchmarks.batch DATA_FOLDER [--only PART ...] [--scale 0.1]
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import hometown
from benchmarks.filling import fill_redis
from benchmarks.load import CORES, Stopwatch, fitted_model, keep_to_cores, stream, world
from benchmarks.tweets import whole_tweets
from hometown.core.timing import Timing
from hometown.demo.servers import PrivateRedis
from hometown.inputs.messages import encode_posts
from hometown.inputs.posts import read_posts

_HOMETOWN = Path(sys.executable).with_name("hometown")
_LOOPS = Path(__file__).with_name("peers") / "file_loops.py"
_STARTS = 5
# A child's peak counts the size of its parent at the fork, so a small parent is put between.
_METER = (
    "import resource, subprocess, sys, time; started = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_s: float
    peak_mb: float

    def show(self, label: str, posts: int = 0) -> None:
        line = f"{label}: {self.seconds:.2f} s, {self.cpu_s:.2f} s of CPU, {self.peak_mb:,.0f} MB"
        if posts:
            each_us = self.cpu_s / posts * 1e6
            line += f"; {posts / self.seconds:,.0f} posts/s, {each_us:.1f} us of CPU a post"
        print(f"  {line}", flush=True)


def measure(*commands: Sequence[object], environment: Mapping[str, str] | None = None) -> Cost:
    """The commands run side by side. What they say is shown only if one fails."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    running = [
        subprocess.Popen([sys.executable, "-c", _METER, *map(str, each)], env=environment, **pipes)
        for each in commands
    ]
    figures, errors = zip(*(each.communicate() for each in running), strict=True)
    assert all(figures), "".join(errors)
    seconds, cpu_s, peak_mb = zip(*(map(float, each.split()) for each in figures), strict=True)
    return Cost(max(seconds), sum(cpu_s), sum(peak_mb))


def usually(command: Sequence[object]) -> Cost:
    return sorted(measure(command) for _ in range(_STARTS))[_STARTS // 2]


def infer(posts: str, model: Path | None) -> list[object]:
    chosen = ["--model", model] if model else []
    return [_HOMETOWN, "infer", "--posts", posts, *chosen, "--out", "answers.csv"]


def write_posts(path: str, batches: Iterable[pl.DataFrame]) -> None:
    with Path(path).open("wb") as file:
        for batch in batches:
            file.write(b"\n".join([*encode_posts(batch, "json"), b""]))


def compare_infer(path: str, posts: int, model: Path, peer: str) -> None:
    """`infer` uses both cores, so the peer is also run on each half of the file at once."""
    print(f"{posts:,} posts of {Path(path).stat().st_size / posts:,.0f} bytes")
    theirs = {}
    for copies in (1, CORES):
        halves = [[sys.executable, _LOOPS, peer, path, copy, copies] for copy in range(copies)]
        theirs[name := f"{peer} x {copies}"] = measure(*halves)
        theirs[name].show(name, posts)
    with Path(path).open("rb") as file:
        Path("first.jsonl").write_bytes(b"".join(file.readlines(4_000_000)))
    for label, chosen in (("a fitted model", model), ("the starter model", None)):
        measure(infer("first.jsonl", chosen))  # Compiles whatever has changed.
        (ours := measure(infer(path, chosen))).show(f"infer, {label}", posts)
        for name, cost in theirs.items():
            rate, cpu = cost.seconds / ours.seconds, ours.cpu_s / cost.cpu_s
            print(f"    against {name}: {rate:.2f} times the rate, {cpu:.2f} times the CPU a post")


def posts_of(data: Path, name: str) -> pl.DataFrame:
    return pl.concat(read_posts(data / name / "posts.jsonl.gz"))


def geotext_model(data: Path) -> Path:
    if not (path := Path("geotext")).exists():
        labels, posts = data / "geotext" / "labels.csv", data / "geotext" / "posts.jsonl.gz"
        hometown.save_model(hometown.fit(labels=labels, posts=posts), path)
    return path


def real(data: Path, scale: float) -> None:
    """`infer` on every data set's posts, repeated under new names."""
    count = round(1_500_000 * scale)
    once = pl.concat(posts_of(data, f.parent.name) for f in sorted(data.glob("*/posts.jsonl.gz")))
    once = once.sample(fraction=1, shuffle=True, seed=0)
    copies = (once.with_columns(pl.col("user_id") + f"-{n}") for n in range(count // len(once) + 1))
    write_posts("real.jsonl", pl.concat(copies)[:count].sort("time_ms").iter_slices(100_000))
    compare_infer("real.jsonl", count, geotext_model(data), "regex")


def tweets(_: Path, scale: float) -> None:
    """`infer` on whole payloads of Twitter."""
    count = round(1_000_000 * scale)
    with Path("tweets.jsonl").open("wb") as file:
        for batch in stream(count, count // 10):
            file.writelines(whole_tweets(batch))
    compare_infer("tweets.jsonl", count, fitted_model(Timing(), count // 10, 100), "carmen")
    Path("tweets.jsonl").unlink()


def dozen(data: Path, _: float) -> None:
    """Start-up. The first run after installing has bytecode, as pip leaves it, and nothing else."""
    write_posts("dozen.jsonl", [posts_of(data, "world").drop_nulls("profile_location")[:12]])
    for label, model in (("a fitted model", geotext_model(data)), ("the starter model", None)):
        command = infer("dozen.jsonl", model)
        with TemporaryDirectory(dir=".") as name:
            home, skipped = Path(name).resolve(), shutil.ignore_patterns("__pycache__")
            shutil.copytree(Path(hometown.__file__).parent, home / "hometown", ignore=skipped)
            compileall.compile_dir(home, quiet=1)
            fresh = {k: v for k, v in os.environ.items() if not k.startswith(("HOMETOWN", "NUMBA"))}
            fresh |= {"PYTHONPATH": str(home), "XDG_CACHE_HOME": str(home / "cache")}
            measure(command, environment=fresh).show(f"infer, {label}, the first time")
        usually(command).show(f"infer, {label}, usually")
    usually([_HOMETOWN, "--help"]).show("--help")
    with PrivateRedis(Path.cwd()) as redis:
        usually([_HOMETOWN, "locate", "user1", "--redis", redis.url]).show("locate")


def small_fit(data: Path, _: float) -> None:
    """`fit` on 1,500 real posts, whose profiles give the homes."""
    write_posts("small.jsonl", [posts_of(data, "world").drop_nulls("profile_location")[:1500]])
    for label in ("fit, compiling whatever has changed", "fit"):
        measure([_HOMETOWN, "fit", "--posts", "small.jsonl", "--out", "model"]).show(label)


def stored(_: Path, scale: float) -> None:
    """The commands that read every user in Redis. The small round compiles what has changed."""
    people, posts = round(100_000 * scale), round(300_000 * scale)
    model = fitted_model(Timing(), people, 100)
    day = pl.concat(world(people).posts(posts, posts_per_second=posts / 86_400))
    for users in (1000, round(1_000_000 * scale)):
        with PrivateRedis(Path.cwd()) as redis:
            watch = Stopwatch()
            fill_redis(redis.url, hometown.load_model(model), day, users)
            print(f"{users:,} users, written in {watch.seconds:.0f} s")
            for command in (
                ["export", "--out", "answers.csv"],
                ["map", "--out", "map.html"],
                ["map", "--out", "map.html", "--model", model],
                ["count", "--by", "county", "--out", "counts.csv", "--model", model],
            ):
                label = command[0] + " --model" * ("--model" in command)
                measure([_HOMETOWN, *command, "--redis", redis.url]).show(label)


def generated(_: Path, scale: float) -> None:
    """`fit` and `infer` at two sizes, to show how their cost grows."""
    for count in (round(1_000_000 * scale), round(10_000_000 * scale)):
        world(count // 10).labels.write_csv("labels.csv")
        write_posts("posts.jsonl", stream(count, count // 10))
        fit = ["fit", "--posts", "posts.jsonl", "--labels", "labels.csv", "--out", "model"]
        measure([_HOMETOWN, *fit]).show(f"fit, {count:,} posts", count)
        measure(infer("posts.jsonl", Path("model"))).show(f"infer, {count:,} posts", count)


PARTS = {part.__name__: part for part in (real, tweets, dozen, small_fit, stored, generated)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1.0, help="share of the posts and users")
    options = parser.parse_args()
    data = options.data.resolve()
    keep_to_cores()
    with TemporaryDirectory(prefix="hometown-bench-") as name:
        os.chdir(name)
        for part in options.only:
            print(f"\n{part}: {PARTS[part].__doc__}", flush=True)
            PARTS[part](data, options.scale)


if __name__ == "__main__":
    main()
