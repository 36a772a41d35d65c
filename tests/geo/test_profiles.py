"""Towns named in profiles."""

import polars as pl
import pytest

from hometown.geo.gazetteer import NO_TOWN, world
from hometown.geo.profiles import locate_profiles

NAMED = {
    "Austin, TX": "Austin TX",
    "📍austin texas, USA 78701": "Austin TX",
    "NYC": "New York City NY",
    "New York": "New York City NY",
    "Brooklyn, NYC": "Brooklyn NY",
    "Washington, D.C.": "Washington DC",
    "St Paul MN": "Saint Paul MN",
    "Columbus, IN": "Columbus IN",
    "living in Boston": "Boston MA",
    "Dallas/Fort Worth": "Dallas TX",
    "Paradise, NV": "Paradise NV",
    "Windsor, CA": "Windsor CA",
    "London, UK": "London England",
    "London, ON": "London Ontario",
    "Paris": "Paris Île-de-France",
    "Paris, Texas": "Paris TX",
    "Sao Paulo - SP": "São Paulo São Paulo",
    "München": "Munich Bavaria",
    "Россия, Москва": "Moscow Moscow",
    "東京都渋谷区": "Shibuya Tokyo",
    "東京都": "Tokyo Tokyo",
    "神奈川県横浜市港北区": "Yokohama Kanagawa",
    "千葉県市川市": "Ichikawa Chiba",
    "大阪在住": "Osaka Osaka",
    "서울": "Seoul Seoul",
}
UNNAMED = [
    *("Springfield", "Cambridge", "LA", "Ontario, CA", "NYC ✈ London", "Austin, France"),
    *("Washington", "Georgia", "California, USA", "Mexico", "England", "北海道", "大阪府"),
    *("Earth", "Paradise", "Gotham City", "in your heart", "Hogwarts", "he/him", "not in Paris"),
    *("iPhone: 30.27,-97.74", "", " ", "🌍", "in", "Paris " * 5000, None),
]


@pytest.mark.parametrize("text", NAMED)
def test_a_plainly_named_town_is_found(text):
    towns = locate_profiles(pl.Series([text]))
    assert towns[0] != NO_TOWN
    [town] = world().towns[world().positions(towns)].select("place", "state").rows()
    assert " ".join(town) == NAMED[text]


def test_ambiguous_wide_and_joke_locations_give_no_town():
    towns = locate_profiles(pl.Series(UNNAMED))
    assert [text for text, town in zip(UNNAMED, towns, strict=True) if town != NO_TOWN] == []
