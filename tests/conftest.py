"""One small generated world, its model, and real servers."""

import fcntl
import os
import uuid

import polars as pl
import pytest
from hypothesis import settings as hypothesis_settings

import hometown
from hometown.demo.servers import EmbeddedBroker, PrivateRedis
from hometown.demo.service import Service
from hometown.settings import Settings
from hometown.synthetic.world import START_MS, World
from tests.support.deployment import QUICK_GROUPS
from tests.support.kafka import ApacheKafka

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--broker", choices=["embedded", "apache"], default="embedded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "apache_only" in getattr(item, "fixturenames", ()):
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("HOMETOWN_")]:
            patch.delenv(name)
        patch.setenv("XDG_STATE_HOME", os.devnull)
        yield


@pytest.fixture
def state_home(tmp_path, monkeypatch):
    """A place for the local copy of the forgotten list."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` gives a path that one of the workers wrote with `make(path)`."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def path_of(name, make):
        path = shared / f"once-{name}"
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                make(path)
        return path

    return path_of


@pytest.fixture(scope="session")
def world():
    return World(1500, seed=1)


@pytest.fixture(scope="session")
def archive(world):
    return pl.concat(world.posts(15_000, start_ms=START_MS - 86_400_000, events=[]))


@pytest.fixture(scope="session")
def model_path(world, archive, made_once):
    def fit(path):
        model = hometown.fit(labels=world.labels, posts=archive, edges=pl.concat(world.edges()))
        hometown.save_model(model, path)

    return made_once("model", fit)


@pytest.fixture(scope="session")
def model(model_path):
    return hometown.load_model(model_path)


@pytest.fixture(scope="session")
def posts(world):
    """Eleven hours of posts, with local events among them."""
    return pl.concat(world.posts(12_000, posts_per_second=0.3))


@pytest.fixture(scope="session")
def broker(request, tmp_path_factory):
    is_apache = request.config.getoption("--broker") == "apache"
    with (
        ApacheKafka(tmp_path_factory.mktemp("kafka")) if is_apache else EmbeddedBroker() as running
    ):
        yield running


@pytest.fixture
def apache_only(request):
    if request.config.getoption("--broker") != "apache":
        pytest.skip("the embedded broker cannot do this; run with --broker apache")


@pytest.fixture
def redis(tmp_path):
    with PrivateRedis(tmp_path, "--appendonly", "yes") as running:
        yield running


@pytest.fixture
def settings(broker, redis):
    """A topic of the test's own, and timeouts that suit a test."""
    topic = f"posts-{uuid.uuid4().hex[:8]}"
    return Settings(broker.address, QUICK_GROUPS, redis.url, topic=topic, shards=4, idle_s=1)


@pytest.fixture
def service(model_path, settings, tmp_path):
    """All three roles. They start when the test enters this as a context manager."""
    return Service(model_path, settings, tmp_path)
