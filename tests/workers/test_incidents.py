"""Incidents, from posts as people write them to the updates that are published."""

import io
import json
from importlib.resources import files

import fastavro
import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.batch.pipeline import infer
from hometown.core.row_buffer import RowBuffer
from hometown.core.rows import tokenise
from hometown.methods.elim import Baseline
from hometown.methods.elim.people import People
from hometown.methods.elim.summary import Summary
from hometown.model.folder import load_model
from hometown.model.starter import starter_model
from hometown.stream.messages import Feed, Sourced, SourceMark
from hometown.stream.partition import KEEP_FOR_LATE_POSTS, Checkpoint
from hometown.text.tokens import word_hashes
from hometown.workers.bucketer.router import keep_placed_text
from hometown.workers.elim import tracker as tracking
from hometown.workers.elim.incident_stage import encode
from hometown.workers.elim.tracker import IncidentTracker
from hometown.workers.elim.windows import ElimWorker
from tests.support.claims import NOON_MS, posts_of

MINUTE_MS, HOUR_MS, DAY_MS = 60_000, 3_600_000, 86_400_000
ELSEWHERE = ["Chicago, IL", "Miami, FL", "Seattle, WA", "Denver, CO", "Austin, TX", "Boston, MA"]
QUAKE = ["Earthquake!", "omg earthquake", "big earthquake in Reno, NV", "was that an earthquake"]
FLOOD = ["river flooding in Boise, ID", "flooding by the river", "river flooding again"]


@pytest.fixture(scope="module")
def model():
    return starter_model()


def crowd(name, texts, count, at_ms=0, every_ms=1000, profiles=(None,)):
    return [
        {
            "user_id": f"{name}{i}",
            "time_ms": NOON_MS + at_ms + i * every_ms,
            "text": texts[i % len(texts)],
            "profile_location": profiles[i % len(profiles)],
        }
        for i in range(count)
    ]


def everyday(hours, at_ms=0):
    """Twenty people a window, with nothing to say."""
    return crowd("e", ["a", "I"], round(hours * 120), at_ms, 30_000, ELSEWHERE)


def rows_of(model, posts):
    return keep_placed_text(tokenise(posts_of(*posts), model.gazetteer), model)[0]


def incidents_of(model, posts):
    return infer(model, [rows_of(model, posts)], incidents=True).incidents


class Windows:
    """The ELIM worker, fed by hand."""

    def __init__(self, model):
        self.model, self.fed = model, 0
        self.worker = ElimWorker(model, 1, 0, Checkpoint(), KEEP_FOR_LATE_POSTS)

    def feed(self, posts):
        rows = rows_of(self.model, posts)
        offset, self.fed = np.arange(len(rows)) + self.fed, self.fed + len(rows)
        self._read(Feed(Sourced(rows, np.zeros(len(rows), np.int32), offset)))
        return self

    def close(self):
        collected = self._read(Feed(None, [SourceMark(0, 1, self.fed, 2 * NOON_MS)]))
        summaries = [self.worker.examine(each, collected).summary for each in collected.closed]
        return [Summary.decode(summary.encode()) for summary in summaries]

    def _read(self, feed):
        return self.worker.collector.read(self.worker.collector.position, feed)


def told(tracker, *summaries):
    for summary in summaries:
        tracker.add(summary)
    return tracker.updates()


def test_an_earthquake_of_several_windows_is_one_incident_placed_by_name(model):
    shock = crowd("q", QUAKE, 200, MINUTE_MS)
    later = crowd("q", QUAKE, 240, 10 * MINUTE_MS, 5000)
    (incident,) = incidents_of(model, everyday(8) + shock + later)

    assert (incident["place"], incident["status"]) == ("Reno", "ended")
    assert incident["terms"][0] == "earthquake"
    assert (incident["users"], incident["posts"]) == (240, 440)
    assert [point["users"] for point in incident["series"]] == [200, 120, 120]
    assert [(town["place"], town["users"]) for town in incident["towns"]] == [("Reno", 60)]
    assert incident["started_at"] == "2024-03-31T12:01:00Z"
    # The third person to name the town writes ten seconds in.
    assert incident["detected_at"] == "2024-03-31T12:01:10Z"


def test_profiles_place_an_incident_whose_posts_name_nothing(model):
    quake = crowd("q", QUAKE[:2], 40, profiles=["Reykjavík, Iceland", None])
    assert [each["country"] for each in incidents_of(model, everyday(1) + quake)] == ["IS"]


def test_news_of_a_distant_disaster_is_no_evidence_of_its_readers_homes(model_path):
    model = load_model(model_path)
    news = crowd("n", ["earthquake in Kathmandu", "awful earthquake in Kathmandu"], 60)
    rows = rows_of(model, everyday(0.16) + news)
    found = model.detect_events(rows)
    assert [
        model.gazetteer.towns.filter(geonames_id=e.town)["country"].item() for e in found.events
    ] == ["NP"]
    assert len(found.vectors) == 0


