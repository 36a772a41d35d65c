"""People by area, from posts or from the service's Redis."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from tempfile import TemporaryFile

import polars as pl

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_state import ServiceState
from hometown.api.batch import Columns, ModelOrPath, model_of, read_and_infer, reading
from hometown.api.explaining import model_for
from hometown.api.frames import Frame, Users, handed_back, user_ids
from hometown.api.sources import Reader, Table
from hometown.api.stored import stored_records
from hometown.arrays import Array, Ragged
from hometown.batch.pipeline import Inference
from hometown.counting.activity import Activity
from hometown.counting.areas import LEVELS
from hometown.counting.estimate import Estimate, estimate
from hometown.counting.panel import Panel
from hometown.counting.table import tabulate
from hometown.errors import SettingsError
from hometown.records.codec import Stored, pack
from hometown.records.layout import RecordLayout
from hometown.records.records import Records
from hometown.settings import Settings


def count(
    model: ModelOrPath | None = None,
    posts: Table | None = None,
    *,
    by: str,
    users: Users | None = None,
    match: Iterable[str] | str = (),
    every: str | None = None,
    columns: Columns = None,
    redis: str = Settings.redis,
) -> Frame:
    """People and posts by town, county, state or country, with 90% intervals.

    These are the authors of `posts` or, without posts, the users in Redis.

    >>> counts = hometown.count(model, posts, by="country")
    >>> counts.select("code", "name").row(0)
    ('US', 'United States')
    """
    if by not in LEVELS:
        raise SettingsError(f"Count by {', '.join(LEVELS)}; not by {by!r}.")
    phrases = [match] if isinstance(match, str) else list(match)
    wanted = None if users is None else user_ids(users)
    with reading(columns) as reader:
        found = read_and_estimate(reader, model, posts, wanted, phrases, every, redis)
    return handed_back(published(found, by, has_topic=bool(phrases)), posts, users)


def published(found: Estimate, level: str, *, has_topic: bool) -> pl.DataFrame:
    denominators = () if has_topic else ("all_users", "all_posts")
    return tabulate(found, level).drop("latitude", "longitude", *denominators)


def read_and_estimate(
    reader: Reader,
    model: ModelOrPath | None,
    posts: Table | None,
    users: pl.Series | None = None,
    match: Sequence[str] = (),
    every: str | None = None,
    redis: str = Settings.redis,
) -> Estimate:
    if posts is not None:
        return estimate_from_posts(reader, model, posts, users, match, every)[0]
    if match:
        raise SettingsError("Redis holds no text, so matching words needs the posts.")
    return estimate_from_redis(reader, model, redis, users, every)


def estimate_from_posts(
    reader: Reader,
    model: ModelOrPath | None,
    posts: Table,
    users: pl.Series | None = None,
    match: Sequence[str] = (),
    every: str | None = None,
    *,
    incidents: bool = False,
) -> tuple[Estimate, Inference]:
    activity, chosen = Activity(every, match), model_of(model)
    layout = RecordLayout.of(chosen)
    with TemporaryFile() as file:
        panel = Panel(chosen, file, {layout.id: layout}.__getitem__)

        def keep(_: Ragged, keys: Array, records: Records) -> None:
            panel.add(keys, pack(records, layout))

        found = read_and_infer(
            reader,
            chosen,
            posts,
            users,
            on_rows=activity.add_rows,
            observe=keep,
            incidents=incidents,
        )
        return estimate(panel, _who_counts(activity, panel, users)), found


def estimate_from_redis(
    reader: Reader,
    model: ModelOrPath | None,
    url: str,
    users: pl.Series | None = None,
    every: str | None = None,
) -> Estimate:
    activity = Activity(every)
    with TemporaryFile() as file, closing(Redis(url)) as redis:
        chosen, layout_by_id = model_for(redis, model), cache(ServiceState(redis).record_layout)
        panel = Panel(chosen, file, layout_by_id)
        layout, forgotten = RecordLayout.of(chosen), reader.forgotten()
        for keys, blobs in stored_records(redis, users, forgotten):
            panel.add(keys, blobs)
            records = Stored(blobs).open(layout, layout_by_id)
            authors, time_ms = records.counted_posts(chosen.parameters.timing)
            activity.add_distinct(keys[authors], time_ms)
        return estimate(panel, _who_counts(activity, panel, users))


def _who_counts(activity: Activity, panel: Panel, users: pl.Series | None) -> pl.DataFrame:
    """Those who posted. With no period or topic, also silent ones: if asked for, or if all are."""
    posted = activity.table()
    if not activity.is_whole or (users is None and not posted.is_empty()):
        return posted
    everyone = pl.DataFrame({"user": panel.users})
    return everyone.join(posted, "user", "left").with_columns(pl.col("^.*posts$").fill_null(0))
