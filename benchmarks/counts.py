"""How many people `count` puts in the wrong area, and how often its intervals hold the truth.

python -m benchmarks.counts DATA
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

import hometown
from hometown.api.counting import estimate_from_posts
from hometown.api.sources import Reader
from hometown.counting.areas import LEVELS, areas
from hometown.counting.table import tabulate
from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import world

EAST_OF, KEPT_SHARE, FEWEST_JUDGED = -80, 0.15, 20


def homes(path):
    table = pl.read_csv(path, schema_overrides={"user_id": pl.String})
    return table.sample(fraction=1, shuffle=True, seed=1)


def cases(data, *, halves):
    """A name, the level, the model, the posts and the test users."""

    def split(name):
        labels = homes(data / name / "labels.csv")
        if halves or name == "geotext":
            return labels[: len(labels) // 2], labels[len(labels) // 2 :]
        return labels, homes(data / name / "truth.csv")

    posts, (one, other) = data / "geotext/posts.jsonl.gz", split("geotext")
    for labels, test in ((one, other), (other, one)):
        yield "geotext", "state", hometown.fit(labels=labels, posts=posts), posts, test
    posts, (labels, test) = data / "disasters/posts.jsonl.gz", split("disasters")
    yield "disasters", "town", hometown.fit(labels=labels, posts=posts), posts, test
    posts, (labels, test) = data / "world/posts.jsonl.gz", split("world")
    seen = pl.concat(Reader().posts(posts)).join(labels, "user_id", "semi")
    yield "world, fitted", "country", hometown.fit(labels=labels, posts=seen), posts, test
    yield "world, starter", "country", None, posts, test


def towns_of(table):
    points = unit_vectors(table["latitude"].to_numpy(), table["longitude"].to_numpy())
    return np.bincount(world().positions(world().nearest(points)), minlength=len(world().ids))


def misplaced(estimated, true, level):
    """Half the summed absolute error of the areas' shares, before small areas are pooled."""
    shares = (np.bincount(areas(level).of_town, each) / each.sum() for each in (estimated, true))
    return np.abs(np.subtract(*shares)).sum() / 2


def holds(estimate, true, level):
    """For each area with enough users, whether it has a row whose interval holds them."""
    truth = areas(level).table.with_columns(true=np.bincount(areas(level).of_town, true))
    judged = truth.filter(pl.col("true") >= FEWEST_JUDGED).drop_nulls("code")
    # Bots are not counted, but have homes like the rest.
    expected = (pl.col("true") * estimate.counted / true.sum()).round()
    rows = judged.join(tabulate(estimate, level), "code", "left")
    return list(rows.select(expected.is_between("users_low", "users_high").fill_null(False))[:, 0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--halves", action="store_true", help="Use labels alone, as for tuning.")
    arguments = parser.parse_args()
    errors, held = defaultdict(list), defaultdict(list)
    for name, level, model, posts, test in cases(arguments.data, halves=arguments.halves):
        is_kept = pl.Series(np.random.default_rng(0).random(len(test)) < KEPT_SHARE)
        thinned = test.filter((test["longitude"] < EAST_OF) | is_kept)
        for kind, group in (("whole", test), ("thinned", thinned)):
            estimate, found = estimate_from_posts(Reader(), model, posts, group["user_id"])
            true, own = towns_of(group), found.answers.drop_nulls("place")
            ways = estimate.by_town("users", 0), towns_of(own), estimate.prior
            errors[f"{name}, by {level}, {kind}"].append([misplaced(w, true, level) for w in ways])
            for each in LEVELS:
                for key in (f"by {each}", kind, name, "all"):
                    held[key] += holds(estimate, true, each)

    print("| people in the wrong area | count | grouping answers | the prior alone |")
    for name, runs in errors.items():
        print(f"| {name} |", " | ".join(f"{each:.1%}" for each in np.mean(runs, 0)), "|")
    print(f"\n| 90% intervals | areas of {FEWEST_JUDGED} or more | hold the truth |")
    for name, each in sorted(held.items()):
        print(f"| {name} | {len(each)} | {np.mean(each):.0%} |")


if __name__ == "__main__":
    main()
