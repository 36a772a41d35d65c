"""The one interpretation of posts, shared by files, messages and data frames."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from hometown.arrays import Array
from hometown.core import limits
from hometown.core.notices import AccountNotice, Restriction
from hometown.core.posts import POST_SCHEMA
from hometown.inputs import values
from hometown.inputs.faults import Fault, RowFaults
from hometown.inputs.times import parse_times
from hometown.inputs.values import as_text, parse_flags, parse_ids

# Making these anew would be a third of the cost of a small batch.
_NO_POSTS = POST_SCHEMA.to_frame()
_ONE_NULL = _NO_POSTS.clear(1)
_UNDATED = 1 << 62
_OPTIONAL: dict[str, Callable[[pl.Series, RowFaults], pl.Series]] = {
    **dict.fromkeys(("profile_location", "profile_bio", "username"), values.parse_text),
    **dict.fromkeys(("is_repost", "is_bot"), parse_flags),
    "id": parse_ids,
    "lang": values.parse_language,
    "mentions": lambda lists, _: lists,
}


@dataclass(slots=True)
class Decoded:
    """What became of a batch. Each value is a post, or is counted in `skipped`, or is `dead`."""

    posts: pl.DataFrame = field(default_factory=_NO_POSTS.clone)
    positions: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Where each post stood, ascending."""
    skipped: Counter[str] = field(default_factory=Counter)
    dead: list[Fault] = field(default_factory=list)
    notices: list[AccountNotice] = field(default_factory=list)
    """What platforms have said of accounts, in order of reading. Of repeats, only the newest."""
    ignored: list[Fault] = field(default_factory=list)
    """Optional values that could not be read, with their field as the reason."""
    follows: list[pl.DataFrame] = field(default_factory=list)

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
            [fault for part in parts for fault in part.ignored],
            [follows for part in parts for follows in part.follows],
        )


def check_posts(
    fields: dict[str, pl.Series], faults: RowFaults, time_format: str | None
) -> Decoded:
    """Turn columns named as in `POSTS`, of any type, into posts, notices and faults."""
    text = as_text(fields["text"]).fill_null("")
    too_large = text.str.len_bytes() > limits.MESSAGE_BYTES
    faults.add(too_large, text, "too_large", f"is over {limits.MESSAGE_BYTES} bytes")
    posts = {
        "user_id": parse_ids(_either(fields, "user_id", "account"), faults, required=True),
        "time_ms": parse_times(_either(fields, "timestamp", "account_time"), faults, time_format),
        "text": text,
    }
    shown = {name: parse_flags(fields[name], faults) for name in Restriction if name in fields}
    for is_on in shown.values():
        faults.skip(is_on, "restricted_account")
    posts |= {n: parse(fields[n], faults) for n, parse in _OPTIONAL.items() if n in fields}
    if "latitude" in fields and "longitude" in fields:
        degrees = values.parse_coordinates(fields["latitude"], fields["longitude"], faults, None)
        posts["latitude"], posts["longitude"] = degrees
    posts |= {n: _ONE_NULL[n].new_from_index(0, len(text)) for n in POST_SCHEMA if n not in posts}
    posts["is_repost"] = posts["is_repost"].fill_null(False)
    table = pl.DataFrame({name: posts[name] for name in POST_SCHEMA})
    follows = []
    if faults.skipped["follow"] and "followee" in fields:
        pairs = table.select(follower="user_id", followee=parse_ids(fields["followee"], faults))
        follows.append(pairs.filter(fields["kind"] == "follow").drop_nulls())
    return Decoded(
        faults.keep_sound(table),
        faults.positions[faults.sound],
        faults.skipped,
        faults.found,
        _notices(table, shown, fields.get("account")) if shown else [],
        faults.ignored,
        follows,
    )


def _either(fields: dict[str, pl.Series], name: str, in_notices: str) -> pl.Series:
    if in_notices not in fields:
        return fields[name]
    return as_text(fields[in_notices]).fill_null(as_text(fields[name])).alias(name)


def _notices(
    posts: pl.DataFrame, shown: dict[Restriction, pl.Series], named: pl.Series | None
) -> list[AccountNotice]:
    times = posts["time_ms"]
    # A post with no time cannot show that a restriction has ended. A notice can.
    may_lift = times.is_not_null() | (named.is_not_null() if named is not None else False)
    users, dates = posts["user_id"].to_list(), times.to_list()
    by_time = np.argsort(times.fill_null(_UNDATED).to_numpy(), kind="stable")
    found: list[tuple[int, Restriction, bool]] = []
    for kind, flags in shown.items():
        for is_on, marked in ((True, flags), (False, ~flags & may_lift)):
            rows = by_time[marked.fill_null(False).to_numpy()[by_time]].tolist()
            newest = {users[row]: row for row in rows}
            found += [(row, kind, is_on) for user, row in newest.items() if user]
    return [AccountNotice(users[row], kind, on, dates[row]) for row, kind, on in sorted(found)]
