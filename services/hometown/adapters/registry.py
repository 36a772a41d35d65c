"""Writer schemas from a Confluent-compatible schema registry."""

import json
from base64 import b64encode
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen
from uuid import UUID

from hometown.errors import SettingsError, UnreachableError
from hometown.inputs.messages import MessageDecoder
from hometown.settings import Settings, public_url

_TIMEOUT_S = 10


def decoder_for(settings: Settings) -> MessageDecoder:
    fetch = Registry(settings.registry).fetch if settings.registry else None
    return MessageDecoder(fetch, bare_avro=settings.bare_avro)


class Registry:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise SettingsError("The registry's URL should look like https://user:password@host.")
        self._url = public_url(url).rstrip("/")
        self._credentials = parts.username and unquote(f"{parts.username}:{parts.password or ''}")

    def fetch(self, schema_id: int | UUID) -> str | None:
        """The schema's text, or None if the registry has no such schema."""
        kind = "guids" if isinstance(schema_id, UUID) else "ids"
        request = Request(f"{self._url}/schemas/{kind}/{schema_id}")
        if self._credentials:
            token = b64encode(self._credentials.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        try:
            with urlopen(request, timeout=_TIMEOUT_S) as response:
                return str(json.load(response)["schema"])
        except (OSError, HTTPException, ValueError, KeyError) as error:
            if isinstance(error, HTTPError) and error.code == HTTPStatus.NOT_FOUND:
                return None
            raise UnreachableError(
                f"The schema registry at {self._url} gives no schema ({error})."
            ) from None
