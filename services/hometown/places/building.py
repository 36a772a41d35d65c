"""Building the table of names from the gazetteer's packages."""

import numpy as np
import polars as pl

from hometown.arrays import Array, bounds_of
from hometown.geo import geonames
from hometown.geo.audience import read_languages, uptake
from hometown.geo.cities import nearest_alike
from hometown.geo.gazetteer import world
from hometown.places import cue_words, nicknames
from hometown.places.aliases import all_names
from hometown.places.claim import Cue, language_subjects
from hometown.places.doubt import doubts
from hometown.places.names import (
    BUCKET_SHIFT,
    FILTER_SHIFT,
    PHRASE,
    SUBJECT_SHIFT,
    Level,
    Names,
    Role,
)
from hometown.places.spelling import letter_table, spell_keys

_AREA_COLUMNS = {Level.COUNTY: "county_id", Level.STATE: "state_id", Level.COUNTRY: "country_id"}
_FEWEST_PEOPLE = 300
"""What a place of unknown size counts for."""
_NAMESAKE_AREA, _LARGE_NAMESAKE = 0.1, 0.25
"""What an area's name counts for, if it is also that of its main town or of one of such a size."""
_MOST_MEANINGS = 200
_JOKE_DOUBT, _WORD_DOUBT = 5.0, 1.6
_IN_HASHTAGS_USERS, _IN_HASHTAGS_DOUBT, _IN_HASHTAGS_LETTERS = 50_000, 0.7, 5


def build_names() -> Names:
    letters, gazetteer = letter_table(), world()
    countries = pl.DataFrame(geonames.read_countries()).select(
        country="iso", country_id=pl.col("geonameid").cast(pl.Int32)
    )
    towns = gazetteer.towns.with_row_index("row").join(countries, "country", maintain_order="left")
    is_answer = pl.col("city_id") == pl.col("geonames_id")
    towns = towns.with_columns(users=pl.col("population") * uptake(pl.col("country")) * is_answer)
    places = _places(towns)
    sources = _sources(towns, places)
    meanings = _meanings(sources, places, letters)

    nations = places.filter(level=Level.COUNTRY).with_row_index("number")
    spoken = read_languages(nations["country"].to_list()).join(nations, "country")
    spoken = spoken.with_columns(users=pl.col("users") * pl.col("share"))
    languages, language = np.unique(language_subjects(spoken["language"]), return_inverse=True)
    shares = np.zeros((len(languages), len(nations)), np.float32)
    np.add.at(shares, (language, spoken["number"].to_numpy()), spoken["share"].to_numpy())

    phrases = _phrases(meanings, doubts(meanings, spoken, letters), letters)
    is_plain = (pl.col("users") >= _IN_HASHTAGS_USERS) & (pl.col("doubt") < _IN_HASHTAGS_DOUBT)
    is_plain &= pl.col("size") >= _IN_HASHTAGS_LETTERS
    is_plain |= _is_listed(nicknames.IN_HASHTAGS, letters)
    in_hashtags = np.zeros(1 << (64 - FILTER_SHIFT), bool)
    phrases = phrases.with_columns(in_hashtags=is_plain)
    in_hashtags[phrases.filter("in_hashtags")["key"].to_numpy() >> FILTER_SHIFT] = True
    records = np.zeros(len(phrases), PHRASE)
    for field in PHRASE.names or ():
        records[field] = phrases[field].to_numpy()
    buckets = (records["key"] >> BUCKET_SHIFT).astype(np.int64)
    known = sources.select("source", "place").sort("source")
    return Names(
        letters=letters,
        phrases=records,
        buckets=bounds_of(np.bincount(buckets, minlength=1 << 64 - BUCKET_SHIFT)).astype(np.int32),
        in_hashtags=np.packbits(in_hashtags, bitorder="little"),
        meanings=meanings["place"].to_numpy().astype(np.int32),
        users=meanings["users"].to_numpy().astype(np.float32),
        ids=places["id"].to_numpy(),
        levels=places["level"].to_numpy().astype(np.int8),
        within=_within(places),
        main_towns=places["main_town"].to_numpy().astype(np.int32),
        place_users=places["users"].to_numpy().astype(np.float32),
        points=gazetteer.points.astype(np.float32),
        sorted_ids=known["source"].to_numpy().astype(np.int64),
        id_places=known["place"].to_numpy().astype(np.int32),
        languages=languages,
        language_shares=shares,
    )


