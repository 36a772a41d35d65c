"""From a live post to an alert."""

import signal
import subprocess
import sys
import time

import pytest

from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_incidents import BEGINNING, IncidentStream
from hometown.workers.elim.incident_stage import encode
from tests.support.claims import NOON_MS, posts_of
from tests.support.deployment import inferred, send_posts, settle, wait_for
from tests.support.hooks import receiver


def quake(people, start_ms):
    texts = ["Earthquake!", "omg earthquake", "big earthquake in Reno, NV"]
    return posts_of(
        *(
            {"user_id": f"q{i}", "time_ms": start_ms + i, "text": texts[i % 3]}
            for i in range(people)
        )
    )


@pytest.mark.slow
def test_a_live_burst_raises_an_alert_and_reaches_the_topic(service, settings, model):
    stream = IncidentStream(Redis(settings.redis))
    old = quake(40, NOON_MS)
    command = [sys.executable, "-m", "hometown", "incidents", "--follow", "--since", "1h"]
    with (
        service,
        receiver(503) as hook,
        subprocess.Popen([*command, "--redis", settings.redis, "--webhook", hook.url]) as follower,
    ):
        try:
            send_posts(settings, old)
            settle(settings, service)
            assert stream.latest() == inferred(model, old).incidents != []

            # The window of the present cannot close while it lasts, so only a look finds this.
            now_ms = time.time_ns() // 1_000_000
            send_posts(settings, quake(30, now_ms - now_ms % 600_000))
            wait_for(lambda: len(hook.calls) >= 2)
            assert wait_for(lambda: service.metric("hometown_active_incidents"))
        finally:
            follower.send_signal(signal.SIGINT)

    refused, alert = hook.calls[:2]
    assert refused.key == alert.key
    assert alert.body["place"] == "Reno"
    assert follower.returncode == 0
    updates = [update for _, update in stream.after(BEGINNING)]
    assert len({str(update) for update in updates}) == len(updates)
    on_topic = [
        m.value() for batch in read_backlog(settings, settings.incidents_topic) for m in batch
    ]
    # The embedded broker gives a topic several partitions, which keep order only within an id.
    assert set(on_topic) == set(map(encode, updates))
