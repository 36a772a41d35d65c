"""The towns that profiles and texts plainly name."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hometown.geo.gazetteer import NO_TOWN, world
from hometown.places import claim
from hometown.places.claim import Cue, Kind
from hometown.places.lookup import is_automated, named_states, named_towns, profile_towns
from hometown.places.names import names
from hometown.places.reading import read_profiles
from hometown.places.scanning import Field, scan
from tests.support.claims import claims_of

NAMED = {
    "Austin, TX": "Austin TX",
    "📍austin texas, USA 78701": "Austin TX",
    "NYC": "New York City NY",
    "New York": "New York City NY",
    "Brooklyn, NYC": "New York City NY",
    "Washington, D.C.": "Washington DC",
    "St Paul MN": "Saint Paul MN",
    "Columbus, IN": "Columbus IN",
    "living in Boston": "Boston MA",
    "Paradise, NV": "Paradise NV",
    "Windsor, CA": "Windsor CA",
    "London, UK": "London England",
    "London, ON": "London Ontario",
    "Paris": "Paris Île-de-France",
    "Paris, Texas": "Paris TX",
    "Sao Paulo - SP": "São Paulo São Paulo",
    "München": "Munich Bavaria",
    "Россия, Москва": "Moscow Moscow",
    "東京都渋谷区": "Tokyo Tokyo",
    "神奈川県横浜市港北区": "Yokohama Kanagawa",
    "千葉県市川市": "Ichikawa Chiba",
    "大阪在住": "Osaka Osaka",
    "서울": "Seoul Seoul",
    "Buenos Aires, Argentina": "Buenos Aires Buenos Aires F.D.",
    "القاهرة، مصر": "Cairo Cairo",
    "广东深圳": "Shenzhen Guangdong",
    "广东 广州": "Guangzhou Guangdong",
    "北京 朝阳区": "Beijing Beijing",
    "Chennai, TN": "Chennai Tamil Nadu",
    "Salem, Mass": "Salem MA",
    "ⓁⓄⓃⒹⓄⓃ": "London England",
    "Kiev": "Kyiv Kyiv City",
    "ÜT: 30.27,-97.74": "Austin TX",
    "𝐓𝐨𝐫𝐨𝐧𝐭𝐨 🇨🇦": "Toronto Ontario",
}
UNNAMED = [
    *("Springfield", "Cambridge", "LA", "Ontario, CA", "NYC ✈ London", "Austin, France"),
    *("Washington", "Georgia", "California, USA", "Mexico", "England", "北海道", "大阪府"),
    *("Earth", "Paradise", "Gotham City", "in your heart", "Hogwarts", "he/him", "not in Paris"),
    *("East London", "Central New York", "Gay", "Male", "Batman", "San", "Sale", "born in Leeds"),
    *("England and Wales", "0.00, 0.00", "", " ", "🌍", "in", "Paris, Rome, " * 5000, None),
]


def town_names(ids):
    return [" ".join(row) for row in world().towns[world().positions(ids)]["place", "state"].rows()]


def test_a_plainly_named_town_is_found():
    towns = profile_towns(read_profiles(pl.Series(list(NAMED))))
    assert [text for text, town in zip(NAMED, towns, strict=True) if town == NO_TOWN] == []
    assert dict(zip(NAMED, town_names(towns), strict=True)) == NAMED


def test_ambiguous_wide_and_joke_locations_give_no_town():
    towns = profile_towns(read_profiles(pl.Series(UNNAMED)))
    assert [text for text, town in zip(UNNAMED, towns, strict=True) if town != NO_TOWN] == []


@pytest.mark.parametrize(
    ("text", "towns"),
    [
        ("EARTHQUAKE IN SF", ["San Francisco CA"]),
        ("sf is shaking", ["San Francisco CA"]),
        ("#SanFrancisco #seattlecoffee", ["San Francisco CA", "Seattle WA"]),
        ("snow in south buffalo", ["Buffalo NY"]),
        ("Flooding in #Didsbury", ["Manchester England"]),
        ("Des Moines is under water", ["Des Moines IA"]),
        ("부산에서 지진", ["Busan Busan"]),
        ("زلزال بالقاهرة", ["Cairo Cairo"]),
        ("снег в Москве", ["Moscow Moscow"]),
        ("I ran a lot, reading is nice, hope it helps us", []),
        ("see https://example.org/chicago or ask Paris Hilton", []),
    ],
)
def test_towns_in_a_text(text, towns):
    assert town_names(named_towns(claims_of(text=text)).values) == towns


def test_a_state_is_given_by_its_largest_town():
    assert town_names(named_states(claims_of(text="#iowa storms")).values) == ["Des Moines IA"]


@pytest.mark.parametrize(
    ("text", "cue"),
    [
        ("I live in Denver", Cue.HOME),
        ("I'm from Denver", Cue.FROM),
        ("flying to Denver", Cue.AWAY),
        ("praying for Denver", Cue.ABOUT),
        ("I don't live in Denver", Cue.ABOUT),
        ("I used to live in sunny Denver", Cue.FORMER),
        ("Denver-based", Cue.BASED),
        ("I live in hope. Denver won", Cue.NONE),
        ("鹿児島に住んでいます", Cue.HOME),
        ("鹿児島に住んでいました", Cue.FORMER),
        ("İzmir'de yaşıyorum", Cue.HOME),
    ],
)
def test_the_words_around_a_name_are_its_cue(text, cue):
    assert claim.cues(scan(pl.Series([text]), Field.POST).values)[-1] == cue


@pytest.mark.parametrize(
    ("fields", "is_bot"),
    [
        ({"is_bot": True}, True),
        ({"username": "quake_bot"}, True),
        ({"profile_bio": "Breaking news from around the world"}, True),
        ({"profile_bio": "非公式botです"}, True),
        ({"username": "abbot", "profile_bio": "Breaking news reporter, not a bot"}, False),
    ],
)
def test_bots_and_news_feeds_are_told(fields, is_bot):
    assert is_automated(claims_of(text="hi", **fields)).tolist() == [is_bot]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text() | st.sampled_from(["Paris", ", ", "#", "in ", "TX", "://", "京都", "."])))
def test_a_claim_holds_only_what_the_gazetteer_holds(pieces):
    text = "".join(pieces)
    claims = claims_of(text=text, profile_location=text).values
    named = claims[np.isin(claim.kinds(claims), [Kind.PROFILE, Kind.STATED, Kind.NAMED])]
    assert (names().look_up(claim.subjects(named), np.array(1))[0].lengths == 1).all()


def test_stored_claims_keep_their_meaning():
    """Records hold these numbers, so no release may change them."""
    claims = claims_of(text="I live in Portland", profile_location="Austin, TX", lang="en")
    assert claims.values.tolist() == [
        0,
        576461555466979494,
        2305843597397391023,
        4611686031312290319,
    ]
