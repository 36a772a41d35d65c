"""Published methods that classify users into regions, from their words or words and ties."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from hometown.arrays import Array

_PROPAGATION_ROUNDS = 10


@dataclass(frozen=True)
class Classes:
    """The known homes, clustered. A class stands at the median of its homes."""

    users: Array
    of_user: Array
    points: Array

    @classmethod
    def of(cls, homes: Array, count: int) -> Self:
        users = np.flatnonzero(~np.isnan(homes[:, 0]))
        of_user = KMeans(count, n_init=1, random_state=0).fit_predict(homes[users])
        medians = np.array([np.median(homes[users[of_user == i]], axis=0) for i in range(count)])
        return cls(users, of_user, medians / np.linalg.norm(medians, axis=1, keepdims=True))

    def best(self, scores: Array) -> Array:
        """Each user's point. A user with no scores goes to the largest class."""
        largest = np.bincount(self.of_user).argmax()
        points: Array = self.points[np.where(scores.any(axis=1), scores.argmax(axis=1), largest)]
        return points


def naive_bayes(counts: Any, classes: Classes, words: int, smoothing: float) -> Array:
    """On the words most over-used in some one region (Hecht, Hong, Suh and Chi, CHI 2011)."""
    known = counts[classes.users]
    uses = MultinomialNB().fit(known, classes.of_user).feature_count_
    lift = (uses / uses.sum(axis=1, keepdims=True)).max(axis=0) / (uses.sum(axis=0) + 1)
    local = np.argsort(-lift)[:words]
    model = MultinomialNB(alpha=smoothing).fit(known[:, local], classes.of_user)
    scores: Array = model.predict_proba(counts[:, local])
    return scores


def regression(features: Any, classes: Classes, strength: float) -> Array:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=strength).fit(features[classes.users], classes.of_user)
    scores: Array = model.predict_proba(features)
    return scores


def normalised(ties: Any) -> Any:
    scale = sparse.diags_array(np.maximum(ties.sum(axis=1), 1e-9) ** -0.5)
    return (scale @ ties @ scale).astype(np.float32)


def propagate(ties: Any, classes: Classes, guesses: Array | None, reach: float) -> Array:
    """Label propagation, where unlabelled users start from weighted guesses from their words.

    After Rahimi, Cohn and Baldwin, ACL 2015.
    """
    seeds = np.zeros((ties.shape[0], len(classes.points)), np.float32)
    if guesses is not None:
        seeds += guesses
    seeds[classes.users] = 0
    seeds[classes.users, classes.of_user] = 1
    step, scores = reach * normalised(ties), seeds
    for _ in range(_PROPAGATION_ROUNDS):
        scores = seeds + step @ scores
    return scores


def convolve(features: Any, ties: Any, hops: int) -> Array:
    """The features of a simplified graph convolution (Wu and others, ICML 2019)."""
    step = normalised(ties + sparse.eye_array(ties.shape[0]))
    dense: Array = features.toarray()
    for _ in range(hops):
        dense = step @ dense
    return dense


def spanned(products: Array, users: Array) -> Array:
    """From all users' inner products, features in the span of some users' own.

    Regression on those users then has the same solution, and is several times faster.
    """
    own = products[np.ix_(users, users)].astype(np.float64)
    factor = linalg.cholesky(own + 1e-5 * np.eye(len(users)), lower=True).astype(np.float32)
    features: Array = linalg.solve_triangular(factor, products[users], lower=True).T
    return features
