"""The posts topic as an archive, for a team that has no other."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from confluent_kafka import Message

from hometown.adapters.kafka_backlog import read_backlog
from hometown.adapters.kafka_inlet import headers_at
from hometown.adapters.registry import decoder_for
from hometown.inputs.posts import ReadReport
from hometown.settings import Settings


def topic_posts(settings: Settings, report: ReadReport) -> Iterator[pl.DataFrame]:
    decoder = decoder_for(settings, report.usage)
    for messages in read_backlog(settings, settings.topic):
        decoded = decoder.decode(list(map(Message.value, messages)), partial(headers_at, messages))
        report.add(f"{settings.topic}, a batch's message", decoded)
        yield decoded.posts
    report.usage.refuse_unmatched(settings.columns)
