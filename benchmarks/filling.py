"""A Redis full of users, written by the service's own workers but with no broker between them."""

from contextlib import closing
from itertools import count

import numpy as np
import polars as pl

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_state import ServiceState
from hometown.adapters.redis_users import UserStore
from hometown.core.restrictions import Restrictions
from hometown.core.rows import tokenise
from hometown.model.model import Model
from hometown.records.answers import Answerer
from hometown.records.updates import Updater
from hometown.records.writer import RecordWriter
from hometown.stream.messages import Lane, Sourced
from hometown.stream.partition import Checkpoint
from hometown.threads import in_parallel
from hometown.workers.bucketer.router import Bucketer
from hometown.workers.olim.shard import Shard

_SHARDS = 4
_EXPIRE_S = 86_400


def fill_redis(url: str, model: Model, posts: pl.DataFrame, users: int) -> None:
    """The posts' authors, again and again under new names, until there are so many users."""
    authors = posts["user_id"].unique(maintain_order=True)
    bucketer = Bucketer(model, dict.fromkeys(Lane, 1) | {Lane.INBOX: _SHARDS})
    with closing(Redis(url)) as redis:
        state = ServiceState(redis)
        updater, store = Updater(model, state.record_layout), UserStore(redis)
        state.add_record_layout(updater.layout)
        writer = RecordWriter(
            updater, Answerer(model), store, Restrictions, lambda: None, _EXPIRE_S
        )

        def write(shard: Shard) -> None:
            if changes := shard.drain():
                for batch in changes.by_user(updater.batch_users):
                    writer.write(batch)

        for copy in count():
            if (left := users - copy * len(authors)) <= 0:
                return
            chosen = posts.filter(pl.col("user_id").is_in(authors[:left].implode()))
            renamed = chosen.with_columns(pl.col("user_id") + f"-{copy}")
            rows = tokenise(renamed, model.gazetteer)
            sourced = Sourced(rows, np.zeros(len(rows), np.int32), np.arange(len(rows)))
            shards = [Shard(model, Checkpoint()) for _ in range(_SHARDS)]
            for lane, number, message in bucketer.route(sourced, [], is_backlog=True):
                if lane is Lane.INBOX:
                    shards[number].read(shards[number].position, message)
            in_parallel(write, shards)
