"""The default answers against published methods, on public data. See docs/accuracy.md.

python -m benchmarks.accuracy DATA_FOLDER [--only PART ...]
"""

import argparse
import time
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

import hometown
from benchmarks.accuracy_runs import Run, ablate, run_all, shuffled_errors
from benchmarks.baselines import run_baselines, sgc_alone
from benchmarks.baselines_profile import carmen_errors
from benchmarks.baselines_thesis import run_comparators
from benchmarks.datasets import DataSet
from hometown.arrays import Array
from hometown.batch.pipeline import infer
from hometown.core.answer import CONFIDENCE_FIELDS
from hometown.core.rows import Rows, tokenise
from hometown.evaluation.holdout import Split, fit_split, score
from hometown.evaluation.metrics import calibration_error, summarise
from hometown.fitting.calibration import outcomes
from hometown.geo.distance import NEAR_KM, SAME_TOWN_KM, unit_vectors
from hometown.geo.gazetteer import NO_TOWN, world
from hometown.model.model import Model
from hometown.model.parameters import DEFAULT, THESIS
from hometown.model.starter import starter_model

_NAPA_MS = (1_408_838_400_000, 1_409_443_200_000)
"""The week from 24 August 2014."""


def show(name: str, error_km: Array, note: str = "") -> None:
    near, close = np.mean(error_km <= NEAR_KM), np.mean(error_km <= SAME_TOWN_KM)
    print(f"  {name:<30}{near:8.1%}{close:8.1%}{np.median(error_km):10,.0f}  {note}", flush=True)


def heading(title: str) -> None:
    print(f"\n{title:<32}{'161 km':>8}{'25 km':>8}{'median km':>10}")


def errors_of(runs: list[Run]) -> Array:
    return np.concatenate([run.answers["error_km"].to_numpy() for run in runs])


def show_answers(name: str, answers: pl.DataFrame, test: pl.DataFrame) -> None:
    """From `score`, with the calibration error of each confidence: near, town, state, country."""
    result, gazetteer = summarise(answers, name, []), world()
    points = unit_vectors(test["latitude"], test["longitude"])
    homes, towns = gazetteer.nearest(points), answers["geonames_id"].fill_null(NO_TOWN).to_numpy()
    is_right = outcomes(towns, points, gazetteer.positions(homes))[towns != NO_TOWN]
    confidences = answers.select(CONFIDENCE_FIELDS).drop_nulls().to_numpy()
    gaps = (
        f"{calibration_error(*each):.3f}" for each in zip(confidences.T, is_right.T, strict=True)
    )
    show(
        name,
        answers["error_km"].to_numpy(),
        f"very town {np.mean(towns == homes):.1%}, answered {result.coverage:.1%}, calibration "
        f"errors {' '.join(gaps)}, most confident quarter {result.confident_quarter_accuracy:.1%}, "
        f"radius holds {result.radius_coverage:.1%}",
    )


def show_runs(name: str, runs: list[Run]) -> None:
    """The answers, and the change without each signal that makes one."""
    show_answers(name, pl.concat(r.answers for r in runs), pl.concat(r.test for r in runs))
    error_km = errors_of(runs)
    for signal, without in ablate(runs).items():
        if not np.array_equal(without, error_km) and np.isfinite(without).any():
            lost = np.sum((error_km <= NEAR_KM) & (without > NEAR_KM))
            won = np.sum((error_km > NEAR_KM) & (without <= NEAR_KM))
            show(f"  without {signal}", without, f"{lost} users lost, {won} won")


def show_thesis(data: DataSet) -> None:
    show("thesis preset", errors_of(run_all(data, THESIS)))


def show_baselines(
    data: DataSet, runs: Iterable[Callable] = (run_baselines, run_comparators)
) -> None:
    """Settings are chosen on the test users themselves, which favours the baselines."""
    for method, tried in chain.from_iterable(run(data).items() for run in runs):
        best = max(tried, key=lambda settings: np.mean(tried[settings] <= NEAR_KM))
        closest = max(np.mean(error_km <= SAME_TOWN_KM) for error_km in tried.values())
        show(method, tried[best], f"{best}; best of {len(tried)} within 25 km {closest:.1%}")


def show_model(name: str, model: Model, data: DataSet, rows: Rows | None = None) -> None:
    show_answers(name, score(model, rows or data.rows, data.truth), data.truth)


def show_starter_and_carmen(data: DataSet) -> None:
    show_model("starter model", starter_model(), data)
    show("Carmen", carmen_errors(data.posts, data.truth))


