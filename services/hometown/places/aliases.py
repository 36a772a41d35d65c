"""All that towns and areas are called: tables of `name, source, trust`.

`source` is the GeoNames id of what is named. `trust` is the part of its people whom the name
counts for, beside a town's own name at 1.
"""

import polars as pl

from hometown.geo import geonames
from hometown.places import nicknames

_SMALLEST_WITH_LATIN_ALIASES, _LARGE_CITY, _WORLD_CITY = 15_000, 200_000, 700_000
_ALIAS, _LARGE_CITY_ALIAS, _AIRPORT_CODE, _COUNTRY_CODE = 0.1, 0.3, 0.02, 0.01
_COUNTY, _STATE = 0.2, 0.6
_COUNTRIES_OF_WELL_KNOWN_COUNTIES = ("GB", "IE")
_COUNTRY_LANGUAGES = (
    "en es pt fr de it nl tr id ms fil vi pl sv ru uk ar fa ur hi th ja ko zh zh_Hant "
    "sr_Latn el he ro cs ca"
)
_FIRST_FLAG_LETTER = 0x1F1E6
_HOMES_OF_SCRIPTS = {
    r"\p{Han}": "CN TW HK MO JP SG",
    r"[\p{Hiragana}\p{Katakana}]": "JP",
    r"\p{Hangul}": "KR",
    r"\p{Thai}": "TH",
    r"\p{Cyrillic}": "RU UA BY KZ KG UZ TJ MD BG RS MK ME BA MN LV EE",
    r"\p{Arabic}": "SA AE KW QA BH OM YE IQ SY JO LB PS IL EG SD LY TN DZ MA MR IR AF PK",
}
"""A small town's name in a foreign script is more often a slice of some other word."""
_VARIANTS = [
    (r"^(?:St\.?|Saint) (.+)", "St $1"),
    (r"^St\.? (.+)", "Saint $1"),
    (r"^Fort (.+)", "Ft $1"),
    (r"^Mount (.+)", "Mt $1"),
    (r"^(.{4,}) (?:City|Province|Prefecture|Region|District|State|Governorate|Shi|Sheng)$", "$1"),
    (r"^(?:Provinc\w+|State|Estado|Departamento|City|County|Borough) (?:of|del?|di) (.+)", "$1"),
    (r"^(?:County|Kabupaten|Kota) (.+)", "$1"),
    (r"^(\p{Han}{2,})[市区县縣省県府都町]$", "$1"),
    (r"^(\p{Hangul}{2,}?)(?:광역시|특별시|시|군|도)$", "$1"),
    (r"^(?:จังหวัด|อำเภอ|เทศบาลนคร|محافظة |منطقة )(.+)", "$1"),
]
_INFLECTIONS = [
    (r"^(\p{Arabic}.{2,})", "ب$1"),
    (r"^(\p{Arabic}.{2,})", "و$1"),
    (r"^ال(.{2,})", "لل$1"),
    (r"^(\p{Cyrillic}{3,}[^аеиоуыьяй])[ай]?$", "${1}е"),
    (r"^(\p{Cyrillic}{3,}[^аеиоуыьяй])а$", "${1}у"),
    (r"^(\p{Cyrillic}{3,})[ья]$", "${1}и"),
]
"""Arabic joins "in", "and" and "to" to a name, and Russian changes its ending."""
_SMALLEST_INFLECTED = 50_000


def all_names(sources: pl.DataFrame) -> pl.DataFrame:
    """`sources` has each locality and area: `source, name, country, population, level, code`."""
    named = pl.concat(
        part.select("name", pl.col("source").cast(pl.Int32), pl.col("trust").cast(pl.Float64))
        for part in (
            *_town_names(sources.filter(level=0)),
            *_area_names(sources),
            _country_names(),
            _nicknames(sources),
            _abbreviations(sources),
        )
    )
    # "Travis County" is a place, where "Travis" is a person.
    counties = sources.filter(level=1, country="US")["source"]
    # Kansas is not Kansas City, nor Mexico its capital.
    wide = named.join(sources.filter(pl.col("level") > 1), "source", "semi")["name"] + " City"
    is_loose = pl.col("name").is_in(wide.implode())
    shortened = named.filter(~pl.col("source").is_in(counties.implode()), ~is_loose)
    named = pl.concat([named, *_rewritten(shortened, _VARIANTS)])
    large = sources.filter(pl.col("population") >= _SMALLEST_INFLECTED)
    return pl.concat([named, *_rewritten(named.join(large, "source", "semi"), _INFLECTIONS)])


def _rewritten(named: pl.DataFrame, rules: list[tuple[str, str]]) -> list[pl.DataFrame]:
    name = pl.col("name")
    named = named.filter(name.str.contains("|".join(pattern for pattern, _ in rules)))
    return [
        named.filter(name.str.contains(pattern)).with_columns(name.str.replace(pattern, new))
        for pattern, new in rules
    ]


