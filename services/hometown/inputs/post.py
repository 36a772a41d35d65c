"""One post or notice, before its values are checked."""

from typing import Any

import msgspec
import numpy as np
import polars as pl

from hometown.core.notices import AccountNotice, Restriction
from hometown.inputs.faults import RowFaults
from hometown.inputs.times import parse_times

Scalar = str | int | float


class Post(msgspec.Struct, gc=False, omit_defaults=True):
    user_id: Scalar
    timestamp: Scalar
    text: Scalar | None
    id: Scalar | None = None
    latitude: float | str | None = None
    longitude: float | str | None = None
    profile_location: Scalar | None = None
    is_repost: bool | int | str | None = None
    mentions: list[str | int] | None = None
    profile_bio: Scalar | None = None
    lang: Any = None
    username: Scalar | None = None
    is_bot: bool | int | str | None = None


class Notice(msgspec.Struct, frozen=True):
    """Something that a platform sends among its posts. It is skipped, and counted by reason."""

    reason: str
    account: AccountNotice | None = None


POST_DELETED = Notice("post_deleted")
OTHER_NOTICE = Notice("other_notice")

Items = list[Post | Notice | AccountNotice]


def account_notice(user_id: Any, restriction: Restriction, is_on: bool, when: Any) -> Notice:
    reason = "account_deleted" if restriction == Restriction.FORGOTTEN else "account_notice"
    return Notice(reason, AccountNotice(str(user_id), Restriction(restriction), is_on, when))


def screened(post: Post, shown: dict[Restriction, bool | None]) -> Items:
    """The post, unless its author is under a restriction, and notices of what it shows."""
    notices = [
        AccountNotice(str(post.user_id), restriction, is_on, post.timestamp)  # type: ignore[arg-type]
        for restriction, is_on in shown.items()
        if is_on is not None
    ]
    return [Notice("restricted_account") if any(shown.values()) else post, *notices]


def with_parsed_times(notices: list[AccountNotice]) -> list[AccountNotice]:
    if not notices:
        return notices
    written = pl.Series([ascii(n.time_ms).strip("'") for n in notices], dtype=pl.String)
    times = parse_times(written, RowFaults(np.arange(len(notices))))
    return [n._replace(time_ms=t) for n, t in zip(notices, times, strict=True) if n.user_id]
