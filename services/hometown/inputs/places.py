"""A geotag, however it is written, as one latitude and longitude."""

import re
import struct
from math import cos, hypot, radians
from typing import Any

from hometown.geo.distance import EARTH_RADIUS_KM

LARGEST_TOWN_KM = 110.0
"""The longest diagonal of a town's box: room for Houston, but not for Connecticut."""

Point = tuple[float, float] | None

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE]-?[0-9]+)?")


def _numbers(value: Any) -> list[float]:
    """Those of a list, however nested or printed. An object has paths of its own."""
    text = "{" if isinstance(value, dict) else str(value)
    return [] if text.startswith("{'") or text == "{" else list(map(float, _NUMBER.findall(text)))


def north_first(value: Any) -> Point:
    numbers = _numbers(value)
    return (numbers[0], numbers[1]) if len(numbers) == 2 and any(numbers) else None


def east_first(value: Any) -> Point:
    return (point := north_first(value)) and (point[1], point[0])


def well_known(value: Any) -> Point:
    """A point in well-known text or binary, as PostGIS, BigQuery and GeoParquet write it."""
    if isinstance(value, str) and re.fullmatch(r"0101000020E6100000\w{32}|0101000000\w{32}", value):
        value = bytes.fromhex(value)
    if isinstance(value, bytes) and value.startswith(b"\x01\x01\0\0"):
        return east_first(struct.unpack("<dd", value[-16:]) if len(value) in (21, 25) else "")
    text = isinstance(value, str) and re.fullmatch(r"(?:SRID=4326;)?POINT ?(\(.*\))", value, re.I)
    return east_first(text[1]) if text else None


def any_point(value: Any) -> Point:
    """GeoJSON, a well-known form, or else a latitude and then a longitude."""
    if isinstance(value, dict):
        return east_first(value["coordinates"])
    return well_known(value) or north_first(value)


def town_centre(box: Any, kind: Any) -> Point:
    """The middle of west, south, east and north, or of a ring of corners, if it is town-sized."""
    numbers = _numbers(box)
    if len(numbers) < 4 or kind in ("admin", "country"):
        return None
    west, south, east, north = numbers[:4]
    if len(numbers) > 4:
        west, east, south, north = (f(numbers[axis::2]) for axis in (0, 1) for f in (min, max))
        if east - west > 180:  # The box lies across the 180th meridian.
            west, east = east, west
    if max(abs(west), abs(east)) > 180 or max(abs(south), abs(north)) > 90:
        return None
    width, latitude = (east - west) % 360, (south + north) / 2
    diagonal = hypot(north - south, width * cos(radians(latitude)))
    if radians(diagonal) * EARTH_RADIUS_KM > LARGEST_TOWN_KM:
        return None
    longitude = west + width / 2
    return latitude, longitude - 360 if longitude > 180 else longitude


def town_centre_by_axis(box: Any, kind: Any) -> Point:
    """rtweet gives four longitudes, then four latitudes."""
    numbers = _numbers(box)
    return town_centre(list(zip(numbers[:4], numbers[4:], strict=True)), kind)
