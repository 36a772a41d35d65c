"""The weights that the starter model has, and that `fit` starts from.

They were fitted to the labelled users of `world` and `geotext` (see docs/accuracy.md) and rounded.
The homes in `world` are geotags of its very posts, which flatters any place that a post names. So
the cues `home`, `based`, `former`, `away` and `about`, and the rows `in repost` and `beside a
town`, were set by hand to settle tests/model/test_plain_cases.py. So were those of geotags, which
no data set here can test. A row is in log odds, for profile, bio, posts and geotags.
"""

import numpy as np

from hometown.methods.claims.ranker import ClaimRanker, Weights
from hometown.methods.decision import SITUATIONS, UNCALIBRATED, Calibration

STARTER_WEIGHTS = Weights(
    features={
        "base": (1.9, -1.3, -0.5, -1.5),
        "coordinates": (-0.4, 0.0, 0.0, 0.0),
        "home": (0.5, 3.9, 0.0, 0.0),
        "based": (1.0, 2.5, 1.4, 0.0),
        "here": (0.3, 1.1, 1.8, 0.0),
        "in": (-0.3, 0.5, 1.0, 0.0),
        "from": (-0.9, 0.0, 0.3, 0.0),
        "hashtag": (0.0, 0.7, 1.3, 0.0),
        "in_hashtag": (0.0, 0.0, 0.4, 0.0),
        "former": (-2.5, -0.7, -1.0, 0.0),
        "away": (-3.0, -2.0, -2.5, 0.0),
        "about": (-6.0, -4.5, -4.5, 0.0),
        "in repost": (0.0, 0.0, -2.0, 0.0),
        "qualified": (0.1, 0.0, 0.7, 0.0),
        "contradicted": (-2.0, -0.8, -0.8, 0.0),
        "alone": (0.3, 0.5, 0.0, 0.0),
        "later": (-0.2, 0.2, 0.0, 0.0),
        "in_proper_name": (-0.9, -0.1, -0.5, 0.0),
        "lower case": (-0.2, 0.0, -0.6, 0.0),
        "upper case": (0.3, 0.0, 0.0, 0.0),
        "doubt": (-0.9, -1.2, -1.7, 0.0),
        "log days": (0.0, 1.0, 0.9, 3.2),
        "log rivals": (-0.3, -0.3, -0.2, -0.3),
        "fading": (0.0, 0.3, 0.2, 1.0),
        "log words": (0.0, 0.0, -0.7, 0.0),
        "repeated": (0.0, -5.0, -4.0, 0.0),
        "beside a town": (0.0, -0.5, -2.6, 0.0),
        "county": (0.4, 0.0, 0.0, 0.0),
        "state": (0.0, -0.8, -0.5, 0.0),
        "country": (0.5, 0.3, -0.5, 0.0),
        "town size": (0.0, 0.4, 0.3, 0.0),
        "smallness": (0.4, -0.5, 0.0, 0.0),
        "area size": (-0.1, 0.0, 0.0, 0.0),
        "repeated size": (0.0, 1.0, 1.5, 0.0),
        "lift": (0.0, 0.2, 0.5, 0.0),
        "lift over namesakes": (0.4, 0.2, 0.0, 0.0),
    },
    reaches={
        "profile": (-0.8, -0.9, -2.1, -3.1, -2.9),
        "bio": (-0.8, -1.2, -1.9, -2.7, -1.6),
        "posts": (-0.3, -0.5, -1.4, -1.7, -1.3),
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
STARTER_CALIBRATION = Calibration(
    slopes=(*UNCALIBRATED.slopes[:SITUATIONS], (1.1, 1.1, 1.1, 0.9), (0.65, 0.7, 0.65, 0.6)),
    shifts=(*UNCALIBRATED.shifts[:SITUATIONS], (0.6, 0.7, 0.55, 0.05), (0.2, 0.1, 0.2, 0.65)),
    radius_scales=(*UNCALIBRATED.radius_scales[:SITUATIONS], 1.0, 2.0),
)
"""Fitted to the labelled users of `world`."""
