"""Posting JSON to an address that the user gave."""

import json
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from hometown.errors import SettingsError, UnreachableError

_TIMEOUT_S = 10
_PAUSES_S = (0.5, 1, 2, 4, 8)
_STATUSES_THAT_MAY_PASS = (408, 425, 429, *range(500, 600))


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST becomes a GET, which would look delivered and not be."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Webhook:
    """Messages name only the host, since the rest of a webhook's address is usually its secret."""

    def __init__(self, url: str, pause: Callable[[float], None] = time.sleep) -> None:
        try:
            parts = urlsplit(url)
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable or parts.username or not url.isascii() or len(url.split()) > 1:
            raise SettingsError(
                "A webhook looks like https://host/path, with no user name or space."
            )
        self._url, self._host, self._pause = url, parts.hostname, pause

    def post(self, body: dict[str, Any], key: str) -> None:
        """Try for about 15 seconds. Every try carries the same idempotency key."""
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        request = Request(
            self._url, json.dumps(body).encode(), headers | {"User-Agent": "hometown"}
        )
        for pause_s in (*_PAUSES_S, 0):
            try:
                build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_S).close()
                return
            except HTTPError as error:
                cause = f"status {error.code}"
                if error.code not in _STATUSES_THAT_MAY_PASS:
                    raise SettingsError(f"The webhook at {self._host} refuses: {cause}.") from None
            except (OSError, HTTPException) as error:
                cause = str(getattr(error, "reason", type(error).__name__))
            self._pause(pause_s)
        raise UnreachableError(f"The webhook at {self._host} takes nothing ({cause}).")
