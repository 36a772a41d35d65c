"""Posts as platforms deliver them, each recognised by its keys."""

from typing import Any

from msgspec import convert

from hometown.core.notices import AccountNotice
from hometown.inputs.platforms import bluesky, mastodon, twitter, twitter_v2
from hometown.inputs.post import Items, account_notice


def read_platform(record: dict[str, Any]) -> Items | None:
    """What a platform's payload holds, or None if it is no platform's."""
    if "account_notice" in record:
        notice = convert(list(dict(record["account_notice"]).values()), AccountNotice)
        return [account_notice(*notice)]
    for read in (twitter.read, twitter_v2.read, bluesky.read, mastodon.read):
        if (items := read(record)) is not None:
            return items
    return None
