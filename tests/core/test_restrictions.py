"""What notices add up to, whatever copy they are read from."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from hometown.core.notices import AccountNotice, Restriction
from hometown.core.restrictions import ENTRY, Restrictions
from hometown.text.hashing import user_keys

USERS = ["a", "b"]
KEYS = user_keys(pl.Series(USERS))
NOW_MS = 1000


def after(*notices):
    known = Restrictions()
    known.add(known.entries_for(notices, NOW_MS))
    return known


@given(
    st.lists(st.tuples(st.sampled_from(USERS), st.sampled_from(Restriction), st.booleans())),
    st.randoms(),
)
def test_the_last_notice_holds_but_forgetting_is_for_good(said, die):
    holding = set()
    for user, restriction, is_on in said:
        if is_on and restriction != Restriction.GEOTAGS_SCRUBBED:
            holding.add((user, restriction))
        elif restriction != Restriction.FORGOTTEN:
            holding.discard((user, restriction))
    entries = list(after(*(AccountNotice(*each) for each in said)).entries)
    assert all(map(ENTRY.fullmatch, entries))
    die.shuffle(entries)
    assert Restrictions(entries).withholds(KEYS).tolist() == [u in dict(holding) for u in USERS]


def test_an_older_post_lifts_nothing_and_a_notice_cannot_claim_the_future():
    protected = Restriction.PROTECTED
    for hidden_ms, shown_ms, is_withheld in [(500, 400, 1), (None, 900, 1), (10**15, None, 0)]:
        notices = (("a", protected, True, hidden_ms), ("a", protected, False, shown_ms))
        assert after(*map(AccountNotice._make, notices)).withholds(KEYS)[0] == is_withheld
