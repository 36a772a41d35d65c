"""Every baseline over a grid of settings, on the same splits as hometown."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks import baselines_graph as graph
from benchmarks import baselines_text as text
from benchmarks.datasets import DataSet
from hometown.arrays import Array, KeyIndex, Ragged
from hometown.evaluation.holdout import Split
from hometown.geo.distance import arc_km, coordinates, unit_vectors
from hometown.methods.lmm.landmarks import LandmarkSettings, locate_by_landmarks
from hometown.text.hashing import user_keys

_LEAST_USERS_A_WORD = 5
_SGC_GRID = ((3, 2), (2, 2), (3, 3), (5, 2))
"""Celebrity thresholds and hops, the best first. Each setting takes 20 s, so the grid is narrow."""
_SGC_REGIONS, _SGC_STRENGTH = 96, 300
"""The best of 32, 96 and 192 regions, and of C at 30, 300 and 1,500."""
_Trial = tuple[str, str, Array]
"""A method, its settings, and a point for every user."""


class Users:
    """A data set as matrices with one row a user."""

    def __init__(self, data: DataSet) -> None:
        self.data = data
        tables = [data.splits[0].train, data.splits[0].test]
        ids = [table["user_id"] for table in tables]
        if data.edges:
            self._edges = pl.concat(data.edges())
            ids += self._edges.get_columns()
        keys = [user_keys(each) for each in ids] + ([data.rows.user] if data.rows else [])
        self._keys = np.unique(np.concatenate(keys))
        self._index = KeyIndex(self._keys)
        self.count = len(self._keys)

    def find(self, ids: pl.Series) -> Array:
        return self._index.find(user_keys(ids))

    def homes(self, labels: pl.DataFrame) -> Array:
        homes = np.full((self.count, 3), np.nan)
        homes[self.find(labels["user_id"])] = unit_vectors(labels["latitude"], labels["longitude"])
        return homes

    def errors_km(self, points: Array, test: pl.DataFrame) -> Array:
        users = self.find(test["user_id"])
        return np.nan_to_num(arc_km(points[users], self.homes(test)[users]), nan=np.inf)

    @cached_property
    def word_counts(self) -> Any:
        assert self.data.rows
        counts = self._counts(self.data.rows.words)[0]
        return counts[:, np.flatnonzero((counts > 0).sum(axis=0) >= _LEAST_USERS_A_WORD)]

    @cached_property
    def tf_idf(self) -> Any:
        return TfidfTransformer(sublinear_tf=True).fit_transform(self.word_counts)

    def friendships(self) -> Any:
        ends = tuple(self.find(column) for column in self._edges.get_columns())
        return _ties(sparse.csr_array((np.ones(len(ends[0])), ends), (self.count,) * 2))

    def mention_ties(self, celebrity: int) -> Any:
        """Users who mention each other, or one account that few mention (Rahimi, ACL 2015)."""
        assert self.data.rows
        counts, accounts = self._counts(self.data.rows.mentions)
        user = self._index.find(accounts)
        known = np.flatnonzero(user >= 0)
        is_user = sparse.csr_array(
            (np.ones(len(known)), (known, user[known])), (len(accounts), self.count)
        )
        minor = counts[:, np.flatnonzero((counts > 0).sum(axis=0) <= celebrity)]
        return _ties(counts @ is_user + minor @ minor.T)

    def _counts(self, tokens: Ragged) -> tuple[Any, Array]:
        assert self.data.rows
        distinct, column = np.unique(tokens.values, return_inverse=True)
        user = np.repeat(self._index.find(self.data.rows.user), tokens.lengths)
        ones = np.ones(len(user), np.float32)
        shape = (self.count, len(distinct))
        return sparse.csr_array((ones, (user, column.astype(np.int32))), shape), distinct


def _ties(links: Any) -> Any:
    either = sparse.triu(links + links.T, 1) > 0
    return (either + either.T).astype(np.float32).tocsr()


def run_baselines(data: DataSet) -> dict[str, dict[str, Array]]:
    """For each method and each of its settings, the error of every test user."""
    users = Users(data)
    products = {}
    if data.rows:
        graphs = {f"celebrities over {most}": users.mention_ties(most) for most in (3, 5, 15)}
        for most, hops in _SGC_GRID:
            features = text.convolve(users.tf_idf, users.mention_ties(most), hops)
            products[f"celebrities over {most}, {hops} hops"] = features @ features.T
    else:
        graphs = {"friendships": users.friendships()}

    errors: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for split in data.splits:
        for method, settings, points in _trials(users, split, graphs, products):
            errors[method][settings].append(users.errors_km(points, split.test))
    return {
        method: {settings: np.concatenate(folds) for settings, folds in tried.items()}
        for method, tried in errors.items()
    }


def sgc_alone(data: DataSet, *, in_span: bool) -> Array:
    """SGC at its best settings on the first split, from tokenised posts to errors."""
    users, split = Users(data), data.splits[0]
    most, hops = _SGC_GRID[0]
    classes = text.Classes.of(users.homes(split.train), _SGC_REGIONS)
    features = text.convolve(users.tf_idf, users.mention_ties(most), hops)
    if in_span:
        features = text.spanned(features @ features.T, classes.users)
    scores = text.regression(features, classes, _SGC_STRENGTH)
    return users.errors_km(classes.best(scores), split.test)


def _trials(
    users: Users, split: Split, graphs: dict[str, Any], products: dict[str, Array]
) -> Iterator[_Trial]:
    homes = users.homes(split.train)
    for name, ties in graphs.items():
        yield from _among_friends(name, ties, homes)
    sizes = (32, _SGC_REGIONS) if users.data.rows else (512, 1024)
    partitions = {count: text.Classes.of(homes, count) for count in sizes}
    for count, classes in partitions.items():
        yield from _by_class(users, graphs, f"{count} regions", classes)
    for name, gram in products.items():
        classes = partitions[_SGC_REGIONS]
        scores = text.regression(text.spanned(gram, classes.users), classes, _SGC_STRENGTH)
        yield "SGC", name, classes.best(scores)


def _among_friends(name: str, ties: Any, homes: Array) -> Iterator[_Trial]:
    yield "medoid of friends", name, graph.medoid_of_friends(ties, homes)
    for dispersion in ("mean", "median"):
        settings = LandmarkSettings(dispersion=dispersion, min_density=0)
        degrees, _ = locate_by_landmarks(ties, np.column_stack(coordinates(homes)), settings)
        yield "LMM, no threshold", f"{name}, {dispersion} dispersion", unit_vectors(*degrees.T)
    for rounds in (2, 4, 6):
        yield "Jurgens", f"{name}, {rounds} rounds", graph.jurgens(ties, homes, rounds)
    for offset_km, strangers in product((0.3, 10.0, 50.0), (False, True)):
        points = graph.backstrom(ties, homes, offset_km, with_strangers=strangers)
        yield "Backstrom", f"{name}, offset {offset_km} km, strangers {strangers}", points


def _by_class(
    users: Users, graphs: dict[str, Any], regions: str, classes: text.Classes
) -> Iterator[_Trial]:
    yield "largest region", regions, classes.best(np.zeros((users.count, 1)))
    guesses: dict[str, Array | None] = {"no words": None}
    if users.data.rows:
        for words, smoothing in product((3000, 10_000, 20_000), (0.1, 1.0)):
            scores = text.naive_bayes(users.word_counts, classes, words, smoothing)
            yield "Hecht", f"{regions}, {words} words, alpha {smoothing}", classes.best(scores)
        scores = text.regression(users.tf_idf, classes, 10)
        guesses |= {f"words weigh {weight}": weight * scores for weight in (0.01, 0.1)}
    for (name, ties), (words, guess), reach in product(graphs.items(), guesses.items(), (0.5, 0.9)):
        points = classes.best(text.propagate(ties, classes, guess, reach))
        yield "label propagation", f"{name}, {regions}, {words}, reach {reach}", points
