"""Counts of generated users. They show that the sums are right, not how accurate they are."""

import re
import shlex
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hometown
from hometown.commands.main import app
from hometown.counting.cells import Cells
from hometown.counting.shift import Shifts
from hometown.errors import InputError, SettingsError
from hometown.methods.claims.prior import population_prior

MONDAY, NEXT_SUNDAY = "2026-03-02T00:00Z", "2026-03-15T23:59Z"


def crowd(name, size, profile, text="nice day", timestamp=MONDAY, **more):
    post = {"profile_location": profile, "text": text, "timestamp": timestamp, "is_bot": False}
    return [post | more | {"user_id": f"{name}{number}"} for number in range(size)]


@pytest.fixture(scope="module")
def plain():
    return pl.DataFrame(
        crowd("a", 60, "Austin, TX", "I have the #Flu")
        + crowd("a", 60, "Austin, TX", "I have the #Flu")
        + crowd("a", 30, "Austin, TX", "so sore, my throat", NEXT_SUNDAY)
        + crowd("b", 40, "Austin, TX", "fluent and sore")
        + crowd("c", 25, "Denver, CO", "flu again")
        + crowd("d", 4, "Lisbon, Portugal", "flu")
        + crowd("bot", 50, "Boston, MA", "flu", is_bot=True)
    )


@pytest.mark.parametrize(
    ("by", "code", "name"),
    [
        ("town", "4671654", "Austin, TX, US"),
        ("county", "48453", "Travis County, TX, US"),
        ("state", "US-TX", "Texas"),
        ("country", "US", "United States"),
    ],
)
def test_everyone_but_bots_counts_once_and_small_areas_are_pooled(plain, by, code, name):
    counts = hometown.count(posts=plain, by=by)
    assert counts.columns == ["code", "name", "period", "users", "users_low", "users_high", "posts"]
    assert counts.row(0)[:3] == (code, name, None) and counts.row(-1)[:2] == (None, "other")
    assert counts["users"].sum() == pytest.approx(129, abs=1)
    assert counts["posts"].sum() == pytest.approx(159, abs=1)
    assert counts["users"][:-1].min() >= 10 and not re.search(
        "Boston|Mass|Lisb|Portu", counts.write_csv()
    )
    assert counts.select(pl.col("users").is_between("users_low", "users_high").all()).item()


def test_a_topic_by_week_has_its_denominators(plain):
    ask = {"by": "state", "every": "week", "match": ["FLU", "sore throat"]}
    counts = hometown.count(posts=plain, **ask)
    totals = counts.group_by("period", maintain_order=True).agg(pl.col("users", "all_users").sum())
    assert totals["period"].to_list() == [date(2026, 3, 2), date(2026, 3, 9)]
    assert totals.drop("period").to_numpy() == pytest.approx(np.array([[89, 129], [30, 30]]), abs=1)
    texas = counts.filter(code="US-TX").row(0, named=True)
    assert texas["users"] / texas["all_users"] == pytest.approx(0.6, abs=0.03)

    shuffled = pd.DataFrame(plain.sample(fraction=1, shuffle=True, seed=0).to_dicts())
    as_pandas = hometown.count(posts=shuffled, **ask)
    assert as_pandas["users"].to_list() == counts["users"].to_list()


def test_a_topic_that_nobody_wrote_on_and_a_panel_of_strangers(plain):
    counts = hometown.count(posts=plain, by="state", match="measles")
    assert counts.select("name", "users", "all_users").rows() == [("other", 0, 129)]
    with pytest.raises(InputError, match="nobody to count"):
        hometown.count(posts=plain, by="state", users=["stranger"])
    with pytest.raises(SettingsError, match="town, county"):
        hometown.count(posts=plain, by="city")


def test_users_with_no_evidence_live_where_the_rest_of_their_group_does():
    posts = crowd("a", 200, "Manchester, England") + crowd("b", 200, None)
    counts = hometown.count(posts=pl.DataFrame(posts), by="country")
    assert counts["code"][0] == "GB" and counts["users"][0] > 350


def test_labelled_users_are_certain(model, world):
    counts = hometown.count(
        model, pl.DataFrame(crowd("x", 1, None)), by="state", users=world.labels
    )
    assert counts["users"].sum() == len(world.labels)
    assert_frame_equal(counts.select("users"), counts.select(users="users_low"))
    assert_frame_equal(counts.select("users"), counts.select(users="users_high"))


@pytest.mark.parametrize("seed", range(3))
def test_a_shift_of_the_prior_is_found_and_none_is_invented(seed):
    random, cells = np.random.default_rng(seed), Cells.around(population_prior())
    prior, shifts = (
        population_prior() @ cells.matrix,
        Shifts(cells, population_prior(), has_labels=True),
    )
    first = prior.argmax()

    def share_counted(true):
        """Each user names their cell four times in ten, and otherwise any, by the prior."""
        homes, noise = (random.choice(len(prior), 3000, p=each) for each in (true, prior))
        said = np.where(random.random(3000) < 0.4, homes, noise)
        beliefs = 0.4 * np.eye(len(prior))[said] + 0.6 * prior
        weighted = beliefs * shifts.ratio(beliefs)
        return (weighted[:, first] / weighted.sum(1)).mean()

    assert share_counted(prior) == pytest.approx(prior[first], abs=0.01)
    moved = 0.4 * prior + 0.6 * np.eye(len(prior))[first]
    assert share_counted(moved) == pytest.approx(
        moved[first], abs=0.15
    )  # The plain sum is 0.5 off.


def test_the_how_to_runs_as_written(plain, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/counting.md").read_text()
    command, example = re.findall(r"```(?:sh|python)\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    plain.with_columns(pl.col("text").str.replace("(?i)flu", "quake")).write_ndjson("archive.jsonl")
    Path("population.csv").write_text("code,population\nUS-TX,30000000\nUS-CO,6000000\n")
    app(shlex.split(command)[1:], standalone_mode=False)
    exec(example, names := {})
    rates = names["rates"].sort("name")
    assert rates["name"].to_list() == ["Colorado", "Texas"]
    assert rates["users_a_million"].to_list() == pytest.approx([25 / 6, 60 / 30], rel=0.2)


def test_a_remote_state_does_not_fill_up_with_the_nearest_city():
    posts = crowd("a", 300, "San Francisco, CA") + crowd("b", 700, None)
    counts = hometown.count(posts=pl.DataFrame(posts), by="state")
    assert counts["code"][0] == "US-CA" and counts.filter(code="US-HI")["users"].sum() < 30
