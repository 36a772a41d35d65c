"""The town that the location in a profile names, if it plainly names one.

The text is cut into known phrases. One must be a town, and all the others must agree with it: its
state, its country or a town close by. Anything else in the text means no answer, since a wrong
label does more harm than a missing one.
"""

from collections import defaultdict
from functools import cache

import polars as pl

from hometown.arrays import Array
from hometown.geo import geonames, place_words
from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import NO_TOWN, Gazetteer, world

_CLOSE_KM = 60.0
_DOMINANCE = 8
"""Among namesakes, the largest is meant if it is this many times the size of the next."""
_SMALLEST_BY_NAME_ALONE = 30_000
_SMALLEST_WITH_LATIN_ALIASES = 200_000
_CITY_STATE_KM2 = 1500
_LONGEST_PHRASE, _LONGEST_TEXT = 8, 24
"""In tokens: words, or characters of unspaced scripts."""
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"

_Area = tuple[str, str | None]
"""A country and a state, or None for the whole country."""


def locate_profiles(texts: pl.Series) -> Array:
    """The GeoNames id of the town that each text names, or `NO_TOWN`."""
    # Addresses run from large to small here, and what follows the city or ward is not in GeoNames.
    city_or_ward = rf"{_UNSPACED}*?[{_UNSPACED}--[都道府県]][市区]"
    texts = texts.str.replace(rf"^(?:\p{{Han}}{{2,3}}省)?({city_or_ward}){_UNSPACED}*.*", "$1")
    plain = _plain(texts.fill_null("")).str.replace(r" [0-9]{5}$", "")
    distinct = plain.unique()
    towns = [_names().town_in(text) for text in distinct]
    return plain.replace_strict(distinct, towns, return_dtype=pl.Int32).to_numpy()


def _plain(names: pl.Series) -> pl.Series:
    """Lower case, without accents or punctuation, and with one space between tokens."""
    return (
        names.str.normalize("NFKD")
        .str.replace_all(r"[\u0300-\u036f'’]|\b(\pL)\.", "$1")
        .str.normalize("NFC")
        .str.to_lowercase()
        .str.replace_all(_UNSPACED, " $0 ")
        .str.replace_all(r"[^\pL\pN\p{Mc}]+", " ")
        .str.strip_chars()
        .str.replace(r"\bst ", "saint ")
        .str.replace(r"\bft ", "fort ")
        .str.replace(r"\bmt ([a-z]{4})", "mount $1")
    )


def _plain_list(names: list[str]) -> list[str]:
    return _plain(pl.Series(names, dtype=pl.String)).to_list()


@cache
def _names() -> "_PlaceNames":
    return _PlaceNames(world())


