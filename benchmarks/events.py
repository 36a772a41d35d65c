"""The time and memory of event detection in one window.

python -m benchmarks.events DATA_FOLDER [--posts 3600000]
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.crowd import Crowd
from benchmarks.datasets import DataSet
from hometown.core.rows import Rows, tokenise
from hometown.fitting.fit import fit_model
from hometown.geo.gazetteer import world
from hometown.synthetic.world import START_MS

_REAL_POSTS = 20_000
_WINDOW_S = 600
_POSTS_A_USER = 3.6
_ARCHIVE_SHARE = 0.25


def measure(work: Callable[[], object]) -> float:
    """Prints the peak megabytes above the input too. Tracing is slow, so it has its own run."""
    tracemalloc.start()
    work()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    print(f"  {seconds:.3f} s, {megabytes:,.1f} MB")
    return seconds


def real_window(folder: Path) -> None:
    data = DataSet(folder / "disasters")
    assert data.rows
    model = fit_model(data.splits[0].train, data.rows, None)
    # The stretch that begins with the busiest window holds a real event.
    windows, sizes = np.unique(data.rows.time_ms // (_WINDOW_S * 1000), return_counts=True)
    start_ms = windows[sizes.argmax()] * _WINDOW_S * 1000
    later = np.flatnonzero(data.rows.time_ms >= start_ms)
    rows = data.rows.take(later[np.argsort(data.rows.time_ms[later])[:_REAL_POSTS]])
    rows = replace(rows, time_ms=np.full(len(rows), start_ms))

    print(f"{len(rows):,} real posts: {len(model.detect_events(rows).events)} events")
    measure(partial(model.detect_events, rows))


def generated_window(posts: int) -> None:
    people = Crowd(round(posts / _POSTS_A_USER), labelled_share=0.15)
    rate = posts / _WINDOW_S

    def rows_of(count: int, start_ms: int, events: list | None = None) -> Rows:
        frames = people.posts(count, start_ms=start_ms, posts_per_second=rate, events=events)
        return Rows.concat([tokenise(frame, world()) for frame in frames])

    # Events in the archive would teach the model that their terms are usual.
    model = fit_model(people.labels, rows_of(round(posts * _ARCHIVE_SHARE), START_MS, []), None)
    start_ms = START_MS + _WINDOW_S * 1000
    rows = rows_of(posts, start_ms)
    planted = people.events(posts, start_ms=start_ms, posts_per_second=rate)
    print(f"{len(rows):,} generated posts, with {len(planted)} planted events:", end=" ")
    print(f"{len(model.detect_events(rows).events)} events")
    seconds = measure(partial(model.detect_events, rows))
    print(f"  {seconds / len(rows) * 1e6:.2f} microseconds a post")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time event detection in one window.")
    parser.add_argument("data", type=Path, help="the folder that holds disasters/")
    parser.add_argument("--posts", type=int, default=3_600_000, help="in the generated window")
    arguments = parser.parse_args()
    real_window(arguments.data)
    generated_window(arguments.posts // 10)
    generated_window(arguments.posts)


if __name__ == "__main__":
    main()
