"""People by area for the map: estimated or, with only answers to go by, tallied."""

import numpy as np
import polars as pl

from hometown.counting.areas import FEWEST_USERS, areas
from hometown.counting.estimate import Estimate
from hometown.counting.table import tabulate
from hometown.geo.gazetteer import world
from hometown.reports.map import LEVELS, People
from hometown.reports.markup import counted


def estimated(estimate: Estimate) -> People:
    method = "People are estimated from each user's chance of living in each town."
    by_level = {level: tabulate(estimate, level) for level in LEVELS}
    return People(estimate.counted, by_level, [method, estimate.describe()])


def tally(answers: pl.DataFrame, min_confidence: float) -> People:
    """Each confident user counts for their likeliest town. There are no intervals."""
    answers = answers.unique("user_id")
    sure = answers.filter(pl.col("confidence") >= min_confidence).drop_nulls("geonames_id")
    towns = world().positions(sure["geonames_id"].to_numpy())
    towns = towns[towns >= 0]
    by_level = {}
    for level in LEVELS:
        table, of_town = areas(level).table, areas(level).of_town
        users = pl.Series(np.bincount(of_town[towns], minlength=len(table)))
        by_level[level] = table.with_columns(
            code=pl.when(users >= FEWEST_USERS).then("code"),
            users=users,
            users_low=None,
            users_high=None,
        )
    notes = [
        "People are a tally of each user's likeliest town. That overstates large cities, so do "
        "not quote it. For estimates, give `map` the posts, or Redis and the model.",
        f"Left out: {counted(len(answers) - len(towns), 'user')} with no answer, or one below a "
        f"confidence of {min_confidence:g}.",
    ]
    return People(len(towns), by_level, notes)
