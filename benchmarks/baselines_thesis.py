"""Four methods that the thesis compares itself with: UDI, Cheng, Kinsella and NaiveC.

The thesis finds venues with OpenStreetMap. Here they are the places that hometown itself finds in
the posts, in the countries that have a labelled user.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmarks.baselines import Users
from benchmarks.baselines_text import Classes
from benchmarks.datasets import DataSet
from hometown.arrays import Array, Ragged
from hometown.geo.distance import EARTH_RADIUS_KM, arc_km, coordinates, unit_vectors
from hometown.geo.gazetteer import world
from hometown.places.lookup import named_states, named_towns

_UDI_ROUNDS, _UDI_STEPS = (1, 3, 10, 20), 10
_FOCUSES = np.geomspace(0.002, 0.9, 10)
_DISPERSIONS = np.array([0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3])
_CENTRE_KM = 30.0
"""A word is at its commonest anywhere this near to its centre."""
_OWN_CELL_SHARE = 0.9
_Trial = tuple[str, str, Array]
"""A method, its settings, and a point for each test user."""


class _Writers(Users):
    @cached_property
    def all_words(self) -> Any:
        return self._counts(self.data.rows.words)[0]

    @cached_property
    def venues(self) -> dict[str, tuple[Any, Array]]:
        """How often each user names each place, and where the places are."""
        towns, states = named_towns(self.data.rows.claims), named_states(self.data.rows.claims)
        of_towns, of_states = self._places(towns), self._places(states)
        both = sparse.hstack([of_towns[0], of_states[0]], "csr")
        return {
            "towns": of_towns,
            "towns and states": (both, np.vstack([of_towns[1], of_states[1]])),
        }

    def _places(self, named: Ragged) -> tuple[Any, Array]:
        counts, ids = self._counts(named)
        labels, countries = self.data.splits[0].train, world().towns["country"]
        homes = world().nearest(unit_vectors(labels["latitude"], labels["longitude"]))
        rows = world().positions(ids)
        kept = np.flatnonzero(countries[rows].is_in(countries[world().positions(homes)].implode()))
        return counts[:, kept], world().points[rows[kept]]


def naive_c(counts: Any, venues: Array) -> Array:
    """The medoid of the venues that a user names."""
    points = np.full((counts.shape[0], 3), np.nan)
    for user in np.flatnonzero(np.diff(counts.indptr)):
        own = slice(*counts.indptr[user : user + 2])
        named = venues[counts.indices[own]]
        points[user] = named[(arc_km(named[:, None], named) @ counts.data[own]).argmin()]
    return points


def kinsella(counts: Any, classes: Classes, asked: Array, smoothing: float) -> Array:
    """The log likelihood of all a user's words, under each place's Dirichlet-smoothed model.

    After Kinsella, Murdock and O'Hare, SMUC 2011. Terms that are the same everywhere are left out.
    """
    uses = _membership(classes) @ counts[classes.users]
    overall = uses.sum(axis=0) / uses.sum()
    lift = uses.copy()
    lift.data = np.log1p(lift.data / (smoothing * overall[lift.indices]))
    known_words = counts[asked] @ (overall > 0)
    unseen = np.log(smoothing / (uses.sum(axis=1) + smoothing))
    return (counts[asked] @ lift.T).toarray() + np.outer(known_words, unseen)


def dispersions(counts: Any, regions: Classes) -> Array:
    """For each word, the likeliest power by which its use falls with distance from a centre.

    After Backstrom, Kleinberg, Kumar and Novak, WWW 2008, as Cheng's method uses it.
    """
    users = (_membership(regions) @ (counts[regions.users] > 0).astype(np.float32)).toarray().T
    residents = np.bincount(regions.of_user)
    apart = np.maximum(arc_km(regions.points[:, None], regions.points) / _CENTRE_KM, 1)
    likelihoods = []
    for dispersion in _DISPERSIONS:
        chance = np.hstack([focus * apart**-dispersion for focus in _FOCUSES])
        odds = (np.log(chance) - np.log1p(-chance)).astype(np.float32)
        likelihoods.append((users @ odds + residents @ np.log1p(-chance)).max(axis=1))
    return _DISPERSIONS[np.argmax(likelihoods, axis=0)]


def cheng(local: Any, cities: Classes, asked: Array, lattice_share: float) -> Array:
    """The sum over a user's local words of each word's distribution over cities.

    After Cheng, Caverlee and Lee, CIKM 2010, with their smoothing on a lattice of whole degrees.
    """
    uses = _membership(cities) @ local[cities.users]
    chances = uses @ sparse.diags_array(1 / np.maximum(uses.sum(axis=0), 1))
    scores = (local[asked] @ chances.T).toarray()
    cells = np.floor(np.column_stack(coordinates(cities.points)))
    steps = cdist(cells, cells, "chebyshev")
    lattice = sparse.csr_array(np.where(steps, 1 - _OWN_CELL_SHARE, _OWN_CELL_SHARE) * (steps <= 1))
    return lattice_share * (scores @ lattice) + (1 - lattice_share) * scores


def udi(ties: Any, named: Any, venues: Array, homes: Array, least_km: float) -> Iterator[Array]:
    """The global prediction of Li, Wang, Deng, Wang and Chang, KDD 2012, after each round.

    Each user and venue draws people from a Gaussian around itself. A round estimates the widths,
    and then moves each unlabelled user to the likeliest point. Ties here run both ways.
    """
    is_free, points = np.isnan(homes[:, 0]), np.nan_to_num(homes)
    while True:
        of_user = sparse.diags_array(_precisions(ties, points, points, least_km))
        pulls = of_user @ ties + ties @ of_user
        to_venues = named @ (_precisions(named, points, venues, least_km)[:, None] * venues)
        for _ in range(_UDI_STEPS):
            moved = (pulls @ points + to_venues)[is_free]
            points[is_free] = moved / np.linalg.norm(moved, axis=1, keepdims=True).clip(1e-30)
        yield np.where(points.any(axis=1, keepdims=True), points, np.nan)


def _precisions(links: Any, tails: Array, heads: Array, least_km: float) -> Array:
    """One over each head's variance. Where no link's ends are both placed, the mean stands in."""
    links = links.tocoo()
    ends = tails[links.row], heads[links.col]
    weights = links.data * ends[0].any(axis=1) * ends[1].any(axis=1)
    squares = weights * ((ends[0] - ends[1]) ** 2).sum(axis=1) * EARTH_RADIUS_KM**2 / 2
    total, count = (np.bincount(links.col, each, len(heads)) for each in (squares, weights))
    usual = total.sum() / max(count.sum(), 1)
    return 1 / np.maximum(np.where(count > 0, total / np.maximum(count, 1), usual), least_km**2)


def _membership(classes: Classes) -> Any:
    members = np.arange(len(classes.users))
    return sparse.csr_array((np.ones(len(members), np.float32), (classes.of_user, members)))


def _cities(homes: Array) -> Classes:
    users = np.flatnonzero(~np.isnan(homes[:, 0]))
    ids, of_user = np.unique(world().nearest(homes[users]), return_inverse=True)
    return Classes(users, of_user, world().points[world().positions(ids)])


def run_comparators(data: DataSet) -> dict[str, dict[str, Array]]:
    """For each method and each of its settings, the error of every test user."""
    users = _Writers(data)
    venues = {"no venues": (sparse.csr_array((users.count, 0)), np.empty((0, 3)))}
    if data.rows:
        graphs = {f"celebrities over {most}": users.mention_ties(most) for most in (2, 3, 5)}
        venues |= users.venues
    else:
        graphs = {"friendships": users.friendships()}

    errors: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for split in data.splits:
        homes, asked = users.homes(split.train), users.find(split.test["user_id"])
        truth = users.homes(split.test)[asked]
        trials = [*_by_influence(graphs, venues, homes, asked)]
        trials += _by_words(users, homes, asked) if data.rows else []
        for method, settings, points in trials:
            errors[method][settings].append(np.nan_to_num(arc_km(points, truth), nan=np.inf))
    return {
        method: {settings: np.concatenate(folds) for settings, folds in tried.items()}
        for method, tried in errors.items()
    }


def _by_influence(
    graphs: dict[str, Any], venues: dict[str, tuple[Any, Array]], homes: Array, asked: Array
) -> Iterator[_Trial]:
    for graph, kind, least_km in product(graphs, venues, (1.0, 30.0, 100.0)):
        estimates = udi(graphs[graph], *venues[kind], homes, least_km)
        for rounds, points in zip(range(1, max(_UDI_ROUNDS) + 1), estimates, strict=False):
            if rounds in _UDI_ROUNDS:
                settings = f"{graph}, {kind}, widths from {least_km:.0f} km, {rounds} rounds"
                yield "UDI", settings, points[asked]


def _by_words(users: _Writers, homes: Array, asked: Array) -> Iterator[_Trial]:
    for kind, (counts, venues) in users.venues.items():
        yield "NaiveC", kind, naive_c(counts[asked], venues)

    cities = _cities(homes)
    places = {f"{count} regions": Classes.of(homes, count) for count in (32, 96)}
    for (name, classes), smoothing in product((places | {"cities": cities}).items(), range(7)):
        scores = kinsella(users.all_words, classes, asked, 10.0**smoothing)
        settings = f"{name}, smoothing 1e{smoothing}"
        yield "Kinsella", settings, classes.best(scores)
        prior = np.log(np.bincount(classes.of_user))
        yield "Kinsella", f"{settings}, with a prior", classes.best(scores + prior)

    # The paper tells local words by a classifier trained on labelled ones; here a threshold does.
    counts = users.word_counts
    dispersion = dispersions(counts, places["96 regions"])
    writers = (counts[cities.users] > 0).sum(axis=0)
    for least, fewest, share in product(_DISPERSIONS[2:], (3, 10), (0.0, 0.9)):
        local = counts[:, np.flatnonzero((dispersion >= least) & (writers >= fewest))]
        settings = f"dispersion from {least}, words of {fewest} users, lattice {share}"
        yield "Cheng", settings, cities.best(cheng(local, cities, asked, share))
