"""What the examples in docstrings may use without making it: see `NAMES`."""

import re

import pytest

import hometown
from tests.conftest import (  # noqa: F401
    _no_settings_of_the_developer,
    archive,
    made_once,
    model,
    model_path,
    posts,
    redis,
    world,
)

NAMES = {
    "hometown": lambda fixture: hometown,
    "model": lambda fixture: fixture("model"),
    "posts": lambda fixture: fixture("posts"),
    "labels": lambda fixture: fixture("world").labels,
    "redis_url": lambda fixture: fixture("redis").url,
}


@pytest.fixture(autouse=True)
def _names_of_the_example(request, doctest_namespace):
    if "hometown.api" in request.node.name:
        source = "".join(example.source for example in request.node.dtest.examples)
        for name in NAMES.keys() & re.findall(r"\w+", source):
            doctest_namespace[name] = NAMES[name](request.getfixturevalue)
