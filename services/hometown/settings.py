"""How to reach the servers, and how to run. What the methods do is set in the model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

_URL_PASSWORDS = (re.compile(r"^[^:]*://[^:]*:(.+)@"), re.compile(r"[?&]\w*password=([^&]+)"))
_URL_SECRETS = re.compile(r"(?<=://).*@|\?.*")
_SECRET_PROPERTY = re.compile(r"password|secret|key\.pem|passphrase|jaas|oauthbearer\.config")


@dataclass(frozen=True)
class Settings:
    kafka: str = "localhost:9092"
    kafka_properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    redis: str = field(default="redis://localhost:6379", repr=False)
    registry: str | None = field(default=None, repr=False)
    topic: str = "posts"
    group: str = "hometown"
    metrics: str = "127.0.0.1:9464"
    shards: int | None = None
    bare_avro: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    lateness_s: float = 60.0
    idle_s: float = 30.0
    min_confidence: float = 0.0
    expire_days: float = 90.0
    skip_lost: bool = False
    answers_topic: bool = False
    located_topic: bool = False
    feed_encoding: str = "json"

    def inner_topic(self, lane: str) -> str:
        return f"{self.topic}.{self.group}-{lane}"

    @property
    def dead_topic(self) -> str:
        return f"{self.topic}.dead"

    @property
    def forgotten_topic(self) -> str:
        return f"{self.topic}.forgotten"

    @property
    def summaries_topic(self) -> str:
        return self.inner_topic("summaries")

    @property
    def incidents_topic(self) -> str:
        return f"{self.topic}.incidents"

    def feed_topic(self, name: str) -> str:
        return f"{self.topic}.{name}"

    @property
    def feeds(self) -> list[str]:
        """The optional topics that are asked for. Each has a stage of the same name."""
        return ["answers"] * self.answers_topic + ["located"] * self.located_topic

    def consumer_group(self, stage: str) -> str:
        return f"{self.group}.{self.topic}.{stage}"

    def redact(self, text: str) -> str:
        """The text without any secret of these settings, whichever library wrote it."""
        secrets = [v for name, v in self.kafka_properties.items() if _SECRET_PROPERTY.search(name)]
        for url in (self.redis, self.registry or ""):
            found = [each for pattern in _URL_PASSWORDS for each in pattern.findall(url)]
            secrets += [*found, *map(unquote, found)]
        for secret in filter(None, secrets):
            text = text.replace(secret, "***")
        return text


def public_url(url: str) -> str:
    """A URL without its credentials and options."""
    return _URL_SECRETS.sub("", url)
