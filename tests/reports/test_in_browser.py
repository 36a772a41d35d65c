import shutil
from itertools import combinations

import pytest

from hometown.errors import UnreachableError
from hometown.reports.evaluation import evaluation_page
from hometown.reports.map import map_content, map_page
from hometown.synthetic.world import World
from tests.reports.samples import HOSTILE, evaluation_of, incidents_in, people_in, served

pytestmark = pytest.mark.tools

BOXES = "shapes => shapes.map(shape => shape.getBoundingClientRect().toJSON())"
BAY_AREA = {"San Francisco": 400, "Oakland": 100, "Berkeley": 40, "Napa": 30, "Vallejo": 20}
ELSEWHERE = {"Denver": 90, "Boston": 80, "Chicago": 70, "Houston": 60, "Miami": 50, "Seattle": 45}


@pytest.fixture(scope="module")
def world():
    return World(3000)


@pytest.fixture(scope="module")
def people():
    return people_in(**BAY_AREA, **ELSEWHERE)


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
    with browser.new_context(offline=True, has_touch=True) as context:
        tab = context.new_page()
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", complaints.append)

        def show(page, width=1360):
            path.write_text(page, "utf-8")
            tab.set_viewport_size({"width": width, "height": 900})
            tab.goto(path.as_uri())
            return drawn(tab)

        yield show
    assert set(requests) == {path.as_uri()}
    assert not complaints


def drawn(tab):
    tab.wait_for_selector("#atlas[aria-busy=false]")
    return tab


def rows(tab, table):
    return drawn(tab).locator(f"#{table} tbody tr").all_inner_texts()


def marks(tab):
    return drawn(tab).locator("#atlas .point").evaluate_all(BOXES)


def view(tab):
    return drawn(tab).evaluate("atlas.view")


def test_by_keyboard_a_search_leads_from_states_to_separate_towns(show, people):
    tab = show(map_page(map_content(people)))
    assert rows(tab, "areas")[0].startswith("California\t590")
    tab.keyboard.press("Tab")
    tab.keyboard.type("ca, us")
    tab.keyboard.press("Enter")
    tab.fill("#search", "")
    tab.get_by_label("People by").select_option("town")
    tab.get_by_role("button", name="Oakland, CA, US").press("Enter")
    largest, second, *_ = marks(tab)
    assert largest["width"] == pytest.approx(2 * second["width"], abs=1)
    assert largest["right"] < second["left"]

    before = view(tab)
    for key in ("ArrowRight", "-"):
        tab.locator("#atlas").press(key)
    assert view(tab)["x"] > before["x"] and view(tab)["scale"] == 2 * before["scale"]


def test_the_wheel_and_a_pinch_zoom_and_a_drag_moves(show, people):
    tab = show(map_page(map_content(people)))
    first = view(tab)
    tab.mouse.move(500, 500)
    tab.mouse.wheel(0, -300)
    tab.wait_for_function(f"() => atlas.view.scale < {first['scale']}")
    zoomed = view(tab)
    tab.mouse.down()
    tab.mouse.move(300, 500, steps=4)
    tab.mouse.up()
    tab.wait_for_function(f"() => atlas.view.x > {zoomed['x'] + 150 * zoomed['scale']}")

    screen = tab.context.new_cdp_session(drawn(tab))
    for kind, gap in (("touchStart", 40), ("touchMove", 80), ("touchMove", 120), ("touchEnd", 0)):
        fingers = [{"x": 500 + side * gap, "y": 500} for side in (-1, 1) if gap]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert view(tab)["scale"] == pytest.approx(zoomed["scale"] / 3, rel=0.05)


