"""Connecting to real servers: failovers, sentinels, and the INFO of other makers' Redis."""

import pytest

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_state import ServiceState
from hometown.errors import SettingsError, StateError, UnreachableError
from hometown.settings import Settings
from tests.support.cluster import client_of
from tests.support.failover import NAME, redis_pair, redis_sentinel
from tests.support.proxy import LossyProxy

SET = "#!lua\nredis.call('SET', KEYS[1], ARGV[1]) return {1}"


def write(redis, value):
    redis.for_each_key(SET, [b"hometown:test"], [value])


def test_writes_resume_after_a_failover_that_leaves_connections_open(tmp_path):
    with redis_pair(tmp_path) as pair, LossyProxy(pair.primary.port) as address:
        redis = Redis(address.url)
        write(redis, "before")
        pair.fail_over()
        address.point_at(pair.primary.port)
        with pytest.raises(UnreachableError, match="is a replica"):
            write(redis, "refused")
        write(redis, "after")
        assert client_of(pair.primary).get("hometown:test") == b"after"


def test_a_sentinel_url_follows_a_failover(tmp_path):
    with redis_sentinel(tmp_path) as watched:
        redis = Redis(f"{watched.url}/3")
        write(redis, "before")
        old_primary = watched.pair.primary
        watched.fail_over()
        with pytest.raises(UnreachableError):
            write(redis, "refused")
        write(redis, "after")
        assert watched.pair.primary is not old_primary
        with Redis(f"{watched.pair.primary.url}/3").calling() as client:
            assert client.get("hometown:test") == b"after"


def test_a_wrong_way_to_a_sentinel_is_named_and_its_password_is_its_own(tmp_path):
    with redis_sentinel(tmp_path) as watched:
        with pytest.raises(SettingsError, match=f"is a sentinel.*redis\\+sentinel://.*/{NAME}"):
            Redis(watched.sentinel.url)
        with pytest.raises(UnreachableError, match=r"No sentinel .* names a primary"):
            Redis(watched.url + "-mistyped")
        client_of(watched.pair.primary).acl_setuser(
            "me", enabled=True, passwords=["+p@ss"], commands=["+@all"], keys=["*"]
        )
        client_of(watched.sentinel).acl_setuser("default", True, passwords=["+other"])
        url = watched.url.replace("//", "//me:p%40ss@")
        with pytest.raises(UnreachableError, match="sentinel_password"):
            Redis(url)
        with Redis(f"{url}?sentinel_password=other").calling() as client:
            assert client.acl_whoami() == "me"
    said = Settings(redis=f"{url}?sentinel_password=other").redact("p@ss p%40ss other")
    assert said == "*** *** ***"


def test_an_info_that_lacks_fields_is_read_on_the_safe_side(redis):
    hidden = {b"\nmaxmemory:": b"\nmaxmemor_:", b"cluster_enabled": b"cluster_enable_"}
    with LossyProxy(redis.port, rewrites=hidden) as proxy:
        state = ServiceState(Redis(proxy.url))
        state.check_never_evicts()
        client_of(redis).config_set("maxmemory-policy", "volatile-lru")
        with pytest.raises(StateError, match="evicts keys"):
            state.check_never_evicts()


def test_redis_6_is_refused_by_name(redis):
    major = client_of(redis).info()["redis_version"][0].encode()
    with (
        LossyProxy(redis.port, rewrites={b"redis_version:" + major: b"redis_version:6"}) as proxy,
        pytest.raises(SettingsError, match=r"is version 6\..*needs Redis 7"),
    ):
        Redis(proxy.url)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("redis://127.0.0.1:{}?pool_size=3", "unknown option: pool_size"),
        ("redis://127.0.0.1:{}?decode_responses=true", "unknown option: decode_responses"),
        ("redis://127.0.0.1:{}?ssl_ca_certs=ca.pem", "A redis:// URL takes"),
        ("redis://127.0.0.1:{}?db=first", "should look like"),
        ("redis://:my?secret=x@127.0.0.1:{}", "Percent-encode"),
        ("redis+sentinel://127.0.0.1:{}", "26379/NAME"),
        ("127.0.0.1:{}", "should look like"),
    ],
)
def test_a_wrong_url_is_explained(url, said, redis):
    with pytest.raises(SettingsError, match=said) as caught:
        Redis(url.format(redis.port))
    assert "secret" not in str(caught.value)
