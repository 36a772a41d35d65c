"""Stored records and inner messages lose nothing, and keep their format."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hometown.arrays import Ragged
from hometown.channels import FORMAT_1_CHANNELS
from hometown.core.rows import tokenise
from hometown.core.timing import Timing
from hometown.core.token_sets import TokenSets
from hometown.errors import StateError
from hometown.records import varints
from hometown.records.codec import Stored, pack
from hometown.records.layout import RecordLayout
from hometown.records.records import FINGERPRINT_BITS, Records, user_pairs
from hometown.stream import messages as wire
from hometown.workers.bucketer.router import Bucketer

LAYOUT = RecordLayout(np.eye(3, dtype="<f4").tobytes(), FORMAT_1_CHANNELS)
FORMAT_1_RECORD = bytes.fromhex(
    "0129000000000000000068e5cf8b010000bec39d1d0200004801000000000300000005c49b13060ed7040000041200"
    "130ed704000004120013"
)


def one_user(epochs, periods=(), claims=()):
    sums = np.zeros((len(epochs), *LAYOUT.shape), np.int64)
    sums[:, 0] = [7, -300, 0, 2, 9]
    posts = np.array(periods, np.int64) << FINGERPRINT_BITS
    cells, counted = (user_pairs(np.zeros(len(v)), np.array(v)) for v in (epochs, posts))
    claimed = Ragged(np.array(claims, np.int64), np.array([0, len(claims)]))
    heads = np.array([[41], [1_700_000_000_000], [0]])
    return Records(*heads, counted, claimed, cells, sums)


@given(st.lists(st.one_of(st.just(0), st.integers(-(2**61), 2**61)), max_size=300))
def test_packing_is_lossless(numbers):
    data = np.zeros(len(numbers) * varints.MOST_BYTES_PER_VALUE, np.uint8)
    end, unpacked = (
        varints.pack(np.array(numbers, np.int64), data, 0),
        np.zeros(len(numbers), np.int64),
    )
    assert varints.unpack(data, 0, len(data), unpacked) == end
    assert unpacked.tolist() == numbers


def test_format_1_opens_whole():
    records = Stored([FORMAT_1_RECORD]).open(LAYOUT, lambda _: LAYOUT)
    assert pack(records, LAYOUT) == pack(one_user([0, 328], [-3, 157_407, 157_410]), LAYOUT)


def test_both_formats_open_in_one_batch():
    blobs = [*pack(one_user([1], [5], [-(2**60), 0, 7]), LAYOUT), FORMAT_1_RECORD, None]
    records = Stored(blobs).open(LAYOUT, lambda _: LAYOUT)
    assert records.claims.lengths.tolist() == [3, 0, 0]
    assert records.offset.tolist() == [41, 41, -1]
    assert pack(records, LAYOUT)[0] == blobs[0]


def test_a_later_format_is_refused_by_name():
    with pytest.raises(StateError, match="cannot read"):
        Stored([b"\x03" + pack(one_user([1]), LAYOUT)[0][1:]])
    with pytest.raises(StateError, match="cannot read"):
        wire.decode(b"\x03" + wire.encode(wire.Feed(None))[1:])


def test_evidence_moves_to_the_nearest_regions_and_the_same_channels_of_another_model():
    regions = np.array([[0, 1, 0], [0.8, 0, 0.6]], "<f4").tobytes()
    other = RecordLayout(regions, ("sixth", "events", "sl_words"))
    records = Stored(pack(one_user([1]), LAYOUT)).open(other, {LAYOUT.id: LAYOUT}.get)
    assert records.sums[0].tolist() == [[0] * 4, [0] * 4, [-300, 7, 2, 9]]


def test_the_newest_three_epochs_and_the_undated_one_are_kept():
    records = one_user([0, 1, 2, 5, 6], [-1, 0, 480])
    records.drop_old_epochs(Timing())
    assert pack(records, LAYOUT) == pack(one_user([0, 2, 5, 6], [-1, 480]), LAYOUT)


@given(
    st.lists(
        st.dictionaries(
            st.sampled_from([b"a", b"b", b"c"]), st.lists(st.integers(0, 9).map(lambda n: n * 4096))
        )
    )
)
def test_token_sets_agree_with_python_sets(batches):
    sets, seen = TokenSets(), set()
    for batch in batches:
        users = sorted(batch)
        tokens = Ragged.from_bytes([np.uint32(batch[user]).tobytes() for user in users], np.uint32)
        expected = []
        for pair in ((user, token) for user in users for token in batch[user]):
            expected.append(pair not in seen)
            seen.add(pair)
        keys = np.array([user[0] for user in users], np.uint64)
        assert sets.add(keys, Ragged.from_bytes(users), tokens).tolist() == expected
    held = [
        (user, token)
        for user_id, tokens in sets.batches()
        for i, user in enumerate(user_id.to_bytes())
        for token in tokens[i].tolist()
    ]
    assert sorted(held) == sorted(seen)


def test_inner_messages_stay_small_and_hold_every_row(model, posts):
    rows = tokenise(posts, model.gazetteer)
    sourced = wire.Sourced(rows, np.zeros(len(rows), np.int32), np.arange(len(rows)))
    routed = Bucketer(model, dict.fromkeys(wire.Lane, 1)).route(sourced, [], is_backlog=False)
    encoded = [(lane, wire.encode(message)) for lane, _, message in routed]
    assert max(len(data) for _, data in encoded) < 512 * 1024

    parts = [wire.decode(data).posts.rows for lane, data in encoded if lane is wire.Lane.INBOX]
    assert len(parts) > 1
    assert np.array_equal(rows.concat(parts).words.values, rows.words.values)
    assert not len(rows.concat(parts).text.values)
