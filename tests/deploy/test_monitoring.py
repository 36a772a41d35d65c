import json
import math
import re
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import urlopen

import polars as pl
import pytest
from prometheus_client import Counter, Histogram
from prometheus_client.metrics import MetricWrapperBase

from hometown.demo.servers import free_port
from hometown.runtime import metrics
from hometown.synthetic.world import START_MS
from tests.deploy.files import DEPLOY, RULES, dashboard_queries, output_of, read_yaml, rules
from tests.support.deployment import send_posts, settle, wait_for

RULE_TESTS = DEPLOY / "prometheus" / "rules_test.yml"
ROUND_MS = 4 * 3_600_000


def declared_labels():
    """The label names of every series that the service or a recording rule gives."""
    declared = {rule["record"]: set() for rule in rules() if "record" in rule}
    for metric in vars(metrics).values():
        if isinstance(metric, MetricWrapperBase):
            endings = {Counter: ["_total"], Histogram: ["_bucket", "_sum", "_count"]}
            for ending in endings.get(type(metric), [""]):
                declared[metric.describe()[0].name + ending] = set(metric._labelnames)
    return declared


def test_every_metric_and_label_that_a_query_names_exists():
    declared = declared_labels()
    for query in [*dashboard_queries(), *(rule["expr"] for rule in rules())]:
        selectors = re.findall(r"(hometown[\w:]+)(\{.*?\})?", query)
        assert selectors, query
        for name, matchers in selectors:
            assert name in declared, query
            assert set(re.findall(r"(\w+)=", matchers)) <= declared[name], query
        grouped_by = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        assert set(grouped_by) <= {"le"}.union(*(declared[name] for name, _ in selectors)), query


def test_every_alert_is_tested_both_firing_and_quiet():
    cases = [case for test in read_yaml(RULE_TESTS)["tests"] for case in test["alert_rule_test"]]
    alerts = [rule["alert"] for rule in rules() if "alert" in rule]
    tested = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert tested == {(alert, fires) for alert in alerts for fires in (True, False)}


@pytest.mark.tools
def test_promtool_accepts_the_configuration_and_the_alerts_fire_as_tested():
    assert "SUCCESS" in output_of("promtool", "check", "config", RULES.with_name("prometheus.yml"))
    assert "SUCCESS" in output_of("promtool", "test", "rules", RULE_TESTS)


@contextmanager
def prometheus(target, folder):
    """A real Prometheus with the shipped rules. Gives a function that asks its HTTP API."""
    configuration = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "hometown", "static_configs": [{"targets": [target]}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(configuration))
    address = f"127.0.0.1:{free_port()}"

    def ask(path, **parameters):
        with urlopen(
            f"http://{address}/api/v1/{path}?{urlencode(parameters)}", timeout=30
        ) as reply:
            return json.load(reply)["data"]

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=series", "--log.level=warn"]
    command = ["prometheus", *flags, f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield ask
        finally:
            process.kill()


@pytest.mark.tools
def test_prometheus_scrapes_the_service_and_every_panel_has_data(
    service, settings, world, tmp_path
):
    def values(query):
        query = query.replace("$__rate_interval", "10m").replace("$__range", "1h")
        found = [float(series["value"][1]) for series in ask("query", query=query)["result"]]
        return [value for value in found if math.isfinite(value)]

    def stream(number):
        start_ms = START_MS + number * ROUND_MS
        batches = world.posts(4000, start_ms=start_ms, posts_per_second=4000 / ROUND_MS * 1000)
        send_posts(settings, pl.concat(batches))
        settle(settings, service)
        settled_at = time.time()
        wait_for(lambda: any(at > settled_at for at in values("timestamp(up)")))
        # Rules see a scrape only at their next evaluation.
        scraped_at = time.time()
        wait_for(
            lambda: min(values("timestamp(hometown:model_age:seconds)") or [0]) > scraped_at + 1
        )

    with service, prometheus(service.url.removeprefix("http://"), tmp_path) as ask:
        # A rate needs a series to exist at one scrape, and to have grown by a later one.
        stream(0)
        stream(1)
        assert [query for query in dashboard_queries() if not values(query)] == []
        assert values("sum(hometown_posts_total)") == [8000]
        assert {rule["health"] for g in ask("rules")["groups"] for rule in g["rules"]} == {"ok"}
        assert values('ALERTS{severity="critical"}') == []
