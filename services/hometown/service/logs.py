"""Logs for services: one JSON object a line, with no secret in it."""

import json
import logging
from datetime import UTC, datetime

from hometown.settings import Settings


class _JsonFormatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": record.processName,
            "message": self._settings.redact(super().format(record)),
        }
        return json.dumps(entry, ensure_ascii=False)


def log_as_json(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(settings))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log every call to the registry.
