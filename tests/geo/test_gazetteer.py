"""The towns that points are named after."""

import pytest

from hometown.geo.distance import unit_vectors
from hometown.geo.gazetteer import world


@pytest.mark.parametrize(
    ("point", "town"),
    [
        ((30.27, -97.74), ("Austin", "TX", "US")),
        ((40.708, -74.009), ("New York City", "NY", "US")),
        ((40.65, -73.95), ("New York City", "NY", "US")),
        ((40.744, -74.032), ("Hoboken", "NJ", "US")),
        ((42.375, -71.106), ("Cambridge", "MA", "US")),
        ((35.087, -90.057), ("Memphis", "TN", "US")),
        ((48.841, 2.3), ("Paris", "Île-de-France", "FR")),
        ((35.659, 139.707), ("Tokyo", "Tokyo", "JP")),
        ((-16.5, -179.99), ("Labasa", "Northern", "FJ")),
    ],
)
def test_a_point_is_named_after_its_town_and_not_its_district(point, town):
    rows = world().positions(world().nearest(unit_vectors([point[0]], [point[1]])))
    assert world().towns[rows].select("place", "state", "country").rows() == [town]


def test_every_town_stands_once_and_no_state_is_a_number():
    towns = world().towns
    assert towns["geonames_id"].is_unique().all()
    assert not any(towns.null_count().row(0))
    assert not towns["state"].str.contains("^[0-9]+$").any()
