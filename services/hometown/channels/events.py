"""Local events that a user reported. ELIM finds them, and their vectors, as each window closes."""

from hometown.channels import Channel
from hometown.core.evidence import Damping

CHANNEL = EVENTS = Channel(
    name="events",
    method="elim",
    source="events",
    damping=Damping(slows_at=3, levels_at=20),
    knots=(1,),
    shows_presence=True,
)
