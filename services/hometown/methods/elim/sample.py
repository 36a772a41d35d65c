"""A bounded sample of a window's posts, from which slow events and the stream's habits are read."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from hometown.arrays import Ragged, begins_run, bounds_of
from hometown.core.rows import Rows
from hometown.methods.elim.sites import Sites
from hometown.methods.elim.window import Window
from hometown.text.hashing import pair_keys

_MOST_PEOPLE = 1000
_MOST_POSTS_EACH = 3
_MOST_BYTES = 250_000
_SPARE = 16
"""So many more posts than people are sorted, since one person may write many."""
_POST = np.dtype(
    [
        ("user", "<u8"),
        ("post", "<u8"),
        ("time_ms", "<i8"),
        ("town", "<i4"),
        ("is_named", "?"),
        ("is_located", "?"),
        ("is_witness", "?"),
        ("words", "<u4"),
        ("text_bytes", "<u4"),
    ]
)


class Sample(msgspec.Struct, frozen=True, array_like=True):
    """People drawn at random, with their first few posts. It holds no user id and no mention."""

    posts: bytes = b""
    words: bytes = b""
    text: bytes = b""

    @classmethod
    def of(cls, window: Window, sites: Sites) -> Self:
        """The same sample whatever the order of the rows, and however often they repeat."""
        rows = window.rows
        # Other people are drawn in each window. The low bits of a key are as good as any.
        lot = pair_keys(rows.user, rows.time_ms // window.length_ms * 0x2545F491) % np.uint64(2**32)
        is_drawn = lot <= 2**32 * _SPARE * _MOST_PEOPLE / max(window.volume, 1)
        is_drawn &= ~sites.is_automated & (~rows.is_repost | window.settings.reposts)
        posts = window.distinct_posts(np.flatnonzero(is_drawn))
        posts = posts[np.lexsort((rows.time_ms[posts], rows.user[posts], lot[posts]))]
        is_first = begins_run(rows.user[posts])
        person = np.cumsum(is_first) - 1
        nth = np.arange(len(posts)) - np.flatnonzero(is_first)[person]
        posts = posts[(person < _MOST_PEOPLE) & (nth < _MOST_POSTS_EACH)]
        sizes_bytes = _POST.itemsize + sum(
            (each.bounds[posts + 1] - each.bounds[posts]) * each.values.itemsize
            for each in (rows.words, rows.text)
        )
        posts = posts[np.cumsum(sizes_bytes) <= _MOST_BYTES]

        words, text = rows.words.take(posts), rows.text.take(posts)
        columns = (
            rows.user,
            rows.post,
            rows.time_ms,
            sites.town,
            sites.is_named,
            sites.is_located,
            sites.is_witness,
        )
        table = np.rec.fromarrays(
            [*(column[posts] for column in columns), words.lengths, text.lengths], _POST
        )
        return cls(table.tobytes(), words.values.tobytes(), text.values.tobytes())

    def __len__(self) -> int:
        return len(self.posts) // _POST.itemsize

    @property
    def size_bytes(self) -> int:
        return len(self.posts) + len(self.words) + len(self.text)


def pool(samples: Sequence[Sample]) -> tuple[Rows, Sites]:
    """The posts of several samples, as a detector takes them."""
    table = np.frombuffer(b"".join(each.posts for each in samples), _POST)
    words = np.frombuffer(bytearray().join(each.words for each in samples), np.uint32)
    text = np.frombuffer(bytearray().join(each.text for each in samples), np.uint8)
    count = len(table)
    rows = Rows(
        user_id=Ragged.empty(count, np.uint8),
        user=table["user"].copy(),
        post=table["post"].copy(),
        time_ms=table["time_ms"].copy(),
        words=Ragged(words, bounds_of(table["words"])),
        mentions=Ragged.empty(count, np.uint64),
        town=table["town"].copy(),
        is_repost=np.zeros(count, bool),
        text=Ragged(text, bounds_of(table["text_bytes"])),
    )
    return rows, Sites(
        rows.town, table["is_named"], table["is_located"], table["is_witness"], rows.is_repost
    )