def _places(towns: pl.DataFrame) -> pl.DataFrame:
    """The gazetteer's rows, then each area that holds an answer, with its main town's columns."""
    columns = ["country", *_AREA_COLUMNS.values()]
    parts = [towns.select("users", *columns, main_town="row", id="geonames_id", level=0, size=1)]
    answers = towns.filter(pl.col("users") > 0).sort("users", "row", descending=True)
    for level, column in _AREA_COLUMNS.items():
        areas = (
            answers.filter(pl.col(column) != 0)
            .group_by(id=column)
            .agg(pl.col("users").sum(), pl.col(*columns, "row").first(), size=pl.len())
        )
        areas = areas.sort("id").with_columns(main_town="row", level=level.value)
        parts.append(areas.select(parts[0].columns))
    return pl.concat(parts, how="vertical_relaxed").with_row_index("place")


def _within(places: pl.DataFrame) -> Array:
    within = np.full((len(places), len(Level)), -1, np.int32)
    levels = places["level"].to_numpy()
    within[:, Level.TOWN] = np.where(levels == Level.TOWN, places["place"], -1)
    for level, column in _AREA_COLUMNS.items():
        areas = places.filter(level=level)
        found = places[column].replace_strict(areas["id"], areas["place"].cast(int), default=-1)
        within[:, level] = np.where(levels <= level, found, -1)
    return within


