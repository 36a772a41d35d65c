"""Posts as platforms deliver them, each recognised by its keys."""

from typing import Any

from hometown.inputs.platforms import bluesky, mastodon, twitter, twitter_v2
from hometown.inputs.post import Items


def read_platform(record: dict[str, Any]) -> Items | None:
    """What a platform's payload holds, or None if it is no platform's."""
    for read in (twitter.read, twitter_v2.read, bluesky.read, mastodon.read):
        if (items := read(record)) is not None:
            return items
    return None
