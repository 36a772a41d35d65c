"""Why a user got their answer, as far as that can be known without their text."""

from dataclasses import replace
from typing import Any

import numpy as np

from hometown.arrays import Array
from hometown.estimators.protocol import Estimator, Features, claim_sources, source_names
from hometown.geo.gazetteer import NO_TOWN, world
from hometown.methods.claims.prior import languages_of
from hometown.methods.decision import UNCALIBRATED, Decider
from hometown.methods.lmm.ties import Ties
from hometown.places import claim
from hometown.places.claim import Cue, Kind
from hometown.places.lookup import is_automated
from hometown.places.names import Level, names

_CANDIDATES, _READINGS = 5, 3
_FIELDS = {
    Kind.PROFILE: "profile",
    Kind.BIO: "bio",
    Kind.GEOTAG: "geotags",
    Kind.REPOSTED: "reposts",
}
_CUES = {
    Cue.COORDINATES: "gives coordinates in",
    Cue.HOME: "lives in",
    Cue.BASED: "is based in",
    Cue.HERE: "is in",
    Cue.FROM: "is from",
    Cue.FORMER: "used to be in",
    Cue.AWAY: "travels to",
    Cue.ABOUT: "speaks of",
}


def explain(estimator: Estimator, features: Features, decider: Decider) -> dict[str, Any]:
    """For a batch of one user: `candidates`, the answer first, and `reasons`.

    A candidate is a town with its surroundings. It has its `probability`, its `prior`, and
    `factors`: how many times likelier than the prior each source alone makes it.
    """
    answer = estimator.answer(features, decider, UNCALIBRATED).town
    if answer[0] == NO_TOWN:
        return {"candidates": [], "reasons": []}

    def by_town(some: Features) -> Array:
        chances = decider.distributions(estimator.terms(some, decider), least=0.0) @ decider.spread
        towns: Array = chances.toarray()[0]
        return towns

    zone, towns = decider.zones.town_zones, by_town(features)
    chances, prior = np.bincount(zone, towns), np.bincount(zone, decider.prior)
    sources = source_names(features.channels)
    alone = {source: np.bincount(zone, by_town(_only(features, source))) for source in sources}
    nothing, chosen = np.maximum(alone.pop("prior"), 1e-30), world().positions(answer)[0]
    others = (each for each in np.argsort(-chances)[:_CANDIDATES] if each != zone[chosen])
    rows = [chosen, *((towns * (zone == each)).argmax() for each in others)][:_CANDIDATES]
    columns = world().towns.select("place", "state", "country", "geonames_id")
    candidates = [
        {
            **columns.row(int(row), named=True),
            "probability": _rounded(chances[zone[row]]),
            "prior": _rounded(prior[zone[row]]),
            "factors": {
                name: _rounded((each / nothing)[zone[row]]) for name, each in alone.items()
            },
        }
        for row in rows
    ]
    reasons = [*_claimed(features, decider), *_summed(features, decider), *_traits(features)]
    return {"candidates": candidates, "reasons": reasons}


def _claimed(features: Features, decider: Decider) -> list[dict[str, Any]]:
    """Each claim with the places that it may mean, the strongest first."""
    meanings = decider.meanings(features.heard_claims(), features.words())
    odds, reasons = decider.ranker.odds(meanings).sum(1), []
    for said in dict.fromkeys(meanings.claims.tolist()):
        its, one = np.flatnonzero(meanings.claims == said), np.array([said])
        its, kind = its[np.argsort(-odds[its])], claim.kinds(one)[0]
        reason = {
            "source": _FIELDS.get(kind, "posts"),
            "says": "was in" if kind == Kind.GEOTAG else _CUES.get(claim.cues(one)[0], "names"),
            "places": [_name_of(place) for place in meanings.places[its[:_READINGS]]],
            "odds": _rounded(odds[its].sum()),
        }
        reasons.append(reason | ({"days": int(meanings.days[its[0]])} if kind > Kind.BIO else {}))
    return sorted(reasons, key=lambda reason: -reason["odds"])


def _summed(features: Features, decider: Decider) -> list[dict[str, Any]]:
    """What each channel of B counted and where it points, and the towns that ties point to."""
    area, reasons = decider.area, []
    for channel in features.chosen_channels():
        vector = features.vectors(channel)[0]
        if np.ptp(vector) > 0:
            town = world().city_rows[world().positions(area.towns)[vector.argmax()]]
            count = round(float(features.tally(channel)[0]))
            reasons.append({"source": channel.name, "count": count, "places": [_name_of(town)]})
    ties = features.ties
    if ties.vectors.any():
        best = world().positions(area.towns)[ties.vectors[0].argmax()]
        towns = world().city_rows[[*ties.anchors[0, ties.shares[0] > 0], best]]
        places = list(dict.fromkeys(map(_name_of, towns)))
        reasons.append({"source": "ties", "places": places[:_READINGS]})
    return reasons


def _traits(features: Features) -> list[dict[str, Any]]:
    claims, reasons = features.heard_claims(), list[dict[str, Any]]()
    if languages := names().languages[np.unique(languages_of(claims).values)].tolist():
        reasons.append(
            {"source": "language", "languages": list(map(claim.language_code, languages))}
        )
    if features.are_impersonal()[0]:
        says = "is automated" if is_automated(features.claims)[0] else "only reposts"
        reasons.append({"source": "account", "says": says})
    return reasons


def _name_of(place: int) -> str:
    table = names()
    town = world().towns.row(int(table.main_towns[place]), named=True)
    level = table.levels[place]
    parts = town["place" if level == Level.TOWN else "county"], town["state"], town["country"]
    return ", ".join(filter(None, parts[max(level - 1, 0) :]))


def _only(features: Features, source: str) -> Features:
    is_kept = np.array([channel.source == source for channel in features.channels])
    return replace(
        features,
        evidence=features.evidence * is_kept[:, None],
        ties=features.ties if source == "ties" else Ties.none(*features.ties.vectors.shape),
        claims=features.claims.keep(claim_sources(features.claims.values) == source),
    )


def _rounded(value: Array) -> float:
    return float(f"{value:.3g}")
