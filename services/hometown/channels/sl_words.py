"""Statically local words. Their table is learned in `methods/olim/sl_words.py`."""

from hometown.channels import Channel
from hometown.core.evidence import Damping

CHANNEL = SL_WORDS = Channel(
    name="sl_words",
    method="olim",
    source="words",
    damping=Damping(slows_at=50, levels_at=1500, ceiling_nats=5),
    tokens=lambda rows: rows.words,
    knots=(3, 50, 800),
)
