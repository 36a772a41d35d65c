"""`hometown incidents`: its filters, its webhook and its place in the stream."""

import json

import pytest

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_incidents import IncidentStream
from hometown.adapters.webhook import Webhook
from hometown.api.alerts import Filter, Follower
from hometown.errors import SettingsError, UnreachableError
from tests.support.hooks import receiver


def incident(name, status="open", users=40, day=1, latitude=38.3):
    time = f"2024-03-0{day}T12:00:00Z"
    town = {
        "place": name,
        "state": "CA",
        "country": "US",
        "latitude": latitude,
        "longitude": -122.3,
    }
    said = {"radius_km": 5.0, "started_at": time, "ended_at": time, "terms": ["quake"]}
    return {"id": name, "status": status, "users": users} | town | said


@pytest.fixture
def stream(redis):
    stream = IncidentStream(Redis(redis.url))
    late, far = incident("late", day=3), incident("far", users=500, day=2, latitude=47.0)
    updates = [late, incident("early", "provisional"), far, incident("wrong", "retracted")]
    assert stream.append([*updates, incident("early", "ended")], 0, 7)
    return stream


def test_incidents_are_listed_once_in_time_order_and_filtered(hometown, redis, stream):
    def names(flags=""):
        code, said = hometown(f"incidents --json --redis {redis.url} {flags}")
        assert code == 0
        return [json.loads(line)["id"] for line in said.splitlines()]

    assert names() == ["early", "far", "late"]
    assert names("--near Napa,CA") == names("--near 38,-122") == ["early", "late"]
    assert names("--since 2024-03-02") == ["far", "late"]
    assert names("--min-users 41") == ["far"]
    assert hometown(f"incidents --redis {redis.url} --since 6h") == (0, "No incidents.\n")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--near Hogwarts", "No place is known"),
        ("--near 122,38", "latitude and then"),
        ("--since yesterday", "is no time"),
        ("--webhook example.org/hook", "looks like https://"),
    ],
)
def test_a_wrong_filter_is_named(hometown, redis, flags, named):
    code, said = hometown(f"incidents --redis {redis.url} {flags}")
    assert code == 2
    assert named in said


def test_appending_is_safe_to_repeat_and_refused_at_another_offset(stream):
    end = stream.end()
    assert stream.append([incident("early", "ended")], 0, 7)
    assert not stream.append([incident("stale")], 3, 5)
    assert (stream.end(), stream.summaries_done()) == (end, 7)


def test_a_named_follower_goes_on_after_the_last_update_that_it_took(stream):
    follower = Follower(stream, Filter(), "hook")
    stream.append([incident("one"), incident("two")], 7, 8)
    updates = follower.poll()
    assert [next(updates)["id"], next(updates)["id"]] == ["one", "two"]
    assert [each["id"] for each in Follower(stream, Filter(), "hook").poll()] == ["two"]


def test_the_webhook_gets_each_listed_incident_as_json(hometown, redis, stream):
    with receiver() as hook:
        assert hometown(f"incidents --redis {redis.url} --webhook {hook.url}")[0] == 0
    assert [call.key for call in hook.calls] == ["early:ended", "far:open", "late:open"]
    assert hook.calls[1].body["terms"] == ["quake"]


def test_a_webhook_is_tried_again_under_one_key_and_its_secret_is_never_shown():
    with receiver(503, 429, 200, 302, *[500] * 6) as hook:
        webhook = Webhook(hook.url, pause=lambda _: None)
        webhook.post({}, "key")
        assert [call.key for call in hook.calls] == ["key"] * 3
        for error in (SettingsError, UnreachableError):
            with pytest.raises(error) as raised:
                webhook.post({}, "key")
            assert "secret" not in str(raised.value)