class _PlaceNames:
    def __init__(self, gazetteer: Gazetteer) -> None:
        towns = gazetteer.towns.with_row_index("row")
        self._gazetteer = gazetteer
        self._population = towns["population"].to_list()
        self._own_name = _plain(towns["place"]).to_list()
        self._state = list(zip(towns["country"], _plain(towns["state"]), strict=True))
        self._towns = _rows_by_name(towns)
        self._areas = _areas_by_name(set(self._state))
        self._fillers = set(_plain_list(list(place_words.FILLERS)))
        self._towns_before_states = set(_plain_list(list(place_words.TOWNS_BEFORE_STATES)))
        self._city_states = {
            country["iso"]
            for country in geonames.read_countries()
            if country["areakm2"] < _CITY_STATE_KM2
        }

    def town_in(self, text: str) -> int:
        found = self._phrases(text.split())
        phrases = [phrase for phrase in found if phrase not in self._fillers]
        if found[-1:] == ["in"]:  # At the end, this is Indiana.
            phrases.append("in")
        named = [phrase for phrase in phrases if phrase in self._towns]
        # In "Tokyo Shibuya" the second is the more exact.
        for head in sorted(named, key=lambda phrase: phrase in self._areas):
            others = list(phrases)
            others.remove(head)
            if (row := self._choose(head, others)) is not None:
                return int(self._gazetteer.ids[row])
        return NO_TOWN

    def _phrases(self, tokens: list[str]) -> list[str]:
        """The longest known phrases, from the left; none at all if any token is left over."""
        phrases = []
        while 0 < len(tokens) <= _LONGEST_TEXT:
            for size in range(min(len(tokens), _LONGEST_PHRASE), 0, -1):
                phrase = " ".join(tokens[:size])
                if phrase in self._towns or phrase in self._areas or phrase in self._fillers:
                    break
            else:
                return []
            phrases.append(phrase)
            tokens = tokens[size:]
        return phrases

    def _choose(self, head: str, clues: list[str]) -> int | None:
        rows = [r for r in self._towns[head] if all(self._agrees(r, clue) for clue in clues)]
        if clues:
            rows = [row for row in rows if self._own_name[row] == head] or rows
            # "Windsor, CA" is in California before it is in Canada.
            states = set().union(*(self._areas.get(clue, ()) for clue in clues))
            rows = [row for row in rows if self._state[row] in states] or rows
        if not rows:
            return None
        best = rows[0]
        rivals = (row for row in rows[1:] if not self._are_close(best, row))
        if any(_DOMINANCE * self._population[row] > self._population[best] for row in rivals):
            return None
        if not clues and (head in place_words.NOT_PLACES or self._is_obscure(head, best)):
            return None
        return None if self._may_be_area(head, clues, best) else best

    def _is_obscure(self, name: str, row: int) -> bool:
        return name.isascii() and self._population[row] < _SMALLEST_BY_NAME_ALONE

    def _agrees(self, row: int, clue: str) -> bool:
        if clue in self._areas:
            return self._lies_in(self._state[row], clue)
        return any(self._are_close(row, other) for other in self._towns.get(clue, ()))

    def _lies_in(self, area: _Area, name: str) -> bool:
        meanings = self._areas.get(name, ())
        return area in meanings or (area[0], None) in meanings

    def _may_be_area(self, head: str, clues: list[str], row: int) -> bool:
        """Whether the text reads as well as a state or country: "Washington", "Ontario, CA"."""
        if head in self._towns_before_states:
            return False
        for area in self._areas.get(head, ()):
            if all(self._lies_in(area, clue) for clue in clues):
                is_namesake = area == self._state[row] and head == self._own_name[row]
                is_city_state = area[0] == self._state[row][0] and area[0] in self._city_states
                if not is_namesake and not is_city_state:
                    return True
        return False

    def _are_close(self, first: int, second: int) -> bool:
        points = self._gazetteer.points
        return bool(arc_km(points[first], points[second]) <= _CLOSE_KM)


def _rows_by_name(towns: pl.DataFrame) -> dict[str, list[int]]:
    """The towns that go by each name, largest first."""
    name = pl.col("name")
    # The other Latin names hold airport codes, transliterations and much else that is not a name.
    is_usable = ~name.str.contains(r"\p{Latin}") | (
        name.str.contains(r"^\p{Lu}\p{Ll}") & (pl.col("population") >= _SMALLEST_WITH_LATIN_ALIASES)
    )
    columns = "name", "row", "population"
    aliases = geonames.read_other_names().join(towns, "geonames_id").filter(is_usable)
    names = pl.concat([towns.rename({"place": "name"}).select(columns), aliases.select(columns)])
    names = names.with_columns(_plain(names["name"])).filter(name.str.len_bytes() > 2).unique()
    rows = defaultdict(list)
    for text, row, _ in names.sort("population", "row", descending=True).iter_rows():
        rows[text].append(row)
    return dict(rows) | {short: rows[full][:1] for short, full in place_words.NICKNAMES.items()}


def _areas_by_name(states: set[tuple[str, str]]) -> dict[str, set[_Area]]:
    named: list[tuple[str, _Area]] = [(state, (country, state)) for country, state in states]
    named += [(name, ("US", code.lower())) for code, name in geonames.read_us_states().items()]
    for country in geonames.read_countries():
        code = country["iso"]
        names = [code, country["iso3"], country["name"]]
        names += place_words.COUNTRY_NAMES.get(code, "").split(", ")
        named += [(name, (code, None)) for name in names]
    for code, pairs in place_words.STATE_NAMES.items():
        for short, _, state in (pair.partition(" ") for pair in pairs.split(", ")):
            named.append((short, (code, state)))
    areas = defaultdict(set)
    for name, (_, area) in zip(_plain_list([name for name, _ in named]), named, strict=True):
        areas[name].add(area)
    return dict(areas)
