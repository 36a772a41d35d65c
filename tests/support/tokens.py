"""Functions for `oauth_cb`. Kafka's built-in validator takes unsigned JSON web tokens."""

import json
import time
from base64 import urlsafe_b64encode

calls = []


def unsigned(config, life_s=600):
    now_s = time.time()
    parts = [{"alg": "none"}, {"sub": config, "iat": int(now_s), "exp": int(now_s + 600)}]
    encoded = [urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, ""]), now_s + life_s


def failing_once(config):
    calls.append(config)
    if len(calls) == 2:
        raise ConnectionError("the token service is away")
    return unsigned(config, life_s=2)
