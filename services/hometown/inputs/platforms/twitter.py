"""Twitter API v1.1: tweets, search pages, and the notices of its streams."""

from typing import Any

from msgspec import Struct, convert

from hometown.core.notices import Restriction
from hometown.inputs.platforms.places import LARGER_THAN_TOWNS, NOWHERE, Point, box_centre
from hometown.inputs.post import (
    OTHER_NOTICE,
    POST_DELETED,
    Items,
    Notice,
    Post,
    account_notice,
    screened,
)

_NOTICES = {"delete": POST_DELETED, "limit": Notice("limit_notice")} | dict.fromkeys(
    ("status_withheld", "user_withheld", "disconnect", "warning", "user_undelete"), OTHER_NOTICE
)
ACCOUNT_EVENTS = {
    "user_delete": (Restriction.FORGOTTEN, True),
    "user_protect": (Restriction.PROTECTED, True),
    "user_unprotect": (Restriction.PROTECTED, False),
    "user_suspend": (Restriction.SUSPENDED, True),
    "user_unsuspend": (Restriction.SUSPENDED, False),
    "scrub_geo": (Restriction.GEOTAGS_SCRUBBED, True),
}


class _Account(Struct):
    id: int | str | float | None = None
    id_str: str | None = None
    screen_name: str | None = None
    location: str | None = None
    description: str | None = None
    protected: bool | None = None

    @property
    def user_id(self) -> str:
        # JavaScript tools round `id`, so `id_str` comes first.
        return str(self.id_str or self.id or self.screen_name or "")


class _Entities(Struct):
    user_mentions: list[_Account] | None = None


class _Point(Struct):
    coordinates: tuple[float, float]


class _Polygon(Struct):
    coordinates: list[list[tuple[float, float]]]


class _Place(Struct):
    place_type: str | None = None
    bounding_box: _Polygon | None = None


class _Content(Struct, kw_only=True):
    text: str | None = None
    full_text: str | None = None
    entities: _Entities | None = None


class _Tweet(_Content):
    created_at: str
    user: _Account
    id: int | str | float | None = None
    id_str: str | None = None
    extended_tweet: _Content | None = None
    coordinates: _Point | None = None
    geo: _Point | None = None
    place: _Place | None = None
    retweeted_status: Any = None
    lang: str | None = None


def read(record: dict[str, Any]) -> Items | None:
    if isinstance(record.get("user"), dict) and "created_at" in record:
        return _items(convert(record, _Tweet))
    if "statuses" in record:
        return [i for tweet in convert(record["statuses"], list[_Tweet]) for i in _items(tweet)]
    for kind in record.keys() & ACCOUNT_EVENTS:
        if isinstance(event := record[kind], dict):
            user_id = (
                event.get("user_id_str") or event.get("user_id") or convert(event, _Account).user_id
            )
            return [account_notice(user_id, *ACCOUNT_EVENTS[kind], event.get("timestamp_ms"))]
    if len(record) <= 2 and (kinds := record.keys() & _NOTICES):
        return [_NOTICES[min(kinds)]]
    return None


def _items(tweet: _Tweet) -> Items:
    return screened(_post(tweet), {Restriction.PROTECTED: tweet.user.protected})


def _post(tweet: _Tweet) -> Post:
    content = tweet.extended_tweet or tweet
    mentioned = content.entities.user_mentions if content.entities else None
    latitude, longitude = _geotag(tweet)
    return Post(
        tweet.user.user_id,
        tweet.created_at,
        content.full_text or content.text,
        tweet.id_str or tweet.id,
        latitude,
        longitude,
        tweet.user.location,
        tweet.retweeted_status is not None,
        None if mentioned is None else [account.user_id for account in mentioned],
        tweet.user.description,
        tweet.lang,
        tweet.user.screen_name,
    )


def _geotag(tweet: _Tweet) -> Point:
    if tweet.coordinates and any(tweet.coordinates.coordinates):
        longitude, latitude = tweet.coordinates.coordinates
        return latitude, longitude
    if tweet.geo and any(tweet.geo.coordinates):
        return tweet.geo.coordinates
    place = tweet.place
    if not place or not place.bounding_box or place.place_type in LARGER_THAN_TOWNS:
        return NOWHERE
    corners = [corner for ring in place.bounding_box.coordinates for corner in ring]
    if not corners:
        return NOWHERE
    longitudes, latitudes = zip(*corners, strict=True)
    west, east = min(longitudes), max(longitudes)
    if east - west > 180:  # The box lies across the 180th meridian.
        west, east = east, west
    return box_centre((west, min(latitudes), east, max(latitudes)))
