"""Imports point one way, and the roles know no server."""

import ast
from pathlib import Path

import pytest

import hometown

PACKAGE = Path(hometown.__file__).parent
LAYERS = [
    {"kernels", "threads", "settings", "errors"},
    {"arrays", "cache", "writing"},
    {"geo", "text"},
    {"places"},
    {"core"},
    {"methods", "inputs"},
    {"channels"},
    {"estimators"},
    {"model", "outputs", "synthetic"},
    {"records"},
    {"stream"},
    {"adapters", "fitting"},
    {"runtime"},
    {"workers"},
    {"batch"},
    {"service", "evaluation", "counting"},
    {"demo", "reports", "api"},
    {"commands"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in sorted(names)}


def imports_of(part):
    for path in [*PACKAGE.glob(f"{part}/**/*.py"), *PACKAGE.glob(f"{part}.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


def test_every_part_has_a_layer():
    parts = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py."))}
    assert parts - {"schemas"} == set(LEVELS)


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_imports_only_lower_layers(part):
    used = {name[1] for name in imports_of(part) if name[0] == "hometown"} - {part}
    assert {other for other in used if LEVELS[other] >= LEVELS[part]} == set()


PURE_WORKERS = [
    f"workers/{path.parent.name}/{path.stem}"
    for path in sorted(PACKAGE.glob("workers/*/*.py"))
    if path.stem not in ("stage", "incident_stage", "sources", "sweep", "audit")
    and path.parent.name != "feeds"
]


@pytest.mark.parametrize("part", [*PURE_WORKERS, "batch"])
def test_a_worker_reaches_servers_only_through_its_stage(part):
    used = {name[name[0] == "hometown"] for name in imports_of(part)}
    assert not used & {"adapters", "runtime", "confluent_kafka", "redis"}


@pytest.mark.parametrize("part", [part for part in LEVELS if LEVELS[part] <= LEVELS["stream"]])
def test_the_core_knows_no_server(part):
    assert not {name[0] for name in imports_of(part)} & {
        "confluent_kafka",
        "redis",
        "prometheus_client",
    }
