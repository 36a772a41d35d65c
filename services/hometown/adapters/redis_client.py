"""Connecting to Redis, standalone or cluster, and saying what is wrong when that fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import hiredis
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from hometown.errors import SettingsError, UnreachableError
from hometown.settings import public_url

REQUIRED_ACL = (
    "~hometown:* ~{hometown:events}:* +@read +@write +@connection +eval +info +cluster|slots"
)
_TIMEOUT_S = 10
_KEYS_PER_SCRIPT = 500


class RedisFullError(UnreachableError):
    """Redis is at its memory limit and refuses writes."""


class _Packer:
    """redis-py checks each argument in Python, which costs more than Redis takes to store it."""

    @staticmethod
    def pack(command: str, *arguments: Any) -> list[bytes]:
        words: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(words)]


class Redis:
    """A connection whose failures are hometown's errors. Callers decide whether to try again."""

    def __init__(self, url: str) -> None:
        self.address = public_url(url)
        options: dict[str, Any] = {
            "socket_timeout": _TIMEOUT_S,
            "socket_connect_timeout": _TIMEOUT_S,
            "retry": Retry(NoBackoff(), 0),
            "protocol": 2,
        }
        try:
            self._client: Any = redis.Redis.from_url(url, command_packer=_Packer, **options)
        except (ValueError, TypeError):
            raise SettingsError(
                "The Redis URL should look like redis://user:password@host:6379, or rediss:// for "
                "TLS. Percent-encode any / ? # or @ in the password."
            ) from None
        with self.calling() as client:
            self.is_cluster = bool(client.info("cluster")["cluster_enabled"])
            if self.is_cluster:
                client.close()
                self._client = redis.RedisCluster.from_url(url, **options)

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
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            raise UnreachableError(
                f"Redis at {self.address} does not answer ({error}). "
                "Start it, or set --redis or HOMETOWN_REDIS."
            ) from None
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            raise UnreachableError(
                f"Redis at {self.address} cannot serve now ({type(error).__name__})."
            ) from None

    def primaries(self, section: str) -> list[dict[str, Any]]:
        """One section of INFO from every server that takes writes."""
        with self.calling() as client:
            if self.is_cluster:
                return [client.info(section, target_nodes=node) for node in client.get_primaries()]
            return [client.info(section)]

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
