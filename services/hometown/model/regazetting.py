"""Carrying a model from the gazetteer that it was fitted with to the one that is installed."""

from dataclasses import replace

import numpy as np

from hometown.geo.distance import arc_km
from hometown.geo.gazetteer import world
from hometown.methods.area import OUTSIDE
from hometown.model.model import Model

_SAME_REGION_KM = 100.0
"""A town that is new to a model joins the region of an old one this near."""


def on_installed_gazetteer(model: Model) -> Model:
    """The same model, under the same version. Its districts and hamlets become their towns."""
    old, new = model.gazetteer, world()
    if old.towns.equals(new.towns):
        return replace(model, gazetteer=new)
    now, then = new.rows_nearest(old), old.rows_nearest(new)
    is_near = arc_km(new.points, old.points[then]) <= _SAME_REGION_KM
    regions = np.where(is_near, model.area.town_regions[then], OUTSIDE).astype(np.int16)
    # Records name a region by its town, so that town stays even if it is a district.
    towns = new.ids[now[old.positions(model.area.towns)]]
    homes = new.ids[new.city_rows[now[old.positions(model.homes.towns)]]]
    return replace(
        model,
        gazetteer=new,
        area=replace(model.area, towns=towns, town_regions=regions),
        homes=replace(model.homes, towns=homes),
        ties=replace(model.ties, anchors=now[model.ties.anchors].astype(np.int32)),
    )
