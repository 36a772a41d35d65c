"""Cases that any reader would get right, under the starter model and under a fitted one."""

from dataclasses import replace

import polars as pl
import pytest

import hometown
from hometown.batch.pipeline import infer
from hometown.core.posts import POST_SCHEMA
from hometown.core.rows import tokenise
from hometown.core.timing import DAY_MS
from hometown.geo.gazetteer import Gazetteer
from hometown.geo.gazetteer import world as world_towns
from hometown.methods.archive import Posts
from hometown.model.starter import starter_model
from tests.support.claims import NOON_MS, posts_of
from tests.support.fits import labels_of, no_evidence


def profile(location, **more):
    return {"profile_location": location, **more}


def bio(text, **more):
    return {"profile_bio": text, **more}


def post(text, **more):
    return {"text": text, **more}


def geotags(latitude, longitude, days):
    return [{"latitude": latitude, "longitude": longitude}] * days


SPAN = {"start_ms": NOON_MS, "end_ms": NOON_MS + 9 * DAY_MS}
UNPLACED = {
    name: pl.lit(None, POST_SCHEMA[name]) for name in ("latitude", "longitude", "profile_location")
}
LONDON, ALBANY, HEATHROW = (51.51, -0.12), (42.65, -73.76), (51.47, -0.45)
SURE = [
    # English
    ("Austin US-TX", [profile("Austin, TX")]),
    ("Portland US-OR", [post("I have lived in Portland, Oregon all my life")]),
    ("Boise US-ID", [post("I live in Boise and I love it")]),
    ("Buffalo US-NY", [profile("buffalo ny")]),
    ("Seattle US-WA", [bio("Seattle-based illustrator. Cats, coffee.")]),
    ("Los Angeles US-CA", [profile("Los Angeles")]),
    ("New York City US-NY", [profile("The Bronx")]),
    ("San Francisco US-CA", [profile("Parkside, San Francisco")]),
    ("San Francisco US-CA", [profile("Bay Area")]),
    ("Manchester GB-ENG", [profile("Didsbury, Manchester")]),
    ("Otley GB-ENG", [profile("Otley, West Yorkshire")]),
    ("Chennai IN-TN", [profile("Chennai, TN")]),
    ("Lagos NG-LA", [profile("Lagos 🇳🇬")]),
    ("London CA-ON", [profile("London, Ontario")]),
    ("Paris US-TX", [profile("Paris, Texas")]),
    ("Austin US-TX", [profile("ÜT: 30.27,-97.74")]),
    ("Tamworth GB-ENG", [profile("Tamworth, England")]),
    ("Pinetown ZA-KZN", [profile("Pinetown, South Africa")]),
    # Geotags
    ("London GB-ENG", geotags(*LONDON, 3)),
    ("Albany US-NY", geotags(*ALBANY, 8)),
    ("Albany US-NY", [*geotags(*ALBANY, 8), *geotags(*LONDON, 2)]),
    ("Denver US-CO", [profile("Denver, CO"), *geotags(*HEATHROW, 1)]),
    # Other evidence settles a name.
    ("Portland US-ME", [profile("Portland", profile_bio="Lobsterman. Maine through and through")]),
    ("Cambridge US-MA", [profile("Cambridge"), post("Snow again here in Massachusetts")]),
    ("Cambridge GB-ENG", [profile("Cambridge", profile_bio="Chemist 🇬🇧")]),
    ("Springfield US-IL", [profile("Springfield", profile_bio="Teacher in Illinois")]),
    ("Córdoba ES-AN", [profile("Córdoba", profile_bio="Orgullosa de Andalucía")]),
    ("Houston US-TX", [profile("Texas"), post("Traffic here in Houston is awful")]),
    # Traps
    ("Leeds GB-ENG", [profile("Leeds"), post("Flying to Tokyo tomorrow!")]),
    ("Leeds GB-ENG", [profile("Leeds"), post("Praying for Paris")]),
    ("Leeds GB-ENG", [profile("Leeds"), post("Great day in London")]),
    ("Denver US-CO", [post("I'm from Chicago but I live in Denver")]),
    ("Denver US-CO", [bio("Born in Boston, living in Denver")]),
    ("Denver US-CO", [profile("Chicago → Denver")]),
    ("Denver US-CO", [profile("Austin, TX"), profile("Denver, CO")]),
    ("Dublin IE-L", [profile("Hogwarts"), post("We live in Dublin")]),
    ("Los Angeles US-CA", [profile("Los Angeles, CA", lang="ja")]),
    ("York GB-ENG", [profile("York, UK", is_repost=True)]),
    # Spanish, Portuguese, French, German, Italian, Turkish, Indonesian
    ("Buenos Aires AR-C", [profile("Buenos Aires, Argentina")]),
    ("Monterrey MX-NLE", [post("Vivo en Monterrey desde 2019", lang="es")]),
    ("Bogotá CO-DC", [profile("Bogotá D.C. - Colombia")]),
    ("Recife BR-PE", [post("Eu moro em Recife", lang="pt")]),
    ("Porto Alegre BR-RS", [profile("Porto Alegre - RS")]),
    ("Lyon FR-ARA", [post("J'habite à Lyon", lang="fr")]),
    ("Munich DE-BY", [post("Ich wohne in München", lang="de")]),
    ("Köln DE-NW", [profile("Köln, Deutschland")]),
    ("Turin IT-21", [post("Abito a Torino", lang="it")]),
    ("İzmir TR-35", [post("İzmir'de yaşıyorum", lang="tr")]),
    ("Bandung ID-JB", [post("Saya tinggal di Bandung", lang="in")]),
    # Other scripts
    ("Kagoshima JP-46", [post("鹿児島に住んでいます")]),
    ("Sapporo JP-01", [bio("札幌在住のエンジニア")]),
    ("Osaka JP-27", [profile("大阪"), post("明日は東京に行きます")]),
    ("Fukuoka JP-40", [profile("福岡"), post("東京に住みたい")]),
    ("Shenzhen CN-GD", [profile("广东深圳")]),
    ("Chengdu CN-SC", [post("我住在成都", lang="zh")]),
    ("Busan KR-26", [post("저는 부산에 살아요")]),
    ("Cairo EG-C", [profile("القاهرة، مصر")]),
    ("Jeddah SA-02", [post("أعيش في جدة", lang="ar")]),
    ("Kazan RU-TA", [post("Я живу в Казани", lang="ru")]),
    ("Chiang Mai TH-50", [profile("เชียงใหม่")]),
    ("Jaipur IN-RJ", [post("मैं जयपुर में रहता हूँ", lang="hi")]),
]
UNSURE = [
    *([profile(joke)] for joke in ("Hogwarts", "Earth", "in your heart", "she/her", "Gotham City")),
    *([profile(wide)] for wide in ("Springfield", "USA", "Brasil", "not in Paris")),
    [post("Flying to Denver tomorrow")],
    [post("Praying for Houston")],
    [post("I don't live in Chicago")],
    [post("I wish I lived in London")],
    [post("I used to live in Boston")],
    [post("I live in hope. Reading is nice")],
    [post("Michael Jordan and Paris Hilton")],
    [post("RT @news: I live in Atlanta, Georgia")],
    geotags(*HEATHROW, 1),
    [profile("Denver, CO", is_bot=True)],
    [profile("Denver, CO", profile_bio="Breaking news, posted automatically")],
]


