"""The fields of an answer, in Redis and in `infer`'s files alike."""

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
ANSWER_FIELDS: dict[str, type] = {
    "user_id": str,
    "latitude": float,
    "longitude": float,
    "place": str,
    "state": str,
    "country": str,
    "geonames_id": int,
    "confidence": float,
    "radius_km": int,
    "source": str,
    "updated_at": str,
    "model": str,
    "county": str,
    "county_code": str,
    "state_code": str,
    "town_confidence": float,
    "state_confidence": float,
    "country_confidence": float,
}
CONFIDENCE_FIELDS = "confidence", "town_confidence", "state_confidence", "country_confidence"
NEWER_FIELDS = tuple(ANSWER_FIELDS)[tuple(ANSWER_FIELDS).index("county") :]
"""Answers that release 0.1.0 stored lack these."""
