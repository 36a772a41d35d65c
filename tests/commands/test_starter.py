"""The commands with no `--model`, and counts from a service's Redis."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hometown as api
from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_state import ServiceState
from hometown.demo.service import Service
from hometown.inputs.messages import encode_posts
from hometown.records.layout import RecordLayout
from tests.support.deployment import send_posts, settle


@pytest.fixture
def few(posts, tmp_path):
    few = posts[:1500].with_columns(profile_location=pl.lit("Boise, Idaho"))
    (tmp_path / "p.jsonl").write_bytes(b"\n".join(encode_posts(few, "json")))
    return few


def test_infer_explains_in_each_format(hometown, few, tmp_path):
    (tmp_path / "u.csv").write_text(f"user_id\n{few['user_id'][0]}\nnobody\n")
    for name in ("a.jsonl", "a.csv"):
        assert hometown(f"infer --posts p.jsonl --users u.csv --explain --out {name}")[0] == 0
    known, unknown = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert "profile" in {reason["source"] for reason in known["explanation"]["reasons"]}
    assert unknown["explanation"] is None
    assert json.loads(pl.read_csv(tmp_path / "a.csv")["explanation"][0]) == known["explanation"]


def test_redis_gives_the_counts_map_and_reasons_that_files_do(hometown, few, settings, tmp_path):
    send_posts(settings, few)
    with Service(None, settings, tmp_path) as service:
        settle(settings, service)
    ask, user = {"by": "state", "every": "day"}, few["user_id"][0]
    live, filed = api.count(redis=settings.redis, **ask), api.count(posts=few, **ask)
    assert_frame_equal(live.drop("posts"), filed.drop("posts"))
    # A record tells a period's posts apart by 14 bits.
    assert live["posts"].sum() == pytest.approx(filed["posts"].sum(), abs=3)
    assert_frame_equal(
        api.locate(user, redis=settings.redis, explain=True),
        api.infer(posts=few, users=user, explain=True),
    )
    for source in (f"--redis {settings.redis}", "--posts p.jsonl"):
        code, said = hometown(f"map {source}")
        assert code == 0 and "People are estimated" in said
        assert '"name":"Idaho"' in (tmp_path / "map.html").read_text()


def test_the_starter_does_not_take_over_a_fitted_models_redis(hometown, model, settings, tmp_path):
    assert hometown(f"map --redis {settings.redis}")[0] == 0
    ServiceState(Redis(settings.redis)).add_record_layout(RecordLayout.of(model))
    for line in ("count --by state --out c.csv", "locate ann --explain"):
        code, said = hometown(f"{line} --redis {settings.redis}")
        assert code == 2 and "--model" in said
    with Service(None, settings, tmp_path, "olim") as service:
        assert service.process.wait(60) == 2 and "--model" in service.log.read_text()