def posts_for(cases):
    posts = [
        {"user_id": f"case {number:03}", "time_ms": NOON_MS + day * DAY_MS} | each
        for number, case in enumerate(cases)
        for day, each in enumerate(case)
    ]
    return posts_of(*posts)


def answers_to(model, cases):
    users = pl.Series([f"case {number:03}" for number in range(len(cases))])
    return infer(model, [tokenise(posts_for(cases), world_towns())], users=users).answers


@pytest.fixture(params=["starter", "fitted"])
def either(request):
    return starter_model() if request.param == "starter" else request.getfixturevalue("model")


def test_a_plain_home_is_found_anywhere_and_is_never_certain(either):
    answers = answers_to(either, [case for _, case in SURE])
    found = answers.select(pl.format("{} {}", "place", "state_code"), "confidence").rows()
    least = 0.5 if either is starter_model() else 0.4  # The fitted one expects a few US cities.
    wrong = [
        (case, town, confidence)
        for (expected, case), (town, confidence) in zip(SURE, found, strict=True)
        if town != expected or not least <= confidence < 1
    ]
    assert wrong == []


def test_a_trap_gives_no_confident_home(either):
    found = answers_to(either, UNSURE).select("place", pl.col("confidence").fill_null(0)).rows()
    assert [(case, *it) for case, it in zip(UNSURE, found, strict=True) if it[1] >= 0.5] == []