@pytest.mark.parametrize(
    "posts",
    [
        crowd("q", QUAKE[2:3], 9),
        [post | {"user_id": "one"} for post in crowd("q", QUAKE, 300)],
        crowd(
            "w",
            [f"{n}: Tornado Watch issued at {n} PM CDT by NWS in Reno, NV" for n in range(9)],
            60,
        ),
        [post | {"is_bot": True} for post in crowd("b", QUAKE, 60)],
        crowd("f", ["Liverpool!", "come on Liverpool", "Liverpool scored"], 60),
        crowd("m", ["#wheniwasakid", "#wheniwasakid oh"], 60, profiles=["Reno, NV"]),
        crowd("v", ["in Las Vegas", "#lasvegaslife"], 60, profiles=["Las Vegas, NV"]),
    ],
    ids=["nine people", "one account", "a template", "bots", "a club", "a hashtag", "a name"],
)
def test_what_is_no_incident(model, posts):
    assert incidents_of(model, everyday(2) + posts) == []


def test_a_flood_that_no_window_shows_is_found_over_hours(model):
    posts = everyday(5) + crowd("f", FLOOD, 24, every_ms=10 * MINUTE_MS)
    found = infer(model, [rows_of(model, posts)], incidents=True)
    (incident,) = found.incidents
    assert found.events == []
    assert (incident["place"], incident["users"], incident["status"]) == ("Boise", 24, "open")
    assert {"flooding", "river"} <= set(incident["terms"])


def test_a_stream_stops_bursting_on_its_own_topic(model):
    def day(number):
        at_ms = number * DAY_MS
        topic = [
            post | {"user_id": f"{number}-{hour}-{post['user_id']}"}
            for hour in range(6)
            for post in crowd("t", FLOOD, 12, at_ms + hour * 20 * MINUTE_MS)
        ]
        return everyday(2, at_ms) + topic

    posts = [post for number in range(5) for post in day(number)]
    found = incidents_of(model, posts + crowd("q", QUAKE, 40, 4 * DAY_MS))
    assert [each["place"] for each in found if each["started_at"] > "2024-04-03"] == ["Reno"]


def test_a_local_word_that_is_too_rare_for_the_samples_becomes_usual_too(model):
    def day(number, texts):
        quiet = Windows(model).feed(everyday(2, number * DAY_MS)).close()
        posts = everyday(0.16, number * DAY_MS) + crowd("s", texts, 30, number * DAY_MS)
        (first,) = Windows(model).feed(posts).close()
        return [msgspec.structs.replace(first, sample=quiet[0].sample), *quiet[1:]]

    subway = ["subway delays in Reno, NV", "subway delays"]
    days = [day(number, subway) for number in range(4)] + [day(4, QUAKE)]
    found = told(IncidentTracker(model), *(summary for each in days for summary in each))
    assert [each["started_at"][5:10] for each in found] == ["03-31", "04-01", "04-02", "04-04"]


def test_a_look_opens_an_incident_that_the_window_confirms_under_the_same_id(model):
    windows, tracker = Windows(model), IncidentTracker(model)
    quake = crowd("q", QUAKE, 100, MINUTE_MS)
    assert windows.feed(everyday(0.16) + quake[:9]).worker.look() is None

    (early,) = told(tracker, windows.feed(quake[9:16]).worker.look())
    assert (early["status"], early["place"], early["users"]) == ("provisional", "Reno", 16)
    assert windows.feed(quake[16:18]).worker.look() is None, "it has hardly grown"
    (grown,) = told(tracker, windows.feed(quake[18:]).worker.look())
    (final,) = told(tracker, *windows.close())

    assert (grown["status"], grown["users"], final["status"]) == ("provisional", 100, "open")
    assert {(each["id"], each["detected_at"]) for each in (early, grown, final)} == {
        (final["id"], final["detected_at"])
    }


def test_a_look_is_retracted_when_the_topic_turns_out_to_be_everywhere(model):
    windows, tracker = Windows(model), IncidentTracker(model)
    (early,) = told(tracker, windows.feed(everyday(0.16) + crowd("q", QUAKE, 16)).worker.look())
    cities = [
        *ELSEWHERE,
        "London, UK",
        "Paris, France",
        "Sydney, Australia",
        "Tokyo, Japan",
        "Lima, Peru",
    ]
    windows.feed(crowd("n", QUAKE[:2], 200, MINUTE_MS, profiles=cities))
    assert told(tracker, *windows.close()) == [early | {"status": "retracted"}]


