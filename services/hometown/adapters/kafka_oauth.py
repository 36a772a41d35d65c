"""The Kafka property `oauth_cb`, which names a Python function that gives OAUTHBEARER tokens."""

import logging
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from hometown.errors import SettingsError

_NAMES = ("oauth_cb", "oauth.cb")  # A variable's underscores are read as dots.

log = logging.getLogger("hometown.kafka")


def with_token_callback(properties: Mapping[str, Any]) -> dict[str, Any]:
    """The properties, with the function in place of its name."""
    return dict(
        ("oauth_cb", _callback(value)) if key in _NAMES else (key, value)
        for key, value in properties.items()
    )


@cache
def _callback(name: str) -> Callable[[str | None], Any]:
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(
            f"oauth_cb should name a function that Python can import, as module:function ({error})."
        ) from None

    def fetch_token(config: str | None) -> Any:
        try:
            return function(config)
        except Exception as error:
            log.error("%s gave no token: %r", name, error)
            # After an expired token librdkafka asks again. After an exception it never does.
            return "none", 0.0

    return fetch_token
