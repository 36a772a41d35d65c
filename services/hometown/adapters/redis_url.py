"""From a Redis URL to a redis-py client: of one server, through Sentinel, or of a cluster."""

from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import HiredisRespSerializer, parse_url
from redis.retry import Retry

from hometown.errors import SettingsError

_SENTINEL_SUFFIX = "+sentinel"
_SENTINEL_PORT = 26379
_TIMEOUT_S = 10
_DEFAULTS: dict[str, Any] = {
    "socket_timeout": _TIMEOUT_S,
    "socket_connect_timeout": _TIMEOUT_S,
    "retry": Retry(NoBackoff(), 0),
    "protocol": 2,
}
# With no encoder it checks fewer things about each argument, of which a batch has thousands.
_PACKER = HiredisRespSerializer()  # type: ignore[no-untyped-call]

_OPTIONS = (
    "db username password client_name protocol max_connections health_check_interval "
    "socket_timeout socket_connect_timeout socket_keepalive retry_on_timeout"
)
_TLS_OPTIONS = (
    "ssl_ca_certs ssl_ca_path ssl_certfile ssl_keyfile ssl_password ssl_cert_reqs "
    "ssl_check_hostname ssl_ciphers ssl_min_version"
)
_SENTINEL_OPTIONS = "sentinel_username sentinel_password"


def client_of(url: str) -> Any:
    """A client of the server that the URL names, or of the primary that its sentinels name."""
    try:
        parts = urlsplit(url)
        _check_options(parts)
        if parts.scheme.endswith(_SENTINEL_SUFFIX):
            return _through_sentinels(parts)
        return redis.Redis.from_url(url, command_packer=_PACKER, **_DEFAULTS)
    except ValueError:
        raise SettingsError(
            "The Redis URL should look like redis://user:password@host:6379 or "
            "redis+sentinel://host1:26379,host2:26379/NAME, with rediss for TLS, and numbers where "
            "its options take them. Percent-encode any / ? # or @ in the password."
        ) from None


def cluster_client_of(url: str) -> Any:
    return redis.RedisCluster.from_url(url, **_DEFAULTS)


def _check_options(parts: SplitResult) -> None:
    known = _OPTIONS.split()
    known += _TLS_OPTIONS.split() if parts.scheme.startswith("rediss") else []
    known += _SENTINEL_OPTIONS.split() if parts.scheme.endswith(_SENTINEL_SUFFIX) else []
    if unknown := sorted(parse_qs(parts.query).keys() - set(known)):
        if "@" in parts.query:
            raise ValueError  # The "option" is part of a password, and must not be quoted.
        raise SettingsError(
            f"The Redis URL has an unknown option: {', '.join(unknown)}. "
            f"A {parts.scheme}:// URL takes {', '.join(known)}."
        )


def _through_sentinels(parts: SplitResult) -> Any:
    user, at, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path.strip("/").partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not name or "@" in parts.path or not all(each.hostname for each in addresses):
        raise ValueError
    scheme = parts.scheme.removesuffix(_SENTINEL_SUFFIX)
    given = parse_url(f"{scheme}://{user}{at}/{database}?{parts.query}")  # type: ignore[no-untyped-call]
    options = _DEFAULTS | given
    options["ssl"] = options.pop("connection_class", None) is redis.SSLConnection
    login = {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    sentinels = redis.Sentinel(
        [(str(each.hostname), each.port or _SENTINEL_PORT) for each in addresses],
        sentinel_kwargs=options | login | {"db": 0},
    )
    return sentinels.master_for(unquote(name), command_packer=_PACKER, **options)
