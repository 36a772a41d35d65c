"""A platform's geotag as one point."""

from collections.abc import Sequence
from math import cos, hypot, radians

from hometown.geo.distance import EARTH_RADIUS_KM

LARGEST_TOWN_KM = 110.0
"""The longest diagonal of a town's box: room for Houston, but not for Connecticut."""
LARGER_THAN_TOWNS = ("admin", "country")

Point = tuple[float, float] | tuple[None, None]
NOWHERE: Point = (None, None)


def box_centre(box: Sequence[float]) -> Point:
    """The latitude and longitude amid (west, south, east, north), if the box is town-sized."""
    west, south, east, north = box
    if max(abs(west), abs(east)) > 180 or max(abs(south), abs(north)) > 90:
        return NOWHERE
    width = (east - west) % 360
    latitude = (south + north) / 2
    diagonal = hypot(north - south, width * cos(radians(latitude)))
    if not radians(diagonal) * EARTH_RADIUS_KM <= LARGEST_TOWN_KM:
        return NOWHERE
    longitude = west + width / 2
    return latitude, longitude - 360 if longitude > 180 else longitude
