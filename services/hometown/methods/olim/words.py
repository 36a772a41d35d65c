"""Local words (Algorithm 3): from who used a word in which region, to the vector that it adds."""

from functools import cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from hometown.arrays import Array
from hometown.methods.area import Area
from hometown.methods.softmax import softmax
from hometown.text.tokens import word_hashes

# Set by hand on the data sets of docs/accuracy.md.
REACHES_KM = (40.0, 250.0)
"""A word may be local to a city or to a state."""
_LOCAL_SHARE = 0.6
"""The share of a local word's users who use it because of where they live."""
_PRIOR_USES = 1000

_WORDS_AT_ONCE = 4096
_ROUNDING_NATS = 0.01


class WordSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    locality: Literal["evidence", "l2", "kl"] = "evidence"
    """Log-likelihood ratios for every word; or counts, for words past a divergence threshold."""
    min_divergence: Annotated[float, msgspec.Meta(ge=0)] | None = None
    """The thesis's d_min. Unless given, 0.05 for L2 and 1.0 for KL."""
    min_users: Annotated[int, msgspec.Meta(ge=1)] = 2
    """The fewest placed users that a local word needs."""
    vocabulary: tuple[str, ...] = ()
    """If there are any, the only words that count."""
    drop_stop_words: bool = False

    def allows(self, words: Array) -> Array:
        """Whether each hashed word is in the vocabulary."""
        if self.vocabulary:
            return np.isin(words, _hashes(self.vocabulary))
        if self.drop_stop_words:
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            return ~np.isin(words, _hashes(tuple(ENGLISH_STOP_WORDS)))
        return np.ones(len(words), bool)


THESIS_WORDS = WordSettings(locality="l2", min_users=30, drop_stop_words=True)


@cache
def _hashes(words: tuple[str, ...]) -> Array:
    return word_hashes(list(words))


def divergent_words(occurrences: Any, prior: Array, settings: WordSettings) -> tuple[Array, Array]:
    """The rows of a sparse occurrence matrix that pass equation 5.10, and their counts."""
    common = np.flatnonzero(occurrences.sum(1) >= settings.min_users)
    counts = occurrences[common].toarray().astype(np.int32)
    shares = counts / counts.sum(1, keepdims=True)
    if settings.locality == "l2":
        divergence, default = ((shares - prior) ** 2).sum(1), 0.05
    else:
        divergence = (shares * np.log(np.where(counts > 0, shares, 1) / prior)).sum(1)
        default = 1.0
    minimum = default if settings.min_divergence is None else settings.min_divergence
    return common[divergence >= minimum], counts[divergence >= minimum]


def log_ratios(
    occurrences: Any, area: Area, min_users: int, odds: float, min_chance: float
) -> tuple[Array, Array]:
    """The rows of a sparse occurrence matrix that may be local words, and their vectors.

    A word is either used alike everywhere or, at the given prior `odds`, mostly around one region.
    Its vector is the log-likelihood ratio of each region, averaged over those explanations by how
    well each fits. There is one for each of `REACHES_KM`: the shape is (reaches, words, regions).
    """
    # "Alike" is as all words are used: when one city is awake or shaken, every word leans to it.
    use = occurrences.sum(0) + _PRIOR_USES * area.prior
    use = (use / use.sum()).astype(np.float32)
    blurs = [area.blur(reach)[0] for reach in REACHES_KM]
    lifts = np.array([_LOCAL_SHARE * (blur / (blur @ use)[:, None] - 1) for blur in blurs])
    nats = np.log1p(lifts).transpose(0, 2, 1).copy()
    common = np.flatnonzero(occurrences.sum(1) >= min_users)
    least_nats = np.log(min_chance / (1 - min_chance)) - _ROUNDING_NATS
    local, vectors = [], []
    for words in np.array_split(common, len(common) // _WORDS_AT_ONCE + 1):
        counts = occurrences[words].astype(np.float32)
        gains = np.array([counts @ each for each in nats])
        # The best region's fit bounds the average over regions, and rules out most words cheaply.
        may_be = gains.max((0, 2)) + np.log(odds) >= least_nats
        words, gains = words[may_be], gains[:, may_be]
        fits = np.zeros((len(lifts), len(words), len(area) + 1), np.float32)
        fits[..., :-1] = gains + area.log_prior + np.log(odds)
        chances = softmax(fits)
        is_local = 1 - chances[..., -1].min(0) >= min_chance
        local.append(words[is_local])
        vectors.append(np.log1p(chances[:, is_local, :-1] @ lifts))
    return np.concatenate(local), np.concatenate(vectors, axis=1)