@pytest.fixture(scope="module")
def story(model):
    """Summaries of two earthquakes in one town and a flood, and the incidents that they make."""
    posts = everyday(11) + crowd("f", FLOOD, 24, every_ms=10 * MINUTE_MS)
    posts += crowd("q", QUAKE, 240, HOUR_MS, 5000) + crowd("r", QUAKE, 40, 10 * HOUR_MS)
    partial = Windows(model).feed(posts[::2]).close()
    return Windows(model).feed(posts).close(), partial, incidents_of(model, posts)


@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_incidents_do_not_depend_on_order_repeats_or_restarts(model, story, seed):
    whole, partial, expected = story
    random = np.random.default_rng(seed)
    log = [
        *whole,
        *whole[::3],
        *(old for old, new in zip(partial, whole, strict=False) if old.rows_read < new.rows_read),
    ]
    log = [log[i] for i in random.permutation(len(log))]
    tracker, latest = IncidentTracker(model), {}
    for offset, summary in enumerate(log):
        tracker.add(summary)
        if random.random() < 0.04 or offset == len(log) - 1:
            latest |= {each["id"]: each for each in tracker.updates()}
            if random.random() < 0.3:
                tracker = IncidentTracker(model)
                for again in log[: offset + 1]:
                    tracker.add(again)
                tracker.resume(latest.values())

    final = [each for each in latest.values() if each["status"] != "retracted"]
    assert [each["place"] for each in expected] == ["Boise", "Reno", "Reno"]
    assert sorted(final, key=lambda each: each["started_at"]) == expected


def test_late_posts_count_even_where_they_shrink_a_windows_volume(model):
    windows, tracker = Windows(model), IncidentTracker(model)
    (alone,) = windows.feed([post | {"user_id": "one"} for post in crowd("x", ["a"], 300)]).close()
    (late,) = windows.feed(crowd("q", QUAKE, 40)).close()
    assert late.volume < alone.volume
    assert [each["users"] for each in told(tracker, alone, late, alone)] == [40]


def test_an_open_incident_whose_summaries_have_expired_is_ended(model, story):
    tracker = IncidentTracker(model)
    tracker.resume(story[2])
    assert tracker.updates() == [story[2][-1] | {"status": "ended"}]


def test_memory_is_bounded_and_no_incident_is_lost(model, story, monkeypatch):
    monkeypatch.setattr(tracking, "_MOST_KEPT_WINDOWS", 50)
    tracker, latest = IncidentTracker(model), {}
    for summary in story[0]:
        tracker.add(summary)
        if tracker.is_full:
            latest |= {each["id"]: each for each in tracker.updates()}
            assert not tracker.is_full
    latest |= {each["id"]: each for each in tracker.updates()}
    assert sorted(latest.values(), key=lambda each: each["started_at"]) == story[2]


def test_an_incident_is_written_whole_under_its_schema(story):
    schema = json.loads((files("hometown") / "schemas" / "incident.avsc").read_text())
    incident = story[2][1]
    read = fastavro.schemaless_reader(io.BytesIO(encode(incident)[10:]), schema, None)
    as_json = json.dumps(read, default=lambda time: time.strftime("%Y-%m-%dT%H:%M:%SZ"))
    assert json.loads(as_json) == incident


@given(seed=st.integers(0, 2**32), people=st.sampled_from([50, 20_000]))
@settings(max_examples=10)
def test_sketches_count_the_people_of_overlapping_crowds(seed, people):
    random = np.random.default_rng(seed)
    keys = random.integers(2**64, size=people, dtype=np.uint64)
    crowds = [random.choice(keys, people // 2) for _ in range(4)]
    union = People.union([People.of(each, np.ones(len(each), np.int32), 1024) for each in crowds])
    exact = len(np.unique(np.concatenate(crowds)))
    assert union.count == pytest.approx(exact, rel=0.1 if people > 1024 else 0)


def test_the_last_rows_of_a_buffer_are_copied_and_it_still_grows(model):
    rows, buffer = rows_of(model, crowd("q", QUAKE, 9)), RowBuffer()
    buffer.append(rows.slice(0, 6))
    last = buffer.last(4)
    buffer.append(rows.slice(6, 9))
    assert last.text.to_bytes() == rows.text.to_bytes()[2:6]
    assert last.user.tolist() == rows.user[2:6].tolist()
    assert len(buffer.last(100)) == 9


def test_the_library_knows_common_words_from_rare_ones_in_many_languages():
    baseline = Baseline.from_library()
    for common, rare in [("the", "earthquake"), ("que", "terremoto"), ("это", "землетрясение")]:
        assert baseline.of(word_hashes([common])) > 50 * baseline.of(word_hashes([rare])) > 0