def test_a_joke_or_a_prayer_gives_no_answer_at_all():
    assert (
        answers_to(starter_model(), [*UNSURE[:5], [post("Praying for Houston")]])["place"]
        .is_null()
        .all()
    )


def test_a_state_a_country_or_a_language_is_evidence_of_just_that():
    cases = [profile("Montana")], [profile("Kenya")], [post("おはようございます")]
    state, country, language = answers_to(starter_model(), cases).iter_rows(named=True)
    assert (state["state_code"], country["country"], language["country"]) == ("US-MT", "KE", "JP")
    assert state["state_confidence"] > 0.6 > 0.4 > state["town_confidence"]
    assert min(country["country_confidence"], language["country_confidence"]) > 0.7


def test_an_answer_has_its_county_and_codes():
    answer = answers_to(starter_model(), [[profile("Austin, TX")]]).row(0, named=True)
    fields = [answer[name] for name in ("county", "county_code", "state_code", "source")]
    assert fields == ["Travis County", "48453", "US-TX", "profile"]


def test_an_account_that_only_reposts_gets_no_confident_home(world, model):
    user = world.homes.join(world.labels, "user_id", "anti")["user_id"][0]
    posts = world.posts_by(user, living_in=world.town_of(user), count=60, **SPAN)
    own, reposted = (
        hometown.infer(model, posts.with_columns(**UNPLACED, is_repost=is_repost))["confidence"][0]
        for is_repost in (False, True)
    )
    assert reposted < 0.5 < own


def test_claims_give_the_same_answer_to_the_bit_in_any_batch():
    model = starter_model()
    cases = [case for _, case in SURE]
    together = answers_to(model, cases).drop("user_id")
    for start in (0, 17, 40):
        assert (
            answers_to(model, cases[start : start + 3])
            .drop("user_id")
            .equals(together[start : start + 3])
        )


def test_an_explanation_gives_its_reasons_and_none_of_the_text():
    model = starter_model()
    fields = profile(
        "Portland", profile_bio="Lobsterman in Maine", text="Flying to Oslo", lang="en"
    )
    rows = tokenise(posts_of(fields), world_towns())
    claims = Posts.of(rows, rows.user, model.parameters.timing).claims()
    said = model.explain(model.features(rows.user, no_evidence(model, 1), rows.time_ms, claims))
    assert said["candidates"][0]["state"] == "ME"
    assert said["candidates"][0]["factors"]["profile"] > 100
    assert [(r["source"], r.get("says"), r.get("places", [""])[0]) for r in said["reasons"]] == [
        ("profile", "names", "Portland, OR, US"),
        ("bio", "names", "ME, US"),
        ("posts", "travels to", "Oslo, Oslo, NO"),
        ("language", None, ""),
    ]


def test_no_answer_is_a_hamlet_or_a_district_under_an_old_model_either(tmp_path):
    towns = world_towns().towns
    hamlet = towns.filter(
        pl.col("population").is_between(1, 200), pl.col("latitude").is_between(44, 56)
    )[0]
    point = hamlet.select("latitude", "longitude").row(0)
    fitted = hometown.fit(labels=labels_of({"ann": point}))
    old = replace(
        fitted,
        gazetteer=Gazetteer(towns.drop("city_id")),
        homes=replace(fitted.homes, towns=hamlet["geonames_id"].to_numpy()),
    )
    hometown.save_model(old, tmp_path / "old")
    for model in (fitted, hometown.load_model(tmp_path / "old")):
        for answers in (hometown.infer(model), answers_to(model, [geotags(*point, 5)])):
            assert answers.join(towns, "geonames_id")["population"].item() >= 5000
