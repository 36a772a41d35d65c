"""Sums of users' beliefs by town, for each period, and for those on the topic and the rest."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from hometown.arrays import Array, KeyIndex
from hometown.counting.areas import Sparse
from hometown.counting.cells import Cells
from hometown.counting.panel import Panel
from hometown.counting.shift import Shifts
from hometown.errors import InputError
from hometown.geo.gazetteer import NO_TOWN

_SAMPLED_USERS = 4000
"""Enough to tell where a group lives. Everyone is counted all the same."""
_SAMPLED_IN_ALL_GROUPS = 200_000
_TRIAL_CORRECTIONS = 2


class NobodyError(InputError):
    """No user is left once those who are unknown, silent or forgotten are set aside."""


@dataclass(frozen=True)
class Estimate:
    groups: pl.DataFrame
    """`period` and `is_match`. Each group may live somewhere else, and has its own `ratios`."""
    ratios: Array
    """Shape (groups, cells): the group's prior over the model's."""
    sums: dict[str, Sparse]
    """Groups by candidates: `users`, `posts` and `all_posts`, and `inferred` for the unlabelled."""
    spread: Sparse
    prior: Array
    labels: int
    """How many the model was fitted on."""
    cells: Cells
    sample: Sparse
    """The weights of some unlabelled users."""
    counted: int
    bots: int
    without_evidence: int

    def describe(self) -> str:
        return (
            f"Counted {self.counted:,} users, {self.without_evidence:,} of them with no evidence, "
            f"who are spread as the rest are. Left out {self.bots:,} bots."
        )

    def by_town(self, name: str, group: int) -> Array:
        towns = (self.sums[name][[group]] @ self.spread).toarray()[0]
        weighted: Array = towns * self.ratios[group, self.cells.of_town]
        return weighted


def estimate(panel: Panel, activity: pl.DataFrame) -> Estimate:
    """`activity` is from `Activity.table`. Its users who are not in the panel are left out."""
    keyed = activity.filter(np.isin(activity["user"].to_numpy(), panel.users)).with_columns(
        is_match=(pl.col("posts") > 0) | (pl.col("all_posts") == 0)
    )
    if keyed.is_empty():
        raise NobodyError("There is nobody to count.")
    groups = keyed.select("period", "is_match").unique().sort("period", "is_match")
    members = keyed.join(groups.with_row_index("group"), groups.columns, nulls_equal=True)
    # Keys are hashes, so the lowest are a random sample that no order of input can change.
    members = members.sort("user", "group")
    users = members["user"].unique(maintain_order=True).to_numpy()
    is_labelled = panel.model.homes.labels(members["user"].to_numpy()) != NO_TOWN
    members = members.with_columns(users=1, inferred=~is_labelled)

    unlabelled = members.filter("inferred")
    first = unlabelled["user"].unique(maintain_order=True).to_numpy()[:_SAMPLED_USERS]
    pages = [beliefs for _, beliefs in panel.beliefs(first if len(first) else users[:1])]
    sample = sparse.vstack([page.weights[~page.is_bot] for page in pages], "csr")
    spread, prior = pages[0].spread, pages[0].prior
    labels = len(panel.model.homes.keys)
    cells = _draw_cells(sample, spread, prior, has_labels=labels > 0)
    to_cells = spread @ cells.matrix
    shifts = Shifts(cells, prior, has_labels=labels > 0)
    ratios = _ratios(panel, unlabelled, len(groups), to_cells, shifts)

    sums: dict[str, Sparse] = dict.fromkeys(("users", "inferred", "posts", "all_posts"), 0)
    member_users, bots, without_evidence = members["user"].to_numpy(), 0, 0
    for keys, beliefs in panel.beliefs(users):
        bots += int(beliefs.is_bot.sum())
        without_evidence += int((~beliefs.has_evidence & ~beliefs.is_bot).sum())
        people = np.flatnonzero(~beliefs.is_bot)
        starts, stops = (member_users.searchsorted(keys[people], s) for s in ("left", "right"))
        lengths = stops - starts
        own = members[np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())]
        row, group = np.repeat(people, lengths), own["group"].to_numpy()
        totals = (beliefs.weights @ to_cells @ ratios.T)[row, group]
        for name in sums:
            shares = own[name].to_numpy() / totals, (group, row)
            sums[name] += sparse.csr_array(shares, (len(groups), len(keys))) @ beliefs.weights
    counted = len(users) - bots
    return Estimate(
        groups, ratios, sums, spread, prior, labels, cells, sample, counted, bots, without_evidence
    )


def _draw_cells(sample: Sparse, spread: Sparse, prior: Array, *, has_labels: bool) -> Cells:
    """Towns that a trial correction fills get cells of their own, to be judged on their evidence.

    Otherwise Hawaii would share San Francisco's cell, and fill up whenever that city does.
    """
    users = sample.sum(0) @ spread + prior
    for _ in range(_TRIAL_CORRECTIONS):
        cells = Cells.around(users)
        beliefs = (sample @ (spread @ cells.matrix)).toarray()
        ratio = Shifts(cells, prior, has_labels=has_labels).ratio(beliefs)
        corrected = (1 / (beliefs @ ratio)) @ sample @ spread * ratio[cells.of_town]
        users = np.maximum(users, corrected)
    return Cells.around(users)


def _ratios(
    panel: Panel, members: pl.DataFrame, groups: int, to_cells: Sparse, shifts: Shifts
) -> Array:
    cells = to_cells.shape[1]
    most = min(_SAMPLED_USERS, _SAMPLED_IN_ALL_GROUPS // groups + 100)
    sampled = members.group_by("group").head(most)
    keys, beliefs = [np.empty(0, np.uint64)], [np.empty((0, cells), np.float32)]
    for users, page in panel.beliefs(sampled["user"].unique().to_numpy()):
        tells = page.has_evidence & ~page.is_bot
        keys.append(users[tells])
        beliefs.append((page.weights[tells] @ to_cells).astype(np.float32).toarray())
    index, by_cell = KeyIndex(np.concatenate(keys)), np.concatenate(beliefs)

    ratios = np.ones((groups, cells))
    for (group,), own in sampled.group_by("group"):
        rows = index.find(own["user"].to_numpy())
        ratios[group] = shifts.ratio(by_cell[rows[rows >= 0]])
    return ratios
