"""Makes the topics, and checks that Kafka and Redis fit this run."""

import gc
import threading
from collections.abc import Callable
from functools import partial

from hometown.adapters.forgotten_file import read_local_list
from hometown.adapters.forgotten_topic import ForgottenTopic
from hometown.adapters.kafka_client import Cluster
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_restrictions import RestrictionList
from hometown.adapters.redis_state import START_OVER, Deployment, ServiceState
from hometown.errors import StateError
from hometown.model.model import Model
from hometown.runtime import metrics
from hometown.runtime.stage import Context, Stage
from hometown.settings import Settings
from hometown.stream.messages import Lane
from hometown.workers.bucketer.stage import BucketerStage
from hometown.workers.elim.incident_stage import IncidentStage
from hometown.workers.elim.stage import WindowStage
from hometown.workers.feeds.answers import AnswersStage
from hometown.workers.feeds.located import LocatedStage
from hometown.workers.olim.stage import PeriodStage, ShardStage

DEFAULT_SHARDS = 12
_STAGES: dict[str, Callable[[Context], Stage]] = {
    stage.name: stage
    for stage in (
        BucketerStage,
        WindowStage,
        IncidentStage,
        PeriodStage,
        ShardStage,
        AnswersStage,
        LocatedStage,
    )
}


def prepare_stages(
    names: list[str], model: Model, settings: Settings, stopping: threading.Event
) -> list[Stage]:
    redis = Redis(settings.redis)
    state = ServiceState(redis)
    state.check_never_evicts()
    cluster = Cluster(settings)
    partitions = _ensure_topics(cluster, settings)

    inner_topics = [settings.inner_topic(lane) for lane in Lane]
    timing = model.parameters.timing
    deployment = Deployment(
        kafka_cluster=cluster.id,
        topic=settings.topic,
        group=settings.group,
        shards=partitions[Lane.INBOX],
        window_partitions=partitions[Lane.WINDOWS],
        period_partitions=partitions[Lane.PERIODS],
        window_s=timing.window_s,
        period_s=timing.period_s,
        epoch_days=timing.epoch_days,
        inner_topic_ids=" ".join(cluster.describe(topic)[0] for topic in inner_topics),
    )
    group, inbox = settings.consumer_group(ShardStage.name), settings.inner_topic(Lane.INBOX)
    has_run_before = partial(cluster.has_commits, group, inbox, deployment.shards)
    if state.claim(deployment, has_run_before=has_run_before):
        for topic in (settings.topic, settings.dead_topic, *inner_topics):
            cluster.shorten_segments(topic)
    forgotten_topic, restrictions = ForgottenTopic(cluster, settings), RestrictionList(redis)
    restrictions.restore([*forgotten_topic.entries, *read_local_list()])

    metrics.MODEL.labels(model.version).set(1)
    metrics.MODEL_FITTED.set(model.fitted_at_ms / 1000)
    # Batches make many short-lived objects and no cycles; collecting them is time lost.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    gc.set_threshold(1_000_000)
    context = Context(
        settings, model, cluster, redis, partitions, restrictions, forgotten_topic, stopping
    )
    return [_STAGES[name](context) for name in names]


def _ensure_topics(cluster: Cluster, settings: Settings) -> dict[Lane, int]:
    cluster.ensure_topic(settings.topic)
    for topic in (settings.dead_topic, settings.summaries_topic, settings.incidents_topic):
        cluster.ensure_topic(topic, 1)
    for feed in settings.feeds:
        cluster.ensure_topic(settings.feed_topic(feed), compacted=feed == AnswersStage.name)
    inbox = settings.inner_topic(Lane.INBOX)
    shards = cluster.ensure_topic(inbox, settings.shards or DEFAULT_SHARDS)
    if settings.shards not in (None, shards):
        raise StateError(
            f"--shards is {settings.shards}, but {inbox} has {shards} partitions, and users cannot "
            f"change shards. Leave --shards out. {START_OVER}"
        )
    return {
        lane: shards if lane is Lane.INBOX else cluster.ensure_topic(settings.inner_topic(lane))
        for lane in Lane
    }