def _town_names(localities: pl.DataFrame) -> list[pl.DataFrame]:
    name, population = pl.col("name"), pl.col("population")
    others = geonames.read_other_names().rename({"geonames_id": "source"})
    owners = localities.group_by("name").agg(owner_population=population.max())
    others = others.join(localities.select("source", "population", "country", own="name"), "source")
    is_foreign = pl.any_horizontal(
        name.str.contains(script) & ~pl.col("country").is_in(countries.split())
        for script, countries in _HOMES_OF_SCRIPTS.items()
    )
    # Nobody writes the transliterations in lower case, or "Garden City" for Singapore.
    trust = (
        pl.when(name.str.contains(" City") & ~name.str.contains(pl.col("own"), literal=True))
        .then(None)
        .when(is_foreign)
        .then(pl.when(population >= _WORLD_CITY).then(_LARGE_CITY_ALIAS))
        .when(name.str.contains(r"^\p{Hiragana}+$"))
        .then(_AIRPORT_CODE)
        .when(~name.str.contains(r"\p{Latin}"))
        .then(1.0)
        .when(name.str.contains(r"^[A-Z]{3}$"))
        .then(pl.when(population >= _LARGE_CITY).then(_AIRPORT_CODE))
        .when(name.str.contains(r"^\p{Lu}.{3}") & (population >= _SMALLEST_WITH_LATIN_ALIASES))
        .then(pl.when(population >= _LARGE_CITY).then(_LARGE_CITY_ALIAS).otherwise(_ALIAS))
    )
    # Frisco is a city in Texas before it is San Francisco.
    is_taken = pl.col("owner_population").fill_null(0) * 20 > population
    others = others.with_columns(trust=trust).drop_nulls().join(owners, "name", "left")
    return [
        localities.with_columns(trust=1.0),
        others.with_columns(pl.col("trust") * pl.when(is_taken).then(_ALIAS).otherwise(1.0)),
    ]


def _area_names(sources: pl.DataFrame) -> list[pl.DataFrame]:
    is_county, country = pl.col("level") == 1, pl.col("country")
    is_minor = is_county & ~country.is_in(_COUNTRIES_OF_WELL_KNOWN_COUNTIES)
    areas = sources.filter(pl.col("level").is_in([1, 2])).with_columns(
        trust=pl.when(is_minor).then(_COUNTY).otherwise(_STATE)
    )
    aliases = geonames.read_areas().select(source="geonames_id", name="aliases")
    coded = areas.filter(~is_county, country.is_in(nicknames.COUNTRIES_WITH_STATE_CODES))
    return [
        areas,
        areas.filter(~(is_county & (country == "US")))
        .drop("name")
        .join(aliases.explode("name").drop_nulls(), "source"),
        coded.with_columns(
            name=pl.col("code").str.slice(3),
            trust=pl.when(country.is_in(["US", "CA", "AU"])).then(_STATE).otherwise(_ALIAS),
        ).drop_nulls("name"),
    ]


def _country_names() -> pl.DataFrame:
    from babel import Locale

    locales = [Locale.parse(language).territories for language in _COUNTRY_LANGUAGES.split()]
    rows, english = [], geonames.read_country_names()
    for country in geonames.read_countries():
        code = country["iso"]
        flag = "".join(chr(_FIRST_FLAG_LETTER + ord(letter) - ord("A")) for letter in code)
        names = {country["name"], flag, *(each[code] for each in locales if code in each)}
        names |= set(english.get(code, ()))
        rows += [(name, country["geonameid"], 1.0) for name in sorted(names)]
        rows += [(name, country["geonameid"], _COUNTRY_CODE) for name in (code, country["iso3"])]
    return pl.DataFrame(rows, ["name", "source", "trust"], orient="row")


def _abbreviations(sources: pl.DataFrame) -> pl.DataFrame:
    listed = nicknames.STATE_ABBREVIATIONS
    short = pl.DataFrame({"code": list(listed.values()), "name": list(listed), "trust": _ALIAS})
    return short.join(sources.drop("name"), "code")


def _nicknames(sources: pl.DataFrame) -> pl.DataFrame:
    towns = pl.DataFrame(
        [
            (country, town, names.split(", "))
            for country, its in nicknames.TOWNS.items()
            for town, names in its.items()
        ],
        ["country", "name", "nickname"],
        orient="row",
    )
    areas = pl.DataFrame(
        [
            (code, names.split(", "))
            for codes, names in nicknames.AREAS.items()
            for code in codes.split()
        ],
        ["code", "nickname"],
        orient="row",
    )
    largest = sources.filter(level=0).sort("population").unique(["country", "name"], keep="last")
    found = [towns.join(largest, ["country", "name"]), areas.join(sources, "code")]
    named = pl.concat(part.select("source", name="nickname") for part in found)
    trust = pl.when(pl.col("name").is_in(nicknames.SHARED)).then(_AIRPORT_CODE).otherwise(1.0)
    return named.explode("name").with_columns(trust=trust)
