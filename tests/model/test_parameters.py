"""Parameters that could not be fitted, saved or loaded cannot be built."""

import math

import pytest
from msgspec.structs import replace

from hometown.core.timing import Timing
from hometown.errors import SettingsError
from hometown.methods.elim import EventSettings
from hometown.methods.olim.words import WordSettings
from hometown.model.parameters import DEFAULT, THESIS, Parameters


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("audited_share", 0.6),
        ("audited_share", math.nan),
        ("regions", 0),
        ("regions", 2.5),
        ("gamma", math.inf),
        ("estimator", "magic"),
        ("nouns_only", object()),
        ("timing", Timing(window_s=0)),
        ("words", WordSettings(min_divergence=math.inf)),
        ("words", WordSettings(vocabulary="rain")),
        ("events", EventSettings(max_km=-1)),
    ],
)
def test_a_value_out_of_range_is_refused_by_name(name, value):
    with pytest.raises(SettingsError, match=name):
        Parameters(**{name: value})
    with pytest.raises(ValueError, match=name):
        replace(DEFAULT, **{name: value})


@pytest.mark.parametrize("name", ["words", "events"])
@pytest.mark.parametrize(("own", "other"), [(DEFAULT, THESIS), (THESIS, DEFAULT)])
def test_counts_and_log_ratios_cannot_be_mixed(own, other, name):
    with pytest.raises(SettingsError, match=f"{name}.* must be"):
        replace(own, **{name: getattr(other, name)})
