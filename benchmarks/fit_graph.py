"""Time and peak memory of `fit` on a generated follow graph of the thesis's largest size.

    python -m benchmarks.fit_graph [--scale 0.1] [--preset thesis]

At scale 1 it has 3.1 million users, 285 million edges and hubs of a million followers. The edges
reach `fit` as batches of text ids, as from a file; the time spent making them is reported apart.
"""

import argparse
import resource
import time
from collections.abc import Iterator

import numpy as np
import polars as pl

from hometown.arrays import Array, bounds_of
from hometown.fitting.fit import fit_model
from hometown.geo.gazetteer import world
from hometown.model.parameters import DEFAULT, THESIS

USERS, EDGES_A_USER, LABELLED_SHARE = 3_100_000, 92, 0.15
LOCAL_SHARE = 0.25
EDGES_A_BATCH = 1_000_000


class FollowGraph:
    """Users live in US towns, and follow neighbours and people of fame. Fame is a power law."""

    def __init__(self, users: int) -> None:
        self._random = np.random.default_rng(0)
        towns = world().towns.filter(pl.col("country") == "US")
        sizes = self._random.multinomial(users, towns["population"] / towns["population"].sum())
        self._town = np.repeat(np.arange(len(towns)), sizes)
        self._first, self._sizes = bounds_of(sizes), sizes
        self._by_fame = self._random.permutation(users)
        self._ids = "user" + pl.int_range(users, eager=True).cast(pl.String)
        appetite = np.minimum(self._random.pareto(1.8, users) + 0.2, 200)
        self._follows = self._random.poisson(appetite / appetite.mean() * EDGES_A_USER)
        labelled = np.flatnonzero(self._random.random(users) < LABELLED_SHARE)
        homes = towns.select("latitude", "longitude")[self._town[labelled]]
        self.labels = homes.with_columns(user_id=self._ids[labelled])
        self.edge_count = int(self._follows.sum())
        self.generating_s = 0.0
        self.biggest_hub = 0

    def edges(self) -> Iterator[pl.DataFrame]:
        for users in np.array_split(
            np.arange(len(self._ids)), self.edge_count // EDGES_A_BATCH + 1
        ):
            started = time.perf_counter()
            follower = np.repeat(users, self._follows[users])
            followee = self._followees(follower)
            self.biggest_hub += len(np.unique(follower[followee == self._by_fame[0]]))
            batch = pl.DataFrame({"follower": self._ids[follower], "followee": self._ids[followee]})
            self.generating_s += time.perf_counter() - started
            yield batch

    def _followees(self, follower: Array) -> Array:
        town, draw = self._town[follower], self._random.random(len(follower))
        neighbour = self._first[town] + (draw * self._sizes[town]).astype(np.int64)
        famous = self._by_fame[(draw**3.2 * len(self._ids)).astype(np.int64)]
        return np.where(self._random.random(len(follower)) < LOCAL_SHARE, neighbour, famous)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the users and edges")
    parser.add_argument("--preset", choices=["default", "thesis"], default="default")
    options = parser.parse_args()
    parameters = THESIS if options.preset == "thesis" else DEFAULT

    warm_up = FollowGraph(500)
    fit_model(warm_up.labels, None, warm_up.edges(), parameters)  # Compiles the kernels.

    users = round(USERS * options.scale)
    graph = FollowGraph(users)
    started, cpu_started = time.perf_counter(), time.process_time()

    def report(step: str) -> None:
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"{time.perf_counter() - started:7.1f} s  peak {peak_gb:5.2f} GB  {step}", flush=True)

    model = fit_model(graph.labels, None, graph.edges(), parameters, on_step=report)
    fitting_s = time.perf_counter() - started - graph.generating_s
    report("Done")
    print(
        f"{users:,} users ({len(graph.labels):,} labelled), {graph.edge_count:,} edges, "
        f"largest hub {graph.biggest_hub:,} followers, {len(model.prior)} regions\n"
        f"fit {fitting_s:.1f} s, beside {graph.generating_s:.1f} s of generating; "
        f"{time.process_time() - cpu_started:.1f} s of CPU for both"
    )


if __name__ == "__main__":
    main()
