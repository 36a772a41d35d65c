import json
import re
from html.parser import HTMLParser
from http.client import HTTPConnection

import pytest

from hometown.errors import UnreachableError
from hometown.reports.evaluation import evaluation_page
from hometown.reports.map import map_content, map_page
from hometown.synthetic.world import World
from tests.reports.samples import HOSTILE, evaluation_of, incidents_in, people_in, served


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, name, _):
        self.found.append(name)


@pytest.fixture(scope="module")
def world():
    return World(2000)


def test_a_small_town_leaves_no_trace_on_the_map():
    content = map_content(people_in(Denver=10, Boston=500, Lisbon=9))
    assert [area["name"] for area in content.areas if area["level"] != "country"] == [
        *("Boston, MA, US", "Massachusetts", "Colorado", "Denver, CO, US")
    ]
    assert "9 users in such towns" in " ".join(content.notes)
    assert content == map_content(people_in(Denver=10, Boston=500, Tokyo=4, Nairobi=5))


def test_the_map_says_whom_it_leaves_out():
    notes = " ".join(map_content(people_in(0.5, Denver=30)).notes)
    assert "Left out: 30 users" in notes and "confidence of 0.7" in notes


def test_every_incident_is_kept_largest_first_but_the_retracted(world):
    incidents = incidents_in(world, 3000)
    incidents[0]["status"] = "retracted"
    content = map_content(people_in(), incidents)
    sizes = [each["users"] for each in content.incidents]
    assert sizes == sorted((each["users"] for each in incidents[1:]), reverse=True)
    assert "Left out: 1 retracted incident." in content.notes


def test_text_stays_text(world):
    incidents = [{**incidents_in(world, 1)[0], "terms": [HOSTILE], "place": HOSTILE}]
    drawn = map_page(map_content(people_in(), incidents))
    for page in drawn, evaluation_page(evaluation_of(world, design=HOSTILE), {"Posts": HOSTILE}):
        tags = Tags(page).found
        assert tags.count("script") == 4 and "img" not in tags
    data = json.loads(re.search(r'id="data">(.*?)</script>', drawn)[1])
    assert data["content"]["incidents"][0]["terms"] == [HOSTILE]


def test_an_evaluation_names_its_data_and_prints_distinct_thresholds(world):
    result = evaluation_of(world)
    page = evaluation_page(result, {"Posts": "march.jsonl"})
    assert f"<dd>{result.accuracy:.1%}</dd>" in page and "<dd>march.jsonl</dd>" in page
    thresholds = re.findall(r'<td class="words">(\d\.\d+)</td>', page)
    assert list(map(float, thresholds)) == [each.min_confidence for each in result.trade_off]


def test_an_evaluation_with_no_answers_says_so(world):
    page = evaluation_page(evaluation_of(world, answered=0), {})
    assert "Over 0 answers" in page and "Error over time" not in page


def test_the_live_map_answers_only_to_its_own_name_and_says_when_redis_is_away():
    def content_now():
        raise UnreachableError("Redis does not answer.")

    def get(port, host):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/content.json", headers={"Host": f"{host}:{port}"})
        response = connection.getresponse()
        return response.status, response.read()

    with served(content_now) as port:
        assert get(port, "localhost") == (503, b"Redis does not answer.")
        assert get(port, "elsewhere.example")[0] == 404