def _sources(towns: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    """Each locality and area that has a name, with the `place` that stands for it."""
    answers = towns.filter(pl.col("users") > 0)
    villages = geonames.read_localities().join(towns, "geonames_id", "anti")
    localities = pl.concat(
        [
            towns.with_columns(name="place", place=world().positions(towns["city_id"].to_numpy())),
            villages.with_columns(place=answers["row"][nearest_alike(villages, answers)]),
        ],
        how="diagonal_relaxed",
    ).with_columns(pl.col("population").clip(_FEWEST_PEOPLE), level=0, code=None)

    # An area that holds one town at most, as a borough does, is that town.
    named = geonames.read_areas().select("name", "code", area="geonames_id")
    parts = [localities.rename({"geonames_id": "source"})]
    for level, column in _AREA_COLUMNS.items():
        areas = (
            localities.sort("population", "geonames_id", descending=True)
            .group_by(area=column)
            .agg(pl.col("country", "place").first(), pl.col("population").sum())
        )
        wide = places.filter(pl.col("size") > 1, level=level).select(area="id", wide="place")
        if level == Level.COUNTRY:
            areas = areas.drop_nulls().with_columns(name="country", code="country")
        else:
            areas = areas.join(named, "area")
        areas = areas.join(wide, "area", "left").with_columns(source="area", level=level.value)
        parts.append(areas.with_columns(place=pl.coalesce("wide", "place")))
    columns = "source", "name", "country", "population", "level", "code", "place"
    sources = pl.concat((part.select(columns) for part in parts), how="vertical_relaxed")
    return sources.unique("source", keep="first", maintain_order=True)


def _with_keys(named: pl.DataFrame, letters: Array) -> pl.DataFrame:
    """Adds the `key` of each name that has one, its `tokens` and its `size` in letters."""
    keys, _, sizes = spell_keys(named["name"], letters)
    last = keys.bounds[1:] - 1
    named = named.with_columns(key=keys.values[last], tokens=keys.lengths, size=sizes[last])
    return named.filter(pl.col("tokens") > 0)


def _is_listed(names: str, letters: Array) -> pl.Expr:
    listed = _with_keys(pl.DataFrame({"name": names.split(", ")}), letters)
    return pl.col("key").is_in(listed["key"].implode())


def _meanings(sources: pl.DataFrame, places: pl.DataFrame, letters: Array) -> pl.DataFrame:
    """One row for each name and place, in the order of keys and then the likeliest first."""
    named = _with_keys(all_names(sources), letters)
    named = named.filter(pl.col("size") > 1, pl.col("name").str.contains(r"[^\d\s-]"))
    users = pl.col("population") * uptake(pl.col("country")) * pl.col("trust")
    meanings = (
        named.join(sources.drop("name"), "source")
        .group_by("key", "place")
        .agg(pl.col("name", "country").min(), pl.max("tokens", "size"), users=users.max())
        .join(places.select(pl.col("place").cast(int), "level", "main_town"), "place")
    )
    is_town, users = pl.col("level") == Level.TOWN, pl.col("users")
    is_main = is_town.any().over("key", "main_town")
    is_large = (users * is_town).max().over("key", "country") > _LARGE_NAMESAKE * users
    is_second = ~is_town & (is_main | is_large) & (pl.col("level") < Level.COUNTRY)
    meanings = meanings.with_columns(users * pl.when(is_second).then(_NAMESAKE_AREA).otherwise(1))
    # A claim keeps only a part of the key, so of two names that share that part the lesser goes.
    subject = pl.col("key") // (1 << SUBJECT_SHIFT)
    meanings = meanings.sort("users", "place", "key", descending=True)
    meanings = meanings.filter(pl.col("key") == pl.col("key").first().over(subject))
    return meanings.sort("key", maintain_order=True)


def _phrases(meanings: pl.DataFrame, doubt: pl.DataFrame, letters: Array) -> pl.DataFrame:
    """The fields of `PHRASE`, and each name's `users` and `size`."""
    listed = [(Role.BEFORE, cue, words) for cue, words in cue_words.BEFORE.items()]
    listed += [(Role.AFTER, cue, words) for cue, words in cue_words.AFTER.items()]
    listed += [(Role.FILLER, Cue.NONE, cue_words.FILLERS)]
    listed += [(Role.AND, Cue.NONE, cue_words.ANDS)]
    listed += [(Role.NOT_A_NAME, Cue.NONE, cue_words.NOT_NAMES)]
    rows = [(role.value, cue.value, words.split(", ")) for role, cue, words in listed]
    roles = pl.DataFrame(rows, ["role", "cue", "name"], orient="row").explode("name")
    roles = _with_keys(roles, letters)

    named = (
        meanings.with_row_index("first_meaning")
        .group_by("key")
        .agg(
            pl.col("first_meaning").min(),
            pl.max("tokens", "size"),
            pl.col("users").sum(),
            meanings=pl.len().clip(0, _MOST_MEANINGS),
        )
        .join(doubt, "key")
    )
    keys = spell_keys(pl.concat([meanings["name"], roles["name"]]), letters)[0]
    beginnings = pl.DataFrame({"key": np.delete(keys.values, keys.bounds[1:] - 1)}).unique()
    parts = [
        named,
        roles.group_by("key").agg(pl.col("role", "cue").first(), role_tokens=pl.max("tokens")),
        beginnings.with_columns(goes_on=1),
    ]
    is_joke = _is_listed(nicknames.NOT_PLACES, letters)
    is_word = _is_listed(nicknames.ALSO_WORDS, letters)
    return (
        pl.concat(parts, how="align")
        .fill_null(0)
        .with_columns(
            most_tokens=pl.max_horizontal("tokens", "role_tokens").clip(0, 255),
            doubt=pl.max_horizontal("doubt", is_joke * _JOKE_DOUBT, is_word * _WORD_DOUBT),
        )
        .sort("key")
    )
