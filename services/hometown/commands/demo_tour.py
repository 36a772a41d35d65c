"""What `hometown demo` does and shows."""

import signal
import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_events import EventStream
from hometown.adapters.redis_incidents import IncidentStream
from hometown.api.alerts import Filter, Follower
from hometown.api.batch import fit
from hometown.api.reading import stored_answers
from hometown.commands.console import (
    Steps,
    describe_event,
    describe_incident,
    describe_town,
    progress,
)
from hometown.demo.lifeline import Lifeline
from hometown.demo.servers import EmbeddedBroker, PrivateRedis
from hometown.demo.service import Service
from hometown.errors import HometownError
from hometown.model.folder import save_model
from hometown.service.publishing import open_topic, publish
from hometown.service.settling import Settling
from hometown.settings import Settings
from hometown.synthetic.events import TOPICS, PlantedEvent
from hometown.synthetic.world import START_MS, World

_USERS, _ARCHIVE_POSTS, _STREAMED_POSTS = 2000, 20_000, 20_000
_SHOWN = 4
_QUAKE_POSTS, _QUAKE_MS = 120, 5000
_PATIENCE_S = 60


def take_tour(*, keep: bool) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))  # So that the servers are stopped.
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="hometown-demo-")))
        stack.callback(Lifeline("rm", "-rf", str(folder)).release)
        redis = stack.enter_context(PrivateRedis(folder))
        broker = stack.enter_context(EmbeddedBroker())
        settings = Settings(kafka=broker.address, redis=redis.url, idle_s=1)
        world = World(_USERS)
        with progress("Fitting a model") as steps:
            archive = world.posts(_ARCHIVE_POSTS, start_ms=START_MS - 86_400_000, events=[])
            model = fit(
                labels=world.labels, posts=pl.concat(archive), edges=pl.concat(world.edges())
            )
            save_model(model, folder / "model")
            steps.begin("Starting the service")
            service = stack.enter_context(Service(folder / "model", settings, folder))
            service.wait_until_ready()
            _stream(world, settings, service, steps)
        _show(settings, service, redis.port)
        _show_an_incident_opening(world, settings)
        if keep:
            print(f"\nStill running, with Kafka at {broker.address}. Ctrl-C stops it.", flush=True)
            with suppress(KeyboardInterrupt):
                signal.pause()
        else:
            print(
                "\nEverything is stopped now. `hometown demo --keep` stays up for these commands."
            )


def _stream(world: World, settings: Settings, service: Service, steps: Steps) -> None:
    steps.begin("Streaming posts through Kafka", total=_STREAMED_POSTS)
    publish(open_topic(settings), settings.topic, world.posts(_STREAMED_POSTS))
    settling = Settling(settings)
    while not settling.is_settled():
        steps.reach(round(service.metric("hometown_posts_total")))
        time.sleep(0.2)


def _show_an_incident_opening(world: World, settings: Settings) -> None:
    follower = Follower(
        IncidentStream(Redis(settings.redis)),
        Filter(since=datetime.now(UTC) - timedelta(minutes=1)),
    )
    town = world.events(_STREAMED_POSTS)[0].geonames_id
    start_ms = time.time_ns() // 1_000_000 - _QUAKE_MS
    quake = PlantedEvent(town, TOPICS[0], start_ms, posts=_QUAKE_POSTS, duration_ms=_QUAKE_MS)
    count = 4 * _QUAKE_POSTS
    posts = world.posts(
        count, start_ms=start_ms, posts_per_second=count / _QUAKE_MS * 1000, events=[quake]
    )
    print("\nNow the people of one town feel an earthquake.", flush=True)
    publish(open_topic(settings), settings.topic, posts)
    sent_at = time.monotonic()
    while (waited_s := time.monotonic() - sent_at) < _PATIENCE_S:
        for incident in follower.poll():
            print(f"An incident opens {time.monotonic() - sent_at:.1f} s later:")
            print(f"  {describe_incident(incident)}")
            print(f"Follow them yourself:\n  hometown incidents --follow --redis {settings.redis}")
            return
    raise HometownError(f"No incident opened in {waited_s:.0f} s.")


def _show(settings: Settings, service: Service, redis_port: int) -> None:
    events = EventStream(Redis(settings.redis)).latest()
    answers = stored_answers(settings.redis)
    inferred = answers.filter(pl.col("source") != "label")
    applied = round(service.metric("hometown_posts_total", outcome="applied"))
    print(f"Streamed {applied:,} generated posts by {_USERS:,} generated users.\n")
    print(f"Local events: {len(events)}")
    for event in events[:_SHOWN]:
        print(f"  {describe_event(event)}")
    print(
        f"\nLocated: {len(inferred):,} users, besides {len(answers) - len(inferred):,} known homes"
    )
    for answer in inferred.head(_SHOWN).iter_rows(named=True):
        print(
            f"  {answer['user_id']:<9} {describe_town(answer):<34} "
            f"confidence {answer['confidence']:.2f}  from {answer['source']}"
        )
    print("\nRead them yourself:")
    print(f"  redis-cli -p {redis_port} HGET hometown:user:{inferred['user_id'][0]} location")
    print(f"  redis-cli -p {redis_port} XREVRANGE hometown:events + - COUNT 3")
    print(f"  curl -s {service.url}/metrics")