def test_thousands_of_incidents_are_listed_filtered_and_accounted_for(show, world, people):
    incidents = incidents_in(world, 5000)
    tab = show(map_page(map_content(people, incidents)))
    assert rows(tab, "incidents")[0].endswith(f"{max(each['users'] for each in incidents):,}")
    assert tab.locator("#incidents .curve").count() == 50
    assert "1,500 of the 5,000" in tab.inner_text("#crowded")
    tab.locator("#incidents .more").click()
    assert len(rows(tab, "incidents")) == 200

    tab.fill("#from", "2026-01-02T00:00")
    tab.fill("#until", "2026-01-02T23:59")
    tab.fill("#search", "TORNADO")
    wanted = [
        each
        for each in incidents
        if "tornado" in each["terms"]
        and each["ended_at"] >= "2026-01-02"
        and each["started_at"] < "2026-01-03"
    ]
    assert len(rows(tab, "incidents")) == len(wanted) == len(marks(tab)) > 0
    assert f"leave out {5000 - len(wanted):,} more" in tab.inner_text("#incidents > p")


def test_towns_on_both_sides_of_the_180th_meridian_are_neighbours(show):
    tab = show(map_page(map_content(people_in(Suva=40, Apia=10))))
    suva, apia = marks(tab)
    assert suva["x"] < apia["x"] and view(tab)["scale"] < 0.05


@pytest.mark.parametrize("users", [3, 30])
def test_one_town_or_none_is_still_a_map(show, users):
    tab = show(map_page(map_content(people_in(Boston=users))))
    assert len(marks(tab)) == (users >= 10) and tab.locator("#atlas .js-fill").count()


def test_markup_in_terms_and_names_is_shown_and_not_run(show, world):
    link = '<a href="https://elsewhere.example">x</a>'
    incident = {**incidents_in(world, 1)[0], "terms": [link, HOSTILE, "地震"], "place": HOSTILE}
    tab = show(map_page(map_content(people_in(), [incident])))
    (ring,) = marks(tab)
    tab.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    assert link in tab.locator("#atlas .hovertext").text_content()
    assert tab.title().startswith("Where") and tab.locator("img, a").count() == 0
    assert f"{HOSTILE}, 地震" in rows(tab, "incidents")[0]


def test_the_evaluation_has_its_charts_and_map(show, world):
    result = evaluation_of(world)
    tab = show(evaluation_page(result, {}))
    for title, dots in {
        "Accuracy by distance": len(result.by_distance),
        "Precision against coverage": len(result.trade_off),
        "Reliability": len(result.reliability),
        "Error over time": 4,
        "Map": len(result.towns),
    }.items():
        panel = tab.locator("section", has=tab.get_by_role("heading", name=title, exact=True))
        assert panel.locator(".point").count() == dots > 0


@pytest.mark.parametrize("medium", ["phone", "desk", "paper"])
def test_nothing_is_cut_off_and_names_can_be_read(show, world, people, medium):
    for page in (
        map_page(map_content(people, incidents_in(world, 40))),
        evaluation_page(evaluation_of(world), {"Posts": "posts.jsonl"}),
    ):
        tab = show(page, width := 390 if medium == "phone" else 1360)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        names = tab.locator("#atlas .textpoint text").evaluate_all(BOXES)
        assert len(names) > 3 and min(name["height"] for name in names) >= 12
        for a, b in combinations(names, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            assert min(across, down) < 2
        if medium == "paper":
            tab.emulate_media(media="print")
            hidden = "all => all.filter(each => each.scrollHeight > each.clientHeight + 1).length"
            assert tab.locator(".scroll").evaluate_all(hidden) == 0
            tab.emulate_media(media="screen")


def test_a_live_page_shows_a_new_incident_and_says_when_it_is_stale(browser, world, people):
    incidents = []

    def content_now():
        if None in incidents:
            raise UnreachableError("Redis does not answer.")
        return map_content(people, incidents)

    with served(content_now) as port, browser.new_page() as tab:
        tab.goto(f"http://127.0.0.1:{port}/")
        assert not rows(tab, "incidents")
        incidents += incidents_in(world, 1)
        tab.get_by_text(", ".join(incidents[0]["terms"])).wait_for()
        incidents.append(None)
        tab.get_by_text("Out of date, and trying again. Redis does not answer.").wait_for()
