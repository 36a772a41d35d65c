"""Refitting: keeping an old model's labels, and refusing a new model that is worse."""

from collections.abc import Callable
from dataclasses import fields, replace
from math import sqrt

import msgspec
import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core.rows import Rows
from hometown.errors import InputError
from hometown.evaluation.holdout import score, without_geotags
from hometown.geo.distance import NEAR_KM
from hometown.geo.gazetteer import NO_TOWN
from hometown.model.homes import Homes
from hometown.model.model import Model
from hometown.model.parameters import Parameters
from hometown.text.hashing import user_keys

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 2000
"""Of all labels, at most so many newly labelled users are hidden from a trial fit."""
_ENOUGH_HELD_OUT = 100
_SOURCES_OF_OLD_HOMES = pl.Series(["model", "geotags", "profile"])
"""By `HomeSource`."""
_Z = 1.645
"""One-sided at 95%: of equally good refits, about one in twenty is refused by each test."""


class WorseModelError(InputError):
    """The inputs give a worse model than the one that it was to replace."""


def with_old_homes(homes: pl.DataFrame, old: Model, forgotten: Array) -> pl.DataFrame:
    """Labels before homes that were found in posts, and of each the new before the old."""
    kept = _homes_of(old, old.named_user_ids)
    sources = old.homes.look_up(user_keys(kept["user_id"]), old.homes.sources)
    kept = kept.with_columns(source=_SOURCES_OF_OLD_HOMES[sources])
    kept = kept.filter(~np.isin(user_keys(kept["user_id"]), forgotten))
    is_certain = pl.col("source").is_in(["file", "model"])
    parts = [each.filter(which) for which in (is_certain, ~is_certain) for each in (homes, kept)]
    every = pl.concat(parts, how="diagonal_relaxed")
    return every.unique("user_id", keep="first", maintain_order=True)


def check_update(
    old: Model,
    new: Model,
    homes: pl.DataFrame,
    rows: Rows | None,
    fit_to: Callable[[pl.DataFrame, Parameters], Model],
) -> str:
    """Say how the two compare, or raise `WorseModelError`. `fit_to` fits `new` on fewer homes."""
    held_out = _held_out(old, homes)
    rows = rows and without_geotags(rows, held_out)
    if held_out.height:
        is_unseen = new.is_audited(user_keys(held_out["user_id"])).all()
        none_aside = msgspec.structs.replace(new.parameters, audited_share=0.0)
        trial = new if is_unseen else fit_to(homes.join(held_out, "user_id", "anti"), none_aside)
        was, now = (_is_right(model, rows, held_out) for model in (old, trial))
        # McNemar's test: only users on whom the two differ say which is better.
        lost, gained = int((was & ~now).sum()), int((now & ~was).sum())
        said = _verdict(
            f"On the same {len(held_out):,} held-out users, the new model places {now.mean():.0%} "
            f"within {NEAR_KM:.0f} km, and the old one {was.mean():.0%}.",
            is_worse=lost - gained > _Z * sqrt(lost + gained),
        )
        if len(held_out) >= _ENOUGH_HELD_OUT:
            return said
    # So few users show only a gross fault. Each fit has also scored all its labels in folds.
    before, after = old.expected, new.expected
    variance = sum(e.accuracy * (1 - e.accuracy) / max(e.users, 1) for e in (before, after))
    return _verdict(
        f"With their homes hidden in turn, the new model places {after.accuracy:.0%} of its "
        f"labelled users within {NEAR_KM:.0f} km, and the old one placed {before.accuracy:.0%}.",
        is_worse=before.accuracy - after.accuracy > _Z * sqrt(variance),
    )


def _verdict(figures: str, *, is_worse: bool) -> str:
    if is_worse:
        raise WorseModelError(
            f"{figures} That is worse, so it is refused. Give it more posts, or the edges that the "
            "old one had; or insist with --accept-worse."
        )
    return figures


def _held_out(old: Model, homes: pl.DataFrame) -> pl.DataFrame:
    """Labelled users whom the old model did not learn from: its audited ones, and new ones."""
    keys = user_keys(homes["user_id"])
    audited = _homes_of(old, homes["user_id"].filter(old.is_audited(keys)))
    order = np.argsort(keys)  # Keys are hashes, so this is a shuffle.
    fresh = homes[order[old.home_towns(keys[order]) == NO_TOWN]].select(audited.columns)
    most = min(int(len(homes) * _HELD_OUT_SHARE), _MOST_HELD_OUT)
    return pl.concat([audited, fresh[:most]], how="vertical_relaxed")


def _homes_of(model: Model, user_ids: pl.Series) -> pl.DataFrame:
    """A model keeps each home as its town."""
    towns = model.home_towns(user_keys(user_ids))
    points = model.gazetteer.towns[model.gazetteer.positions(towns[towns != NO_TOWN])]
    labelled = user_ids.filter(towns != NO_TOWN).alias("user_id")
    return points.select(labelled, "latitude", "longitude")


def _is_right(model: Model, rows: Rows | None, test: pl.DataFrame) -> Array:
    is_right: Array = score(_blind_to_audited(model), rows, test)["error_km"].to_numpy() <= NEAR_KM
    return is_right


def _blind_to_audited(model: Model) -> Model:
    """Without this, an audited user's answer would be their label."""
    is_kept = ~model.homes.is_audited
    columns = {field.name: getattr(model.homes, field.name) for field in fields(model.homes)}
    return replace(model, homes=Homes(**{name: each[is_kept] for name, each in columns.items()}))
