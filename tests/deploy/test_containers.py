"""No container is started here: the files are checked by their tools and against the command."""

import json
import re
import shutil
import sys

import pytest
import typer
import yaml

from hometown.commands.main import app
from hometown.service.supervisor import STAGES_BY_ROLE
from tests.deploy.files import DEPLOY, ROOT, output_of, read_yaml

pytestmark = pytest.mark.tools

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_PORT = int(re.search(r"HOMETOWN_METRICS=0\.0\.0\.0:(\d+)", DOCKERFILE)[1])
IMAGE_USER = int(re.search(r"^USER (\d+)$", DOCKERFILE, re.MULTILINE)[1])


@pytest.fixture(scope="module")
def services():
    written = output_of("docker-compose", "config", "--format", "json", cwd=ROOT)
    return json.loads(written)["services"]


@pytest.fixture(scope="module")
def manifests():
    return output_of("kustomize", "build", DEPLOY / "kubernetes")


def parsed_by_run(arguments, environment):
    """The options that `hometown run` finds. It must know every HOMETOWN_* variable."""
    run = typer.main.get_command(app).commands[arguments[0]]
    known = {option.envvar for option in run.params}
    assert {name for name in environment if name.startswith("HOMETOWN_")} <= known
    return run.make_context("run", list(arguments[1:])).params


def test_compose_publishes_ports_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4


def test_compose_mounts_files_that_exist(services):
    mounts = [*services["prometheus"]["volumes"], *services["grafana"]["volumes"]]
    folders = [ROOT / mount["source"] for mount in mounts if mount["type"] == "bind"]
    assert [folder.is_dir() for folder in folders] == [True] * 3


def test_composes_redis_persists_and_never_evicts(services):
    command = " ".join(services["redis"]["command"])
    assert "--appendonly yes" in command
    assert "--maxmemory-policy noeviction" in command
    assert services["redis"]["volumes"][0]["target"] == "/data"


def test_compose_runs_and_scrapes_every_role(services):
    for role in STAGES_BY_ROLE:
        service = services[role]
        options = parsed_by_run(service["command"], service["environment"])
        assert options["role"] == role
        assert str(options["model"]) == service["volumes"][0]["target"]
        listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        assert f"://{service['environment']['HOMETOWN_KAFKA']}" in listeners
    (job,) = read_yaml(DEPLOY / "prometheus" / "prometheus.yml")["scrape_configs"]
    (targets,) = job["dns_sd_configs"]
    assert (targets["names"], targets["port"]) == (list(STAGES_BY_ROLE), IMAGE_PORT)


def test_the_manifests_fit_the_kubernetes_schemas(manifests, tmp_path):
    (tmp_path / "all.yaml").write_text(manifests)
    said = output_of(sys.executable, "-m", "kubernetes_validate", "--strict", tmp_path / "all.yaml")
    assert said.count(" passed ") == 2 + len(STAGES_BY_ROLE)


def test_kubernetes_runs_every_role_with_probes_and_limits(manifests):
    settings, *deployments, refit = yaml.safe_load_all(manifests)
    pod = refit["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert (
        pod["containers"][0]["envFrom"][0]["configMapRef"]["name"] == settings["metadata"]["name"]
    )
    roles = []
    for deployment in deployments:
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        roles.append(parsed_by_run(container["args"], settings["data"])["role"])
        assert pod["securityContext"]["runAsUser"] == IMAGE_USER != 0
        assert container["ports"][0]["containerPort"] == IMAGE_PORT
        assert container["livenessProbe"]["httpGet"]["path"] == "/healthz"
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    assert roles == list(STAGES_BY_ROLE)


def test_the_files_that_the_image_copies_make_a_wheel(tmp_path):
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    allowed = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    for name in " ".join(copies).split():
        assert f"!{name}" in allowed
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)
        else:
            shutil.copy(ROOT / name, tmp_path)
    output_of(sys.executable, "-m", "uv", "build", "--wheel", cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    (image,) = read_yaml(DEPLOY / "kubernetes" / "kustomization.yaml")["images"]
    assert wheel.name.startswith(f"hometown-{image['newTag']}-")


def test_olims_memory_limit_covers_the_peak_that_the_docs_measured():
    peak_mb = re.search(r"OLIM's peak .*\| ([\d,]+) MB", (ROOT / "docs/speed.md").read_text())[1]
    roles = yaml.safe_load_all((DEPLOY / "kubernetes/roles.yaml").read_text())
    (olim,) = (role for role in roles if role["metadata"]["name"] == "hometown-olim")
    limit = olim["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["memory"]
    assert int(limit.removesuffix("Gi")) * 1024 > 1.25 * int(peak_mb.replace(",", ""))
