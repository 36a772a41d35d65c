"""Moving the claims' ranker from the starter's weights as far as held-out users bear out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hometown.arrays import Array, KeyIndex, tally
from hometown.methods.claims.meanings import Witness
from hometown.methods.claims.posterior import Reach, gradients, make_room
from hometown.methods.claims.ranker import REACH_ROWS, ClaimRanker, Weights, reach_rows
from hometown.methods.decision import Decider, Grounds, Standing

# Set on the labelled users of `world` and `geotext`.
_PRECISION, _POWER_PRECISION, _NAME_PRECISION = 6.0, 100.0, 2.0
"""Of the Gaussian priors that hold weights to the starter's, and the scores of names to 0."""
_FEWEST_USERS_OF_A_NAME = 4
_MOST_STEPS, _MOST_HALVINGS, _ENOUGH_NATS_A_USER = 8, 3, 2e-3
_LEAST_POWER = 0.1


class HeldOut(NamedTuple):
    """Held-out users, with a decider whose prior does not know their homes."""

    decider: Decider
    grounds: Grounds
    homes: Array
    """Rows of the gazetteer."""


def fit_ranker(held_out: Sequence[HeldOut], start: ClaimRanker) -> ClaimRanker:
    """Makes the true towns likeliest, by Newton's method with the users' slopes for curvature."""
    keys, users = tally(np.concatenate([_names_by_user(each.grounds) for each in held_out]))
    keys = keys[users >= _FEWEST_USERS_OF_A_NAME]
    index, prior_mean = KeyIndex(keys), np.r_[_flatten(start.weights), np.zeros(len(keys))]
    count, powers = len(prior_mean) - len(keys), len(start.weights.belief_powers)
    precision = np.repeat(
        [_PRECISION, _POWER_PRECISION, _NAME_PRECISION], [count - powers, powers, len(keys)]
    )

    def ranker_at(values: Array) -> ClaimRanker:
        weights = _unflatten(values[:count], start.weights)
        return replace(start, weights=weights, name_keys=keys, name_scores=values[count:])

    def try_step(values: Array) -> tuple[float, Array]:
        """The loss, and the step to take from there."""
        ranker = ranker_at(values)
        parts = zip(*(_slopes(each, ranker, index) for each in held_out), strict=True)
        log_chances, by_weights, names, by_names = map(np.concatenate, parts)
        pull, known = precision * (values - prior_mean), names >= 0
        slope, curvature = (
            np.bincount(names[known], each[known], len(keys)) for each in (by_names, by_names**2)
        )
        step = np.linalg.solve(
            by_weights.T @ by_weights + np.diag(precision[:count]), by_weights.sum(0) - pull[:count]
        )
        # The weights' own step already does part of what the names need.
        slope -= np.bincount(
            names[known], (by_names * (by_weights @ step)[owners])[known], len(keys)
        )
        step = np.r_[step, (slope - pull[count:]) / (curvature + precision[count:])]
        return float(pull @ (values - prior_mean) / 2 - log_chances.sum()), step

    firsts = np.cumsum([0, *(len(each.homes) for each in held_out)])
    owners = np.concatenate(
        [e.grounds.meanings.users + f for e, f in zip(held_out, firsts, strict=False)]
    )
    if not len(owners):
        return start
    values, (loss, step) = prior_mean, try_step(prior_mean)
    for _ in range(_MOST_STEPS):
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            if (tried := try_step(values + share * step))[0] < loss:
                break
        else:
            break
        values, gain, (loss, step) = values + share * step, loss - tried[0], tried
        if gain < _ENOUGH_NATS_A_USER * firsts[-1]:
            break
    return ranker_at(values)


def _names_by_user(grounds: Grounds) -> Array:
    """Each name once for each of its users."""
    pairs: Array = np.unique(grounds.meanings.users << 36 | grounds.meanings.name_keys)
    return pairs & ((1 << 36) - 1)


def _slopes(held: HeldOut, ranker: ClaimRanker, names: KeyIndex) -> tuple[Array, ...]:
    """Each user's log chance and its slope by each weight; each meaning's name and slope."""
    decider, grounds, homes = held
    meanings, users = grounds.meanings, len(homes)
    terms, owners = decider.terms(grounds, ranker), meanings.users
    log_chances, by_odds, by_lifts = gradients(
        decider.zones, terms, make_room(decider.zones), homes
    )
    by_scores = by_odds.sum(1)

    def by_user(cells: Array, width: int, slopes: Array) -> Array:
        return np.bincount(cells.ravel(), slopes.ravel(), users * width).reshape(users, width)

    witnesses = owners * len(Witness) + meanings.witnesses
    reaches = (owners * len(REACH_ROWS) + reach_rows(meanings))[:, None] * len(Reach)
    by_power = (by_lifts * np.log(grounds.lifts)).sum(1) * (grounds.standing != Standing.NOTHING)
    columns = [
        *(
            by_user(witnesses, len(Witness), by_scores * meanings.features[name])
            for name in ranker.weights.features
        ),
        by_user(reaches + np.arange(len(Reach)), len(REACH_ROWS) * len(Reach), by_odds),
        by_power[:, None] * (grounds.standing[:, None] == np.arange(len(Standing))),
    ]
    return log_chances, np.hstack(columns), names.find(meanings.name_keys), by_scores


def _flatten(weights: Weights) -> Array:
    reaches = (weights.reaches[name] for name in REACH_ROWS)
    return np.concatenate([*weights.features.values(), *reaches, weights.belief_powers])


def _unflatten(values: Array, like: Weights) -> Weights:
    features, reaches, powers = np.split(
        values, [len(like.features) * len(Witness), -len(Standing)]
    )
    return Weights(
        dict(
            zip(like.features, map(tuple, features.reshape(-1, len(Witness)).tolist()), strict=True)
        ),
        dict(zip(REACH_ROWS, map(tuple, reaches.reshape(-1, len(Reach)).tolist()), strict=True)),
        tuple(np.maximum(powers, _LEAST_POWER).tolist()),
    )
