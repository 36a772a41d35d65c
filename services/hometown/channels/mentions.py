"""The accounts that a user mentions. Their table is learned in `methods/lmm/scores.py`."""

from hometown.channels import Channel
from hometown.core.evidence import Damping
from hometown.methods.lmm.network import mentions_of_others

CHANNEL = MENTIONS = Channel(
    name="mentions",
    method="lmm",
    source="ties",
    damping=Damping(slows_at=2, levels_at=20, ceiling_nats=5),
    tokens=mentions_of_others,
    knots=(1, 4, 16),
    is_in_graph=True,
)
