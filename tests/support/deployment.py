"""Driving a running service, and comparing what it wrote with `infer`."""

import json
import subprocess
import sys
import time

from polars.testing import assert_frame_equal

from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_incidents import IncidentStream
from hometown.api.alerts import Filter, listed
from hometown.api.batch import read_and_infer
from hometown.api.reading import stored_answers
from hometown.api.sources import Reader
from hometown.channels import ALL_METHODS
from hometown.errors import UnreachableError
from hometown.service.publishing import open_topic, publish
from hometown.service.settling import Settling

QUICK_GROUPS = {"session.timeout.ms": "4000", "heartbeat.interval.ms": "300"}


def wait_for(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            if result := condition():
                return result
        except (OSError, UnreachableError):
            pass
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.1)


def send_posts(settings, posts, encoding="json"):
    publish(open_topic(settings), settings.topic, [posts], encoding)


def send_values(settings, values):
    outlet = open_topic(settings)
    for number, value in enumerate(values):
        outlet.send(settings.topic, value, key=str(number))
    outlet.flush()


def settle(settings, *services, timeout_s=120):
    """Wait until all that the topic holds is in Redis. Fails at once if a service has stopped."""
    for service in services:
        service.wait_until_ready()
    settling = Settling(settings)
    wait_for(lambda: all(s.get("/healthz") for s in services) and settling.is_settled(), timeout_s)


def inferred(model, posts, min_confidence=0.0):
    return read_and_infer(
        Reader(), model, posts, None, ALL_METHODS, min_confidence, everyone=True, incidents=True
    )


def in_order(events):
    return sorted(events, key=lambda event: (event["started_at"], str(sorted(event.items()))))


def assert_redis_equals_infer(settings, model, posts):
    expected = inferred(model, posts)
    assert_frame_equal(
        stored_answers(settings.redis),
        expected.answers,
        check_exact=True,
    )
    assert in_order(EventStream(Redis(settings.redis)).latest()) == in_order(expected.events)
    assert listed(IncidentStream(Redis(settings.redis)), Filter()) == expected.incidents
    return expected


def read_feed(settings, name, decode=lambda message: json.loads(message.value())):
    """Each message as its key and its value, which is None for a tombstone."""
    batches = read_backlog(settings, settings.feed_topic(name))
    return [(m.key().decode(), m.value() and decode(m)) for batch in batches for m in batch]


def feed_equals_redis(settings, **options):
    last = {
        user: each for user, each in dict(read_feed(settings, "answers", **options)).items() if each
    }
    return last == {each["user_id"]: each for each in stored_answers(settings.redis).to_dicts()}


def run_command(*arguments, **options):
    command = [sys.executable, "-m", "hometown", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
