import re
from html.parser import HTMLParser

import polars as pl
import pytest

from hometown.geo import gazetteer
from hometown.reports.evaluation import evaluation_page
from hometown.reports.map import map_page
from hometown.synthetic.world import World
from tests.reports.samples import HOSTILE, evaluation_of, events_in, town_counts


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, name, attributes):
        self.found.append({"tag": name, **dict(attributes)})

    def of_class(self, style):
        return [each for each in self.found if style in each.get("class", "").split()]


@pytest.fixture(scope="module")
def world():
    return World(2000)


def counts(**users_by_place):
    towns = gazetteer.world().towns.sort("population", descending=True)
    return pl.concat(
        towns.filter(place=place).head(1).with_columns(users=users)
        for place, users in users_by_place.items()
    )


def test_a_small_town_leaves_no_trace_on_the_map():
    page = map_page(counts(Denver=10, Boston=500, Lisbon=9), [])
    assert "Denver" in page
    assert "9 users in all" in page
    assert page == map_page(counts(Denver=10, Boston=500, Tokyo=4, Nairobi=5), [])


def test_a_circle_has_the_area_of_its_users():
    large, small = Elements(map_page(counts(Denver=100, Boston=400), [])).of_class("town")
    assert float(large["r"]) == 2 * float(small["r"])
    assert float(large["cx"]) > float(small["cx"])
    assert float(large["cy"]) < float(small["cy"])


def test_towns_on_both_sides_of_the_180th_meridian_are_neighbours():
    page = map_page(counts(Suva=20, Apia=10), [])
    suva, apia = Elements(page).of_class("town")
    assert float(suva["cx"]) < float(apia["cx"])
    assert ">100 km<" in page


@pytest.mark.parametrize("users", [3, 30])
def test_one_town_or_none_is_still_a_map(users):
    page = map_page(counts(Denver=users), [])
    assert len(Elements(page).of_class("town")) == (users >= 10)
    assert "M" in Elements(page).of_class("land")[0]["d"]
    assert not re.search(r"\b(nan|inf)\b", page)


def test_events_are_listed_newest_first(world):
    events = events_in(world)
    page = map_page(town_counts(world).clear(), events)
    places = [page.rindex(", ".join(event["terms"])) for event in events]
    assert places == sorted(places, reverse=True)


def test_text_stays_text(world):
    events = [{**events_in(world)[0], "terms": [HOSTILE], "place": HOSTILE}]
    towns = town_counts(world).with_columns(place=pl.lit(HOSTILE))
    for page in map_page(towns, events), evaluation_page(evaluation_of(world, design=HOSTILE)):
        assert "&lt;script&gt;" in page
        assert not {"script", "img"} & {each["tag"] for each in Elements(page).found}


def test_an_evaluation_shows_its_figures(world):
    result = evaluation_of(world)
    page = evaluation_page(result)
    assert f"<dd>{result.accuracy:.1%}</dd>" in page
    assert f"<dd>{result.median_km:,.0f} km</dd>" in page
    assert len(Elements(page).of_class("town")) == len(result.towns)


def test_an_evaluation_with_no_answers_says_so(world):
    page = evaluation_page(evaluation_of(world, answered=0))
    assert "Over 0 answers" in page
    assert "Error over time" not in page
