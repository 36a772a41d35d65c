"""What every stage of fitting starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from hometown.arrays import Array, Ragged
from hometown.core.evidence import UNITS_PER_NAT, Damping
from hometown.core.rows import Rows
from hometown.core.timing import Timing
from hometown.geo.distance import NEAR_KM, arc_km
from hometown.geo.gazetteer import NO_TOWN, Gazetteer
from hometown.methods.archive import Posts
from hometown.methods.area import Area
from hometown.methods.lmm.network import Network
from hometown.methods.softmax import fit_weights
from hometown.places import claim
from hometown.places.claim import Kind
from hometown.places.lookup import profile_towns

_FOLDS = 5
_ENOUGH_HELD_OUT = 8000
_MIX_PRECISION = 3.0
_TOO_FEW_WRONG = 0.05
"""Of the plain profiles of `world`, one in six is far from its user's label."""
NOBODY = np.empty(0, np.int64)


@dataclass(frozen=True)
class TrainingSet:
    """The labelled users are numbered in random order, and are the network's first nodes."""

    timing: Timing
    gazetteer: Gazetteer
    area: Area
    network: Network
    rows: Rows | None
    points: Array
    """Each labelled user's own home, as a unit vector. Audited users are not among them."""
    town_rows: Array
    """The same, as a row of the gazetteer."""
    label_kinds: Array
    """The `Kind` of claim that each one's home was taken from, or -1 for a label file."""

    @cached_property
    def regions(self) -> Array:
        regions: Array = self.area.town_regions[self.town_rows].astype(np.int64)
        return regions

    @cached_property
    def folds(self) -> list[Array]:
        """The users who are hidden in turn. With many labels, a part of them is enough."""
        count = max(_FOLDS, len(self.town_rows) // _ENOUGH_HELD_OUT)
        folds = np.array_split(np.arange(len(self.town_rows)), count)
        return [fold for fold in folds if fold[0] < _ENOUGH_HELD_OUT]

    @cached_property
    def held_out(self) -> Array:
        return np.concatenate(self.folds)

    @property
    def shown_share(self) -> float:
        """The share of the labels that a fold's tables are made from."""
        return 1 - len(self.folds[0]) / len(self.town_rows)

    def posts(self, users: int | None = None) -> Posts:
        """Those of the network's first so many users; unless given, of the labelled ones."""
        keys = self.network.user_keys[: users or len(self.town_rows)]
        return Posts.of(self.rows, keys, self.timing)

    def claims(self) -> Ragged:
        """Those of the labelled users."""
        return self.posts().claims()

    def fair_claims(self, posts: Posts) -> Ragged:
        """The held-out users' claims, less those that gave their homes and so cannot be tested."""
        claims = posts.claims()
        kinds = claim.kinds(claims.values)
        is_source = (kinds == self.label_kinds[claims.owners]) | np.isin(kinds, self._label_givers)
        return claims.keep(~is_source)

    @cached_property
    def _label_givers(self) -> list[Kind]:
        """A label file may itself have been made from geotags or profiles. Then they never err."""
        claims, givers = self.claims(), []
        geotags = claims.keep(claim.kinds(claims.values) == Kind.GEOTAG)
        lone_geotags = np.append(claim.subjects(geotags.values), 0)[geotags.bounds[:-1]]
        said = {
            Kind.GEOTAG: lone_geotags * (geotags.lengths == 1),
            Kind.PROFILE: profile_towns(claims),
        }
        for kind, towns in said.items():
            users = np.flatnonzero((towns != NO_TOWN) & (self.label_kinds < 0))
            points = self.gazetteer.points[self.gazetteer.positions(towns[users])]
            wrong = np.count_nonzero(arc_km(points, self.points[users]) > NEAR_KM)
            if wrong <= _TOO_FEW_WRONG * len(users):
                givers.append(kind)
        return givers

    def known(self, values: Array, hidden: Array, unknown: float = -1) -> Array:
        """The labelled users' values on all nodes, but for the hidden users."""
        shape = (len(self.network.graph), *values.shape[1:])
        known = np.full(shape, unknown, values.dtype)
        known[: len(values)] = values
        known[hidden] = unknown
        return known

    def occurrences(self, counts: Any, hidden: Array) -> Any:
        """Equation 5.6: sparse words by regions, from sparse users by words."""
        users = np.delete(np.arange(len(self.town_rows)), hidden)
        cells = np.ones(len(users), np.int32), (self.regions[users], users)
        homes = sparse.csr_array(cells, (len(self.area), counts.shape[0]))
        return (homes @ (counts > 0)).T.tocsr()

    def fit_mix(
        self, damping: Damping, sums: Array, tokens: Array, default: Array, *beside: Array
    ) -> Array:
        """The mix of summed signals (signals, held-out users, regions) that places those best.

        Scores given `beside` them take their own credit, and are no part of the mix.
        """
        mix, start = default.astype(np.float32), np.r_[default, np.ones(len(beside))]
        truth = self.regions[self.held_out]
        # The damping depends on the mix, so they take turns.
        for _ in range(2):
            gain = damping(np.tensordot(mix, sums, 1) * UNITS_PER_NAT, tokens)
            signals = np.array([*(sums * gain[:, None]), *beside], np.float32)
            weights = fit_weights(signals, truth, self.area.log_prior, start, _MIX_PRECISION)
            mix = weights[: len(default)].astype(np.float32)
        return mix
