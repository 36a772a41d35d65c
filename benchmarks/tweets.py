"""Posts dressed as the whole payloads of Twitter's v1.1 stream, of about 4 KB on average."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

_IMAGES = "pbs.twimg.com/profile_images/1234567890123456789/AbCdEfGh_normal.jpg"
_THEME = "abs.twimg.com/images/themes/theme1/bg.png"
_ACCOUNT = {
    "url": None,
    "translator_type": "none",
    **dict.fromkeys(["protected", "verified", "contributors_enabled", "is_translator"], False),
    **{f"{name}_count": 1234 for name in ("followers", "friends", "listed", "favourites")},
    "statuses_count": 12345,
    "created_at": "Sat Mar 14 09:26:53 +0000 2015",
    **dict.fromkeys(["utc_offset", "time_zone", "lang"]),
    "geo_enabled": True,
    **{
        f"profile_{part}_color": "C0DEED"
        for part in ("background", "link", "sidebar_border", "sidebar_fill", "text")
    },
    "profile_background_image_url": f"http://{_THEME}",
    "profile_background_image_url_https": f"https://{_THEME}",
    "profile_background_tile": False,
    "profile_use_background_image": True,
    "profile_image_url": f"http://{_IMAGES}",
    "profile_image_url_https": f"https://{_IMAGES}",
    "profile_banner_url": "https://pbs.twimg.com/profile_banners/1234567890/1500000000",
    **dict.fromkeys(["default_profile", "default_profile_image"], False),
    **dict.fromkeys(["following", "follow_request_sent", "notifications"]),
    "withheld_in_countries": [],
}
_TWEET = {
    "source": '<a href="http://twitter.com/download/iphone" rel="nofollow">Twitter for iPhone</a>',
    **dict.fromkeys(["truncated", "is_quote_status", "favorited", "retweeted"], False),
    **dict.fromkeys(
        f"in_reply_to_{name}"
        for name in ("status_id", "status_id_str", "user_id", "user_id_str", "screen_name")
    ),
    **dict.fromkeys(["place", "contributors"]),
    **{f"{name}_count": 0 for name in ("quote", "reply", "retweet", "favorite")},
    "filter_level": "low",
}
_PICTURE = {
    "id": 1234567890123456789,
    "id_str": "1234567890123456789",
    "media_url": "http://pbs.twimg.com/media/AbCdEfGhIjKlMnO.jpg",
    "media_url_https": "https://pbs.twimg.com/media/AbCdEfGhIjKlMnO.jpg",
    "display_url": "pic.twitter.com/AbCdEfGhIj",
    "expanded_url": "https://twitter.com/someone/status/1234567890123456789/photo/1",
    "type": "photo",
    "sizes": {
        size: {"w": 1200, "h": 900, "resize": "fit"}
        for size in ("thumb", "small", "medium", "large")
    },
}
_MENTION, _HASHTAG, _LINK = map(re.compile, [r"@(\w*_(\d+))", r"#(\w+)", r"https:\S+"])
_QUOTE_EVERY = 2


def whole_tweets(posts: pl.DataFrame) -> Iterator[bytes]:
    """Lines for posts of the generated load. A repost or a quote holds another whole tweet."""
    created_at = pl.col("time_ms").cast(pl.Datetime("ms")).dt.strftime("%a %b %d %T +0000 %Y")
    earlier = None
    for number, post in enumerate(posts.with_columns(created_at=created_at).iter_rows(named=True)):
        tweet = _tweet(post)
        whole = tweet | {"timestamp_ms": str(post["time_ms"])}
        if post["is_repost"]:
            whole["retweeted_status"] = earlier or tweet
        elif earlier and number % _QUOTE_EVERY == 0:
            whole |= {"is_quote_status": True, "quoted_status": earlier}
        earlier = tweet
        yield json.dumps(whole, separators=(",", ":")).encode() + b"\n"


def _tweet(post: dict[str, Any]) -> dict[str, Any]:
    text, point = post["text"], [post["latitude"], post["longitude"]]
    pictures = [_PICTURE | {"indices": link.span()} for link in _LINK.finditer(text)]
    return {
        "created_at": post["created_at"],
        "id": int(post["id"]),
        "id_str": post["id"],
        "text": text,
        "user": _names(post["user_id"].removeprefix("user"), post["username"])
        | {"location": post["profile_location"], "description": post["profile_bio"], **_ACCOUNT},
        "geo": point[0] and {"type": "Point", "coordinates": point},
        "coordinates": point[0] and {"type": "Point", "coordinates": point[::-1]},
        **_TWEET,
        "entities": {
            "hashtags": [{"text": m[1], "indices": m.span()} for m in _HASHTAG.finditer(text)],
            "urls": [],
            "user_mentions": [
                _names(m[2], m[1]) | {"indices": m.span()} for m in _MENTION.finditer(text)
            ],
            "symbols": [],
            **({"media": pictures} if pictures else {}),
        },
        **({"extended_entities": {"media": pictures}} if pictures else {}),
        "lang": post["lang"],
    }


def _names(number: str, username: str) -> dict[str, Any]:
    return {"id": int(number), "id_str": number, "name": username.title(), "screen_name": username}
