"""Who uses open social platforms, and in which languages, before any label is seen."""

import polars as pl

_UPTAKE = {
    1.0: "US GB JP CA AU IE NZ NL SG SA KW QA BH PR",
    0.4: "ES FR BE SE NO DK FI IS CH PT LU MT CY BR AR CL UY MX CO VE PA CR TR KR TH MY PH HK OM "
    "AE IL JM TT BB BS",
    0.2: "DE AT IT PL GR CZ EE LV LT SI RS HR ID ZA EC PE PY DO SV TW LB JO",
    0.01: "CN KP TM ER CD NE TD CF SS BI",
}
_USUAL_UPTAKE = 0.08
"""Users a head, beside the US. These are rough tiers from general knowledge, and were not tuned."""
_SECOND_LANGUAGE_USE = 0.15
"""How much people post in a language that they know, where it has no official standing."""
_OFFICIAL = ("official", "de_facto_official")


def uptake(country: pl.Expr) -> pl.Expr:
    """How many users a country has for each of its people, where the US has 1."""
    tiers = {code: tier for tier, codes in _UPTAKE.items() for code in codes.split()}
    return country.replace_strict(tiers, default=_USUAL_UPTAKE, return_dtype=pl.Float64)


def read_languages(countries: list[str]) -> pl.DataFrame:
    """`country, language, share`: the part of a country's posts in each language, after CLDR."""
    from babel.languages import get_territory_language_info

    rows = [
        (
            country,
            language.partition("_")[0],
            float(about["population_percent"] or 0)
            * (1 if about["official_status"] in _OFFICIAL else _SECOND_LANGUAGE_USE),
        )
        for country in countries
        for language, about in get_territory_language_info(country).items()
    ]
    use = pl.DataFrame(rows, ["country", "language", "share"], orient="row")
    use = use.group_by("country", "language", maintain_order=True).sum().filter(pl.col("share") > 0)
    return use.with_columns(pl.col("share") / pl.col("share").sum().over("country"))
