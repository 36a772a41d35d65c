"""The thesis's estimator: B holds counts, and the region with the most is the answer."""

from typing import Any

import msgspec
import numpy as np

from hometown.arrays import Array, Ragged
from hometown.core.evidence import VectorTable
from hometown.estimators.protocol import SOURCE_NAMES, Answers, Features
from hometown.geo.gazetteer import world
from hometown.methods.area import Area
from hometown.methods.claims.posterior import Terms
from hometown.methods.decision import Calibration, Decider
from hometown.methods.olim.words import WordSettings, divergent_words


class ThesisEstimator(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="counts"):
    gamma: float
    """How many observations the prior is worth."""

    def belief(self, features: Features, area: Area) -> Array:
        """Equation 5.28, normalised. LMM's answer counts for as much as the prior."""
        counts = self.gamma * features.ties.vectors.astype(np.float64)
        for channel in features.chosen_channels():
            counts += features.vectors(channel)
        # Algorithm 2 and LMM have no prior; a trace of it only breaks their ties.
        counts += (self.gamma if "olim" in features.methods else 0) * area.prior + 1e-6 * area.prior
        belief: Array = counts / counts.sum(1, keepdims=True)
        return belief

    def terms(self, features: Features, decider: Decider) -> Terms:
        """The thesis knows no claims."""
        belief, claims = (
            self.belief(features, decider.area),
            Ragged.empty(len(features.claims), int),
        )
        grounds = decider.grounds(
            belief, np.full(len(belief), -np.inf), features.ties, claims, features.words()
        )
        return decider.terms(grounds, decider.ranker)

    def answer(self, features: Features, decider: Decider, calibration: Calibration) -> Answers:
        """The likeliest region's town, or the user's first anchor if it lies there."""
        area, anchor = decider.area, features.ties.anchors[:, 0]
        best = self.belief(features, area).argmax(1)
        in_best = area.town_regions[anchor] % len(area) == best
        is_anchored = (features.ties.shares[:, 0] > 0) & in_best
        towns = np.where(is_anchored, anchor, world().positions(area.towns[best]))
        choice = decider.choose(self.terms(features, decider), towns)
        return Answers.of(choice, self.sources(features), features.situations(), calibration)

    def sources(self, features: Features) -> Array:
        sources = features.sources(lambda channel: features.vectors(channel).any(1))
        if "olim" in features.methods:
            sources[sources == 0] = 1 << SOURCE_NAMES.index("prior")
        return sources

    def tl_words(
        self, words: Array, occurrences: Any, area: Area, static: VectorTable, rule: WordSettings
    ) -> VectorTable:
        local, counts = divergent_words(occurrences, area.prior, rule)
        return VectorTable.of(words[local], counts)
