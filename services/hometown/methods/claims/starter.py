"""The weights that the starter model has, and that `fit` starts from."""

import numpy as np

from hometown.methods.claims.ranker import ClaimRanker, Weights

STARTER_WEIGHTS = Weights(
    features={
        "base": (1.7, -1.3, -0.7, -0.6),
        "coordinates": (-0.4, 0.0, 0.0, 0.0),
        "home": (0.5, 3.5, 0.0, 0.0),
        "based": (0.8, 1.8, 1.4, 0.0),
        "here": (0.3, 1.1, 1.8, 0.0),
        "in": (-0.3, 0.5, 1.0, 0.0),
        "from": (-0.9, 0.0, 0.3, 0.0),
        "hashtag": (0.0, 0.7, 1.3, 0.0),
        "in_hashtag": (0.0, 0.0, 0.4, 0.0),
        "former": (-2.5, -0.7, -1.0, 0.0),
        "away": (-3.0, -2.0, -2.5, 0.0),
        "about": (-6.0, -3.5, -3.5, 0.0),
        "in repost": (0.0, 0.0, -2.0, 0.0),
        "qualified": (0.1, 0.0, 0.7, 0.0),
        "contradicted": (-1.2, -0.8, -0.8, 0.0),
        "alone": (0.3, 0.5, 0.0, 0.0),
        "later": (-0.2, 0.2, 0.0, 0.0),
        "in_proper_name": (-0.9, -0.1, -0.5, 0.0),
        "lower case": (-0.2, 0.0, -0.6, 0.0),
        "upper case": (0.3, 0.0, 0.0, 0.0),
        "doubt": (-0.9, -1.2, -1.7, 0.0),
        "log days": (0.0, 1.0, 0.9, 2.2),
        "log rivals": (-0.3, -0.3, -0.2, -0.3),
        "fading": (0.0, 0.3, 0.2, 1.0),
        "log words": (0.0, 0.0, -0.7, 0.0),
        "repeated": (0.0, -5.5, -5.5, 0.0),
        "beside a home": (0.0, 0.0, -0.8, 0.0),
        "county": (0.4, 0.0, 0.0, 0.0),
        "state": (0.0, -0.8, -0.5, 0.0),
        "country": (0.5, 0.3, -0.5, 0.0),
        "town size": (0.0, 0.4, 0.3, 0.0),
        "smallness": (0.4, -0.5, 0.0, 0.0),
        "area size": (-0.1, 0.0, 0.0, 0.0),
        "repeated size": (0.0, 1.0, 1.5, 0.0),
        "lift": (0.0, 0.2, 0.5, 0.0),
        "lift over namesakes": (0.5, 0.3, 0.0, 0.0),
    },
    reaches={
        "profile": (-0.8, -0.9, -2.1, -2.8, -2.3),
        "bio": (-1.0, -1.4, -1.9, -2.7, -1.6),
        "posts": (-0.3, -0.5, -1.4, -2.0, -2.5),
        "geotags": (-0.8, -1.0, -2.3, -3.0, -1.6),
        "county": (-2.8, -3.2, -2.1, -0.1, -2.0),
        "state": (-4.5, 0.0, 0.0, 0.2, -1.8),
        "country": (-3.5, 0.0, 0.0, -0.5, -0.5),
    },
    belief_powers=(1.0, 0.9, 0.6),
)
STARTER_RANKER = ClaimRanker(
    STARTER_WEIGHTS, np.empty(0, np.int64), np.empty(0), np.empty((0, 3), np.int64)
)
