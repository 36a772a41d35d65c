"""Connecting to Redis, whichever way it is set up, and saying what is wrong when that fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from redis import exceptions
from redis.crc import key_slot
from redis.sentinel import MasterNotFoundError

from hometown.adapters.redis_url import client_of, cluster_client_of
from hometown.errors import SettingsError, UnreachableError
from hometown.settings import public_url

REQUIRED_ACL = (
    "~hometown:* ~{hometown:events}:* +@read +@write +@connection +eval +info +cluster|slots"
)
_OLDEST_VERSION = 7
_KEYS_PER_SCRIPT = 500
_VARIANTS_TRIED = 20_000


class RedisFullError(UnreachableError):
    """Redis is at its memory limit and refuses writes."""


class Redis:
    """A connection whose failures are hometown's errors. Callers decide whether to try again."""

    def __init__(self, url: str) -> None:
        self.address = public_url(url)
        self.is_cluster = False
        self._client = client_of(url)
        with self.calling() as client:
            # Hosted services leave fields out of INFO, and Valkey renames some.
            info = client.info()
            self._check_server(info)
            if info.get("cluster_enabled"):
                client.close()
                self._client, self.is_cluster = cluster_client_of(url), True

    @contextmanager
    def calling(self) -> Iterator[Any]:
        # Redis's own messages can quote keys, and keys hold user ids, so few are passed on.
        try:
            yield self._client
        except exceptions.AuthenticationError:
            raise SettingsError(
                f"Redis at {self.address} refused the user name or password in its URL."
            ) from None
        except exceptions.NoPermissionError:
            raise SettingsError(
                f"The user of Redis at {self.address} lacks a permission. It needs {REQUIRED_ACL}"
            ) from None
        except exceptions.OutOfMemoryError:
            raise RedisFullError(
                f"Redis at {self.address} is out of memory. Raise its maxmemory."
            ) from None
        except MasterNotFoundError:
            raise UnreachableError(
                f"No sentinel at {self.address} names a primary. Unless a failover is under way, "
                "check the addresses, the name after them and sentinel_password."
            ) from None
        except (exceptions.ReadOnlyError, exceptions.MasterDownError):
            self._drop_connections()
            raise UnreachableError(
                f"Redis at {self.address} is a replica. Unless a failover is under way, "
                "give the primary's address."
            ) from None
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            raise UnreachableError(
                f"Redis at {self.address} does not answer ({error}). "
                "Start it, or set --redis or HOMETOWN_REDIS."
            ) from None
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            raise UnreachableError(
                f"Redis at {self.address} cannot serve now ({type(error).__name__})."
            ) from None

    def primaries(self, *sections: str) -> list[dict[str, Any]]:
        """Sections of INFO from every server that takes writes."""
        with self.calling() as client:
            if self.is_cluster:
                return [
                    client.info(*sections, target_nodes=node) for node in client.get_primaries()
                ]
            return [client.info(*sections)]

    def key_on_every_primary(self, key: str) -> list[str]:
        """The key, and a variant of it for each other server of a cluster."""
        if not self.is_cluster:
            return [key]
        with self.calling() as client:
            keys, wanted = dict[str, str](), len(client.get_primaries())
            for each in chain([key], (f"{key}:{n}" for n in range(_VARIANTS_TRIED))):
                keys.setdefault(client.get_node_from_key(each).name, each)
                if len(keys) == wanted:
                    break
        return list(keys.values())

    def for_each_key(self, script: str, keys: list[bytes], *columns: Sequence[Any]) -> list[Any]:
        """Run a script that returns one value a key. ARGV holds each column's values in turn.

        The script's text is sent every time, so that SCRIPT FLUSH and restarts cannot matter.
        """
        if not self.is_cluster:
            spans = [slice(i, i + _KEYS_PER_SCRIPT) for i in range(0, len(keys), _KEYS_PER_SCRIPT)]
            calls = [[keys[span], *(column[span] for column in columns)] for span in spans]
            return self._evaluate(script, calls)
        slots: dict[int, list[int]] = {}
        for i, key in enumerate(keys):
            slots.setdefault(key_slot(key), []).append(i)
        calls = [
            [[each[i] for i in group] for each in (keys, *columns)] for group in slots.values()
        ]
        order = [i for group in slots.values() for i in group]
        results = dict(zip(order, self._evaluate(script, calls), strict=True))
        return [results[i] for i in range(len(keys))]

    def _evaluate(self, script: str, calls: Sequence[Sequence[Sequence[Any]]]) -> list[Any]:
        with self.calling() as client:
            pipeline = client.pipeline(transaction=False)
            for call in calls:
                pipeline.execute_command("EVAL", script, len(call[0]), *chain(*call))
            return [value for reply in pipeline.execute() for value in reply]

    def close(self) -> None:
        self._client.close()

    def _check_server(self, info: dict[str, Any]) -> None:
        if "sentinel_masters" in info:
            name = info.get("master0", {}).get("name", "NAME")
            url = self.address.replace("://", "+sentinel://").rstrip("/")
            raise SettingsError(f"Redis at {self.address} is a sentinel. Write it as {url}/{name}")
        version = str(info.get("redis_version", _OLDEST_VERSION))
        if int(version.partition(".")[0]) < _OLDEST_VERSION:
            raise SettingsError(
                f"Redis at {self.address} is version {version}. "
                f"hometown needs Redis {_OLDEST_VERSION} or later, or Valkey."
            )

    def _drop_connections(self) -> None:
        """A demoted primary keeps its clients. Only a new connection finds its successor."""
        if not self.is_cluster:  # A cluster redirects them.
            self._client.connection_pool.update_active_connections_for_reconnect()
            self._client.connection_pool.disconnect(inuse_connections=False)
