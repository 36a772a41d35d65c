"""The one interpretation of posts, shared by files, messages and data frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core import limits
from hometown.core.notices import AccountNotice
from hometown.core.posts import POST_SCHEMA
from hometown.inputs.columns import POSTS
from hometown.inputs.faults import Fault, RowFaults
from hometown.inputs.times import parse_times
from hometown.inputs.values import (
    as_text,
    null_if_empty,
    only,
    parse_coordinates,
    parse_flags,
    parse_ids,
    parse_mentions,
)

# Making these anew would be a third of the cost of a small batch.
_NO_POSTS = POST_SCHEMA.to_frame()
_ONE_NULL = _NO_POSTS.clear(1)


@dataclass(slots=True)
class Decoded:
    """What became of a batch. Each value is a post, or is counted in `skipped`, or is `dead`."""

    posts: pl.DataFrame = field(default_factory=_NO_POSTS.clone)
    positions: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Where each post stood, ascending."""
    skipped: Counter[str] = field(default_factory=Counter)
    dead: list[Fault] = field(default_factory=list)
    notices: list[AccountNotice] = field(default_factory=list)
    """What platforms have said of accounts, in order of reading."""

    @staticmethod
    def merge(parts: Sequence["Decoded"]) -> "Decoded":
        filled = [part for part in parts if len(part.positions)] or [Decoded()]
        posts, positions = filled[0].posts, filled[0].positions
        if len(filled) > 1:
            positions = np.concatenate([part.positions for part in filled])
            order = np.argsort(positions, kind="stable")
            posts, positions = pl.concat(part.posts for part in filled)[order], positions[order]
        return Decoded(
            posts,
            positions,
            sum((part.skipped for part in parts), Counter()),
            sorted(fault for part in parts for fault in part.dead),
            [notice for part in parts for notice in part.notices],
        )


def check_posts(fields: pl.DataFrame, positions: Array) -> Decoded:
    """Turn columns named as in `POSTS`, of any type, into posts and faults."""
    absent = {
        name: _ONE_NULL[name].new_from_index(0, len(fields))
        for name in POSTS.optional
        if name not in fields or fields[name].null_count() == len(fields)
    }
    columns = fields.to_dict() | absent
    faults = RowFaults(positions)
    text = as_text(columns["text"]).fill_null("")
    too_large = text.str.len_bytes() > limits.MESSAGE_BYTES
    faults.add(too_large, text, "too_large", f"is over {limits.MESSAGE_BYTES} bytes")
    posts = [
        parse_ids(columns["user_id"], faults),
        parse_times(columns["timestamp"], faults),
        text,
        parse_ids(columns["id"], faults, required=False),
        *parse_coordinates(columns["latitude"], columns["longitude"], faults),
        null_if_empty(as_text(columns["profile_location"])),
        parse_flags(columns["is_repost"], faults),
        parse_mentions(columns["mentions"]),
        null_if_empty(as_text(columns["profile_bio"])),
        as_text(columns["lang"]).str.to_lowercase().str.extract(r"^([a-z]{2,3})(?:[-_]|$)"),
        null_if_empty(as_text(columns["username"])),
        only(parse_flags(columns["is_bot"], faults), columns["is_bot"].is_not_null()),
    ]
    table = pl.DataFrame(dict(zip(POST_SCHEMA, posts, strict=True)))
    return Decoded(faults.keep_sound(table), positions[faults.sound], dead=faults.found)
