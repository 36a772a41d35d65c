"""One post or notice, before its values are checked."""

import msgspec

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


class Notice(msgspec.Struct, frozen=True):
    """Something that a platform sends among its posts. It is skipped, and counted by reason."""

    reason: str
    deleted_user: str | None = None


POST_DELETED = Notice("post_deleted")
OTHER_NOTICE = Notice("other_notice")

Items = list[Post | Notice]


def account_deleted(user_id: str | int) -> Notice:
    return Notice("account_deleted", str(user_id))
