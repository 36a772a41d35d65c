"""Temporally local words. OLIM finds them, and their vectors, as each period closes."""

from hometown.channels import Channel
from hometown.core.evidence import Damping

CHANNEL = TL_WORDS = Channel(
    name="tl_words",
    method="olim",
    source="words",
    damping=Damping(slows_at=2, levels_at=50),
    knots=(1,),
)
