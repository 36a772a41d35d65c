"""The settings of event detection."""

from typing import Annotated, Literal

import msgspec

from hometown.core import limits
from hometown.errors import InputError

_Count = Annotated[int, msgspec.Meta(ge=1)]
_Positive = Annotated[float, msgspec.Meta(gt=0)]
_Share = Annotated[float, msgspec.Meta(gt=0, le=1)]


class WindowTooLargeError(InputError):
    """A window holds more posts than its clustering can."""


class EventSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    keywords: tuple[str, ...] = ()
    """If there are any, only posts that hold one are clustered."""
    reposts: bool = False
    """Whether a repost counts as a report."""
    max_posts: _Count = limits.POSTS_PER_WINDOW

    clustering: Literal["bursts", "dbscan"] = "bursts"
    """The detector: the default, which clusters bursting terms, or the thesis's."""
    min_size: _Count = 4
    """The least authors of a bursting term; or the thesis's MinPts."""
    burst_ratio: _Positive = 4.0
    """A term bursts when this many times more people use it than the baseline predicts."""
    eps: _Positive = 0.5

    locality: Literal["population", "dispersion"] = "population"
    """Models store it, but each detector has its own test of locality."""
    min_placed: _Count = 2
    """The least authors whose place is known."""
    max_km: _Positive = 200.0
    """The widest circle tested against the population; or the thesis's MaxDispersion."""
    significance: _Share = 0.1
    """Lenient, since only a topic that has already proved to be a burst is tested."""
    min_local_share: _Share = 0.5
    """The share of a topic's placed authors that its events must account for."""

    evidence: Literal["likelihood", "counts"] = "likelihood"
    """Log-likelihood ratios of the regions, or Algorithm 2's counts of posts."""


THESIS_EVENTS = EventSettings(
    reposts=True,
    # DBSCAN keeps every pair of neighbours: at this size, up to 3.2 GB.
    max_posts=20_000,
    clustering="dbscan",
    min_size=15,
    locality="dispersion",
    min_placed=3,
    max_km=150.0,
    evidence="counts",
)
