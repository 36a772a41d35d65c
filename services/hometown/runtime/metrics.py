"""Every metric. Labels are fixed words, never a user's id or text.

The roles of one `run` are processes, so each gauge says how their values combine.
"""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300)

POSTS = Counter(
    "hometown_posts_total",
    "Messages of the posts topic by outcome (applied, skipped or dead) and reason.",
    ["outcome", "reason"],
)
LATE_POSTS = Counter(
    "hometown_late_posts_total",
    "Posts that came too late for their window's events or their period's TL-words.",
    ["bucket"],
)
MISDATED_POSTS = Counter(
    "hometown_misdated_posts_total",
    "Posts stamped ahead of the clock, half an hour behind it with no backlog, or implausibly.",
    ["clock"],
)
WORDS = Counter("hometown_words_total", "Words read, by whether the model knows them.", ["known"])
IGNORED = Counter(
    "hometown_ignored_values_total", "Optional values that were unreadable.", ["field"]
)

LAG = Gauge(
    "hometown_consumer_lag_messages",
    "Messages that a stage has yet to read.",
    ["stage"],
    multiprocess_mode="livesum",
)
WATERMARK_DELAY = Gauge(
    "hometown_watermark_delay_seconds",
    "How far a stage's slowest watermark is behind the wall clock; 0 before there is one.",
    ["stage"],
    multiprocess_mode="livemax",
)
OPEN_BUCKETS = Gauge(
    "hometown_open_buckets",
    "Windows or periods that a stage holds unfinished, summed over its partitions.",
    ["stage"],
    multiprocess_mode="livesum",
)
PARTITIONS = Gauge(
    "hometown_partitions", "Partitions that a stage holds.", ["stage"], multiprocess_mode="livesum"
)
WAITING = Gauge(
    "hometown_waiting",
    "1 while a stage waits: on start, kafka, redis, redis_memory or registry.",
    ["stage", "on"],
    multiprocess_mode="livemax",
)
HEARTBEAT = Gauge(
    "hometown_heartbeat_timestamp_seconds",
    "When a stage last worked, or tried a server that it waits on.",
    ["stage"],
    multiprocess_mode="livemax",
)

BUCKET_POSTS = Histogram(
    "hometown_bucket_posts",
    "Posts in each closed window, and placed posts in each closed period.",
    ["stage"],
    buckets=(10, 100, 1e3, 1e4, 1e5, 1e6, 1e7),
)
BUCKET_SECONDS = Histogram(
    "hometown_bucket_seconds",
    "Time to find a window's events or a period's TL-words.",
    ["stage"],
    buckets=_SECONDS,
)
REFUSED_WINDOWS = Counter("hometown_refused_windows_total", "Windows past the limit of posts.")
EVENTS = Counter("hometown_events_total", "Local events found.")
INCIDENTS = Counter("hometown_incidents_total", "Incidents that have reached a status.", ["status"])
ACTIVE_INCIDENTS = Gauge(
    "hometown_active_incidents",
    "Incidents that are provisional or open now.",
    ["status"],
    multiprocess_mode="livesum",
)
TL_WORDS = Counter("hometown_tl_words_total", "Temporally local words found.")

USERS_UPDATED = Counter(
    "hometown_users_updated_total",
    "Records written, by whether they hold an answer.",
    ["answered"],
)
REDIS_WRITE_SECONDS = Histogram(
    "hometown_redis_write_seconds", "Time to write one batch of records.", buckets=_SECONDS
)

MODEL = Gauge("hometown_model_info", "The model in use.", ["version"], multiprocess_mode="livemax")
MODEL_FITTED = Gauge(
    "hometown_model_fitted_timestamp_seconds",
    "When the model in use was fitted.",
    multiprocess_mode="livemax",
)
AUDITED_USERS = Gauge(
    "hometown_audited_users",
    "Labelled users whom fit set aside: all, those answered, and those answered within 161 km.",
    ["state"],
    multiprocess_mode="livesum",
)
AUDITED_CONFIDENCE = Gauge(
    "hometown_audited_confidence",
    "The answered audited users' confidences, summed: how many of them should be right.",
    multiprocess_mode="livesum",
)
