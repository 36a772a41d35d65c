"""Which column or key holds each field, under the names that exports give them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

from hometown.errors import InputError, SettingsError


@lru_cache(maxsize=1024)
def _plain_name(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True, eq=False)
class Layout:
    """The fields of one kind of table, each with its other names, the likeliest first."""

    required: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    is_edge_list: bool = False
    """Edge lists have conventions of their own: comment lines, and often no header."""
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Columns that the user has named."""

    def with_columns(self, columns: Mapping[str, str] | None) -> Self:
        known = [*self.required, *self.optional]
        for name in columns or {}:
            if name not in known:
                raise SettingsError(f"{name!r} is not a field. The fields are {', '.join(known)}.")
        return replace(self, chosen=dict(columns)) if columns else self

    def find(self, names: Sequence[str]) -> dict[str, int]:
        """The position among `names` of each field that is there."""
        plain = [_plain_name(name) for name in names]
        reserved = {_plain_name(name) for name in self.chosen.values()}
        found = {}
        for wanted, aliases in {**self.required, **self.optional}.items():
            if wanted in self.chosen:
                candidates = [_plain_name(self.chosen[wanted])]
            else:
                usual = map(_plain_name, [wanted, *aliases.split()])
                candidates = [name for name in usual if name not in reserved]
            if matches := [name for name in candidates if name in plain]:
                found[wanted] = plain.index(matches[0])
        return found

    def missing(self, names: Sequence[str]) -> list[str]:
        found = self.find(names)
        return [name for name in {**self.required, **self.chosen} if name not in found]

    def require(self, names: Sequence[str], where: str) -> dict[str, int]:
        """As `find`, but refuses a table that lacks a field."""
        if missing := self.missing(names):
            lacking = ", ".join(self.chosen.get(name, name) for name in missing)
            shown = ", ".join(repr(name[:40]) for name in names[:20])
            raise InputError(f"{where}: no column for {lacking}. The columns are {shown}.")
        return self.find(names)


_USER = "author_id from_user_id account_id uid did user author screen_name username handle"
_LATITUDE = "lat geo_lat"
_LONGITUDE = "lon lng long geo_lon geo_lng geo_long"

POSTS = Layout(
    {
        "user_id": f"user_id_str {_USER}",
        "timestamp": "time_ms timestamp_ms created_at created_utc posted_at datetime time date",
        "text": "full_text tweet_text content tweet body message post",
    },
    {
        "id": "post_id tweet_id status_id id_str",
        "latitude": _LATITUDE,
        "longitude": _LONGITUDE,
        "profile_location": "user_location author_location",
        "is_repost": "is_retweet",
        "mentions": "",
        "profile_bio": "bio user_description",
        "lang": "language",
        "username": "",
        "is_bot": "",
    },
)
LABELS = Layout({"user_id": f"{_USER} id node", "latitude": _LATITUDE, "longitude": _LONGITUDE})
EDGES = Layout(
    {
        "follower": "follower_id source source_id src from from_id user_id user",
        "followee": "followee_id followed following target target_id dst to to_id friend_id friend",
    },
    is_edge_list=True,
)
USERS = Layout({"user_id": f"{_USER} id"})
