import shutil
from itertools import combinations

import polars as pl
import pytest

from hometown.reports.evaluation import evaluation_page
from hometown.reports.map import map_page
from hometown.synthetic.world import World
from tests.reports.samples import HOSTILE, evaluation_of, events_in, town_counts

pytestmark = pytest.mark.tools

BOXES = "shapes => shapes.map(shape => shape.getBoundingClientRect().toJSON())"
OUTSIDE_THEIR_PICTURE = """shapes => shapes.filter(shape => {
    const box = shape.getBoundingClientRect(), frame = shape.closest('svg').getBoundingClientRect();
    return box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
}).map(shape => shape.outerHTML)"""


@pytest.fixture(scope="module")
def world():
    return World(3000)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline, and checks that it asked for nothing and logged no complaint."""
    path, requests, complaints = tmp_path / "page.html", [], []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))

        def show(page, width=1360):
            path.write_text(page)
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(path.as_uri())
            return tab

        yield show
    assert set(requests) == {path.as_uri()}
    assert not complaints


def test_the_map_stands_beside_its_table(show, world):
    counts = town_counts(world)
    tab = show(map_page(counts, events_in(world)))
    assert tab.locator("circle.town").count() == len(counts)
    assert tab.locator("path.event").count() == 6
    first_row = tab.locator("tbody tr").first
    assert first_row.inner_text() == f"New York City, NY, US\t{counts['users'].max()}"
    drawing = tab.locator("svg").bounding_box()
    assert first_row.bounding_box()["x"] > drawing["x"] + drawing["width"]


def test_names_on_the_map_do_not_cover_each_other(show, world):
    names = show(map_page(town_counts(world), events_in(world))).locator(".name")
    assert names.count() > 15
    for a, b in combinations(names.evaluate_all(BOXES), 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 4


def test_markup_in_terms_and_names_is_shown_and_not_run(show, world):
    events = [{**events_in(world)[0], "terms": [HOSTILE, "地震"]}]
    tab = show(map_page(town_counts(world).with_columns(place=pl.lit(HOSTILE)), events))
    assert tab.title() == "Where users live"
    assert tab.locator("script, img").count() == 0
    assert f"{HOSTILE}, 地震" in tab.locator("td").all_inner_texts()


def test_the_evaluation_has_its_charts_and_map(show, world):
    result = evaluation_of(world)
    tab = show(evaluation_page(result))
    for title, dots in {
        "Accuracy by distance": len(result.by_distance),
        "Precision against coverage": len(result.trade_off),
        "Reliability": len(result.reliability),
        "Error over time": 4,
        "Map": len(result.towns),
    }.items():
        panel = tab.locator("section", has=tab.get_by_role("heading", name=title, exact=True))
        assert panel.locator("circle").count() == dots > 0


@pytest.mark.parametrize("width", [390, 1360])
def test_nothing_is_cut_off_on_a_phone_or_a_desk(show, world, width):
    for page in (
        map_page(town_counts(world), events_in(world)),
        evaluation_page(evaluation_of(world)),
    ):
        tab = show(page, width)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.locator("circle, text, path.event").evaluate_all(OUTSIDE_THEIR_PICTURE) == []
