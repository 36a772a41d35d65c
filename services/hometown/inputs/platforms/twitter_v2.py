"""Twitter API v2: stream messages, pages of results, bare tweets and compliance events."""

from typing import Any

from msgspec import Struct, convert, field

from hometown.core.notices import Restriction
from hometown.inputs.platforms.places import LARGER_THAN_TOWNS, NOWHERE, Point, box_centre
from hometown.inputs.platforms.twitter import ACCOUNT_EVENTS
from hometown.inputs.post import OTHER_NOTICE, POST_DELETED, Items, Post, account_notice, screened

_TWEET_KEYS = {"edit_history_tweet_ids", "entities", "geo", "referenced_tweets", "author"}


class _User(Struct):
    id: str | int | None = None
    username: str = ""
    location: str | None = None
    description: str | None = None
    protected: bool | None = None


class _Entities(Struct):
    mentions: list[_User] = []


class _Point(Struct):
    coordinates: tuple[float, float]


class _Geo(Struct):
    place_id: str | None = None
    coordinates: _Point | None = None
    bbox: tuple[float, float, float, float] | None = None
    place_type: str | None = None
    geo: "_Geo | None" = None
    id: str | None = None


class _Reference(Struct):
    type: str


class _Content(Struct, kw_only=True):
    text: str
    entities: _Entities | None = None


class _Tweet(_Content):
    author_id: str | int
    created_at: str
    id: str | int | None = None
    note_tweet: _Content | None = None
    geo: _Geo | None = None
    referenced_tweets: list[_Reference] | None = None
    lang: str | None = None
    author: _User | None = None
    """Put there by tools that flatten pages, which also copy the place into `geo`."""


class _Includes(Struct):
    users: list[_User] = []
    places: list[_Geo] = []


class _Page(Struct):
    data: list[_Tweet] | _Tweet
    includes: _Includes = field(default_factory=_Includes)


class _UserEvent(Struct):
    user: _User
    event_at: str | None = None


def read(record: dict[str, Any]) -> Items | None:
    data = record.get("data")
    if "author_id" in record and not _TWEET_KEYS.isdisjoint(record):
        return _posts(_Page(convert(record, _Tweet)))
    if isinstance(data, dict) and len(data) == 1:
        for kind in data.keys() & ACCOUNT_EVENTS:
            event = convert(data[kind], _UserEvent)
            return [account_notice(event.user.id or "", *ACCOUNT_EVENTS[kind], event.event_at)]
        if isinstance(next(iter(data.values())), dict):
            return [POST_DELETED if "delete" in data else OTHER_NOTICE]
    if isinstance(data, dict | list):
        return _posts(convert(record, _Page))
    if record and record.keys() <= {"errors", "meta"}:
        return [OTHER_NOTICE]
    return None


def _posts(page: _Page) -> Items:
    users = {user.id: user for user in page.includes.users}
    ids = {user.username.lower(): user.id for user in page.includes.users}
    places = {place.id: place for place in page.includes.places}
    posts: Items = []
    for tweet in page.data if isinstance(page.data, list) else [page.data]:
        content = tweet.note_tweet or tweet
        author = tweet.author or users.get(tweet.author_id)
        mentioned = content.entities.mentions if content.entities else []
        mentions = [u.id or ids.get(u.username.lower()) or u.username for u in mentioned]
        latitude, longitude = _geotag(tweet.geo, places) if tweet.geo else NOWHERE
        posts += screened(
            Post(
                tweet.author_id,
                tweet.created_at,
                content.text,
                tweet.id,
                latitude,
                longitude,
                author.location if author else None,
                any(other.type == "retweeted" for other in tweet.referenced_tweets or ()),
                mentions if content.entities else None,
                author.description if author else None,
                tweet.lang,
                author.username if author else None,
            ),
            {Restriction.PROTECTED: author.protected if author else None},
        )
    return posts


def _geotag(geo: _Geo, places: dict[str | None, _Geo]) -> Point:
    if geo.coordinates and any(geo.coordinates.coordinates):
        longitude, latitude = geo.coordinates.coordinates
        return latitude, longitude
    place = places.get(geo.place_id, geo)
    if place.geo and place.geo.bbox and place.place_type not in LARGER_THAN_TOWNS:
        return box_centre(place.geo.bbox)
    return NOWHERE