def worldwide(folder: Path) -> None:
    data = DataSet(folder / "world")
    heading("world, posts unseen by fit")
    (run,) = runs = run_all(data, unseen=True)
    show_runs("hometown", runs)
    blanked = tokenise(data.posts.with_columns(profile_location=pl.lit(None, pl.String)), world())
    show_model("profile location blanked", run.model, data, blanked)
    show_starter_and_carmen(data)
    show_model("starter, location blanked", starter_model(), data, blanked)
    for count in (20, 200, 2000):
        few = Split(data.splits[0].train.sample(count, seed=0), data.truth)
        show_model(f"{count:,} labels", fit_split(few, data.rows, None, DEFAULT, unseen=True), data)


def streams(folder: Path) -> None:
    heading("streams")
    show_starter_and_carmen(DataSet(folder / "streams"))


def floods(folder: Path) -> None:
    data = DataSet(folder / "floods")
    heading("floods")
    show_model(
        "fitted with no label file", hometown.fit(posts=data.folder / "posts.jsonl.gz"), data
    )
    show_starter_and_carmen(data)


def geotext(folder: Path) -> None:
    data = DataSet(folder / "geotext")
    heading("geotext, 10 folds")
    show_runs("hometown", run_all(data))
    show_runs("hometown, posts unseen by fit", run_all(data, unseen=True))
    show_thesis(data)


def geotext_baselines(folder: Path) -> None:
    data = DataSet(folder / "geotext")
    heading("geotext, baselines")
    show_baselines(data)


def brightkite(folder: Path) -> None:
    for labels in ("labels.csv", "labels_sparse.csv"):
        data = DataSet(folder / "brightkite", labels)
        heading(f"brightkite, {labels}")
        show_runs("hometown", run_all(data))
        show_thesis(data)


def brightkite_baselines(folder: Path) -> None:
    for labels in ("labels.csv", "labels_sparse.csv"):
        heading(f"brightkite, {labels}, baselines")
        show_baselines(DataSet(folder / "brightkite", labels))


def disasters(folder: Path) -> None:
    data = DataSet(folder / "disasters")
    heading("disasters")
    (run,) = runs = run_all(data)
    show_runs("hometown", runs)
    show_baselines(data, [run_comparators])
    # The background posts of those windows are by users whose ids begin with "u".
    napa = data.posts.filter(
        pl.col("time_ms").is_between(*_NAPA_MS), pl.col("user_id").str.starts_with("d")
    )
    thesis = fit_split(data.splits[0], data.rows, None, THESIS, unseen=False)
    for name, model in (("hometown", run.model), ("thesis preset", thesis)):
        answers = score(model, data.rows, run.test, methods=frozenset({"elim"}))
        others = answers.join(napa, "user_id", "anti")
        for who, table in (("all users", answers), ("without Napa's authors", others)):
            right, placed = (table["error_km"] <= NEAR_KM).sum(), table["confidence"].count()
            share = right / max(placed, 1)
            print(f"  {name}, events only, {who}: {right:,} right of {placed:,} ({share:.1%})")

    for each in (data, DataSet(folder / "geotext")):
        assert each.rows
        model = fit_split(each.splits[0], each.rows, None, DEFAULT, unseen=False)
        windows = len(np.unique(DEFAULT.timing.window_of(each.rows.time_ms)))
        events = len(infer(model, [each.rows]).events)
        print(f"  {each.folder.name}: {events} events in {windows} windows")


def japan(folder: Path) -> None:
    data = DataSet(folder / "japan")
    heading("japan")
    (run,) = runs = run_all(data)
    show_runs("hometown", runs)
    show_thesis(data)
    show_baselines(data, [run_comparators])
    print("  log loss {:.3f}, the prior's {:.3f}".format(*run.log_losses()))


def shuffled(folder: Path) -> None:
    heading("shuffled labels")
    for name in ("geotext", "brightkite"):
        show(name, shuffled_errors(DataSet(folder / name)))


def speed(folder: Path) -> None:
    """Seconds from tokenised posts to answers, on one fold, once the code is compiled."""
    data = DataSet(folder / "geotext")
    print("\ngeotext, one fold trained and applied")
    works: dict[str, Callable[[], object]] = {
        "hometown": lambda: Run(data, data.splits[0], DEFAULT, unseen=False),
        "SGC": lambda: sgc_alone(data, in_span=False),
        "SGC on inner products": lambda: sgc_alone(data, in_span=True),
    }
    works["hometown"]()
    for name, work in works.items():
        start = time.perf_counter()
        work()
        print(f"  {name:<30}{time.perf_counter() - start:8.1f} s")


PARTS = {
    part.__name__: part
    for part in (
        *(worldwide, streams, floods, geotext, geotext_baselines),
        *(brightkite, brightkite_baselines, disasters, japan, shuffled, speed),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Score hometown and its baselines.")
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for name in arguments.only:
        PARTS[name](arguments.data)


if __name__ == "__main__":
    main()
