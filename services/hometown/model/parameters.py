"""Every setting of the methods. A model carries those that it was fitted with."""

from operator import attrgetter
from typing import Annotated, Literal

import msgspec

from hometown.core.timing import FOREVER, Timing
from hometown.errors import SettingsError
from hometown.methods.elim import THESIS_EVENTS, EventSettings
from hometown.methods.lmm.landmarks import LandmarkSettings
from hometown.methods.olim.words import THESIS_WORDS, WordSettings
from hometown.text.segmenting import WordBreaks

_READABLE: dict[str, dict[str, tuple[str, ...]]] = {
    "learned": {"words.locality": ("evidence",), "events.evidence": ("likelihood",)},
    "counts": {"words.locality": ("l2", "kl"), "events.evidence": ("counts",)},
}
"""Each estimator reads one kind of number in B, so words and events must give that kind."""


class ParameterError(SettingsError, ValueError):
    """A parameter is out of range, or does not go with the others."""


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Whatever can be built can be fitted, saved and loaded.

    >>> Parameters(audited_share=0.6)
    Traceback (most recent call last):
    hometown.model.parameters.ParameterError: audited_share: Expected `float` <= 0.5
    """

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
    word_breaks: WordBreaks = "icu"
    """How Chinese, Thai, Korean and Arabic are cut into words. A model must keep to one way."""
    timing: Timing = Timing()
    words: WordSettings = WordSettings()
    events: EventSettings = EventSettings()
    landmarks: LandmarkSettings = LandmarkSettings()
    """Used under `counts`."""

    def __post_init__(self) -> None:
        # msgspec checks types and ranges only as it decodes.
        for field in msgspec.structs.fields(self):
            try:
                value = msgspec.convert(msgspec.to_builtins(getattr(self, field.name)), field.type)
                if msgspec.json.decode(msgspec.json.encode(value), type=field.type) != value:
                    raise ValueError("numbers must be finite")
            except (TypeError, ValueError) as error:
                raise ParameterError(f"{field.name}: {error}") from None
            msgspec.structs.force_setattr(self, field.name, value)
        for name, choices in _READABLE[self.estimator].items():
            if attrgetter(name)(self) not in choices:
                raise ParameterError(
                    f"{name} must be {' or '.join(choices)} for the {self.estimator} estimator"
                )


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
