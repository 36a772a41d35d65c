"""Every setting of the methods. A model carries those that it was fitted with."""

from typing import Annotated, Literal

import msgspec

from hometown.core.timing import FOREVER, Timing
from hometown.methods.elim import THESIS_EVENTS, EventSettings
from hometown.methods.lmm.landmarks import LandmarkSettings
from hometown.methods.olim.words import THESIS_WORDS, WordSettings


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    estimator: Literal["learned", "counts"] = "learned"
    """Fused log-likelihood ratios; or the thesis's counts, its LMM and its likeliest region."""
    regions: Annotated[int, msgspec.Meta(ge=1, le=2000)] | None = None
    """At most so many. Unless given, `fit` chooses."""
    gamma: Annotated[float, msgspec.Meta(gt=0)] = 100.0
    """Under `counts`, how many observations the prior is worth."""
    audited_share: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.02
    """The share of labelled users who are set aside to measure live quality."""
    nouns_only: bool = False
    """Keep only the nouns of Japanese text."""
    timing: Timing = Timing()
    words: WordSettings = WordSettings()
    events: EventSettings = EventSettings()
    landmarks: LandmarkSettings = LandmarkSettings()
    """Used under `counts`."""

    def __post_init__(self) -> None:
        if (self.estimator == "learned") != (self.words.locality == "evidence"):
            raise ValueError(
                "words.locality must be 'evidence' for the learned estimator, "
                "and 'l2' or 'kl' for counts"
            )

    @property
    def prior_count(self) -> float | None:
        """Gamma, if B holds counts."""
        return self.gamma if self.estimator == "counts" else None


DEFAULT = Parameters()
THESIS = Parameters(
    estimator="counts",
    regions=100,
    audited_share=0.0,
    nouns_only=True,
    timing=FOREVER,
    words=THESIS_WORDS,
    events=THESIS_EVENTS,
)
