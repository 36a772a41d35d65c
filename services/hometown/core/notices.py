"""What platforms say of their accounts, where it bears on whether a user may be located."""

from enum import StrEnum
from typing import NamedTuple


class Restriction(StrEnum):
    """These names are stored, so none may change."""

    FORGOTTEN = "forgotten"
    """By `hometown forget` or by deleting the account. It is never lifted."""
    PROTECTED = "protected"
    SUSPENDED = "suspended"
    """Also taken down or deactivated."""
    OPTED_OUT = "opted_out"
    """Bluesky's `!no-unauthenticated`, and Mastodon's `noindex` or `indexable: false`."""
    GEOTAGS_SCRUBBED = "geotags_scrubbed"
    """The user keeps an answer, but their earlier geotags no longer count."""


class AccountNotice(NamedTuple):
    user_id: str
    restriction: Restriction
    is_on: bool = True
    """False when the restriction is lifted."""
    time_ms: int | None = None
    """When the platform said so, if it says when."""
