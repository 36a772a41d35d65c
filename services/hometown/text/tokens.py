"""The words and mentions of posts, found and hashed in one pass over their bytes."""

import unicodedata
from functools import cache

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.kernels import inner_kernel, kernel
from hometown.text.hashing import EMPTY_STATE, absorb, finish, hash_span
from hometown.text.segmenting import UNSPACED, WordBreaks, segment, without_particles

_SPACE, _HASH, _AMPERSAND, _APOSTROPHE, _HYPHEN, _DOT, _SLASH, _COLON, _SEMICOLON, _AT, _W = (
    b" #&'-./:;@w"
)
_LONGEST_ENTITY_BYTES = 10
_LONGEST_WORD_BYTES = 60
_NOTHING, _WORD, _MENTION = range(3)
_SEEN_SLOTS = 1024
_IS_PLAIN_STOP = np.array([byte < 0x80 and byte not in b"&'.:@" for byte in range(256)])
"""For a byte that is no letter: whether it ends a word, and can mean nothing more."""


def normalise(
    texts: pl.Series, *, nouns_only: bool = False, breaks: WordBreaks = "icu"
) -> pl.Series:
    """Texts in lower case and compatibility form, with spaces between all words."""
    texts = texts.fill_null("")
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if len(beyond_ascii):
        folded = texts[beyond_ascii].str.normalize("NFKC").str.replace_all("’", "'", literal=True)
        unspaced = folded.str.contains(UNSPACED).arg_true()
        if len(unspaced):
            spaced = [segment(text, breaks, nouns_only=nouns_only) for text in folded[unspaced]]
            folded = folded.scatter(unspaced, spaced)
        texts = texts.scatter(
            beyond_ascii, without_particles(folded) if breaks == "icu" else folded
        )
    return texts.str.to_lowercase()


def scan(normalised: Ragged) -> tuple[Ragged, Ragged]:
    """Each text's distinct words (uint32) and distinct mentioned accounts (uint64).

    Links, e-mail addresses, HTML entities and single letters are not words. A hashtag is its word.
    """
    hashes, bounds, is_mention, _ = _tokens(normalised.values, normalised.bounds, _letters(), False)
    tokens = Ragged(hashes, bounds)
    return Ragged(hashes.astype(np.uint32), bounds).keep(~is_mention), tokens.keep(is_mention)


def word_hashes(words: list[str]) -> Array:
    """The distinct hashes of a list of words, as they would be found in a post."""
    texts = Ragged.from_strings(normalise(pl.Series(words, dtype=pl.String)))
    return np.unique(scan(texts)[0].values)


def spell(normalised: Ragged, words: Array) -> dict[int, str]:
    """How the texts write each of the hashed words that they hold."""
    data = normalised.values
    hashes, _, is_mention, spans = _tokens(data, normalised.bounds, _letters(), True)
    found, first = np.unique(hashes[~is_mention].astype(np.uint32), return_index=True)
    wanted = np.isin(found, words)
    return {
        int(word): data[start:stop].tobytes().decode()
        for word, (start, stop) in zip(
            found[wanted], spans[~is_mention][first[wanted]], strict=True
        )
    }


@cache
def _letters() -> Array:
    """Whether each code point of the basic plane can be part of a word."""
    letters = np.array([unicodedata.category(chr(point))[0] in "LMN" for point in range(0x10000)])
    letters[ord("_")] = True
    letters[0xFE00:0xFE10] = letters[0x20E3] = False  # These marks only dress emoji.
    return letters


@inner_kernel
def _letter_bytes(data: Array, at: int, letters: Array) -> int:
    """The length of the character at a position if it is a letter, else 0."""
    lead = int(data[at])
    if lead < 0x80:
        return 1 if letters[lead] else 0
    if lead < 0xC0:
        return 0
    if lead < 0xE0:
        return 2 if letters[(lead & 0x1F) << 6 | data[at + 1] & 0x3F] else 0
    if lead < 0xF0:
        point = (lead & 0x0F) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F
        return 3 if letters[point] else 0
    return 4 if lead == 0xF0 and data[at + 1] >= 0xA0 else 0  # Rare Han; the plane below is emoji.


@inner_kernel
def _handle_end(data: Array, at: int, end: int, letters: Array) -> int:
    """Handles are ASCII, and may hold a domain: `ann.bsky.social`, `ann@example.org`."""
    stop = at
    while at < end and data[at] < 0x80:
        if letters[data[at]]:
            stop = at + 1
        elif at != stop or not (data[at] == _DOT or data[at] == _HYPHEN or data[at] == _AT):
            break
        at += 1
    return stop


@inner_kernel
def _entity_end(data: Array, at: int, end: int, letters: Array) -> int:
    """Where the entity that begins with this ampersand ends; just past it if there is none."""
    for i in range(at + 1, min(end, at + _LONGEST_ENTITY_BYTES)):
        if data[i] == _SEMICOLON:
            return i + 1
        if data[i] >= 0x80 or not (letters[data[i]] or data[i] == _HASH):
            break
    return at + 1


@inner_kernel
def _begins_link(data: Array, start: int, stop: int, end: int) -> bool:
    if stop + 2 >= end:
        return False
    if data[stop] == _COLON:
        return bool(data[stop + 1] == _SLASH and data[stop + 2] == _SLASH)
    if data[stop] == _DOT and stop - start == 3:
        return bool(data[start] == _W and data[start + 1] == _W and data[start + 2] == _W)
    return False


@inner_kernel
def _is_address(data: Array, at: int, end: int, letters: Array) -> bool:
    """`ann@example.org` is an address, where `thanks@ann` is a word and a mention."""
    for i in range(at, _handle_end(data, at + 1, end, letters)):  # noqa: SIM110
        if data[i] == _DOT:
            return True
    return False


@inner_kernel
def _next_token(data: Array, start: int, end: int, letters: Array) -> tuple[int, int]:
    """What begins at a position, and where it ends. A mention begins with its @."""
    at = start
    while at < end:
        size = _letter_bytes(data, at, letters)
        if not size and data[at] == _APOSTROPHE and start < at < end - 1:
            size = min(_letter_bytes(data, at + 1, letters), 1)
        if not size:
            break
        at += size
    if at == start:
        if data[at] == _AT:
            at = _handle_end(data, at + 1, end, letters)
            return _MENTION if at > start + 1 else _NOTHING, at
        return _NOTHING, _entity_end(data, at, end, letters) if data[at] == _AMPERSAND else at + 1
    if at < end and _begins_link(data, start, at, end):
        while at < end and _SPACE < data[at] < 0x80:
            at += 1
        return _NOTHING, at
    if at < end and data[at] == _AT and _is_address(data, at, end, letters):
        return _NOTHING, _handle_end(data, at + 1, end, letters)
    return _WORD, at


@kernel
def _tokens(
    data: Array, bounds: Array, letters: Array, wants_spans: bool
) -> tuple[Array, Array, Array, Array]:
    """Each text's distinct tokens: hashes, bounds, which are mentions, and (start, stop) rows."""
    room = len(data) // 2 + 1
    hashes, is_mention = np.empty(room, np.uint64), np.empty(room, np.bool_)
    spans = np.empty((room * wants_spans, 2), np.int64)
    token_bounds, count = np.zeros(len(bounds), np.int64), 0
    last_text = np.full(_SEEN_SLOTS, -1)
    for text in range(len(bounds) - 1):
        at, end = bounds[text], bounds[text + 1]
        while at < end:
            # Most tokens are ASCII letters up to a plain stop, and are hashed as they are read.
            start, state, byte = at, EMPTY_STATE, np.uint8(_SPACE)
            while at < end:
                byte = data[np.uint64(at)]
                if byte >= 0x80 or not letters[byte]:
                    break
                state, at = absorb(state, byte), at + 1
            if at == end or _IS_PLAIN_STOP[byte] or (byte == _DOT and at - start != 3):
                kind, stop, value = _WORD, at, finish(state)
                at += 1
            else:
                kind, at = _next_token(data, start, end, letters)
                if kind == _NOTHING:
                    continue
                start, stop = start + (kind == _MENTION), at
                value = hash_span(data, start, stop)
            if kind == _WORD and not 1 < stop - start <= _LONGEST_WORD_BYTES:
                continue

            # Only a token that shares a slot with another of its text can be a repeat.
            slot = value % np.uint64(_SEEN_SLOTS)
            earlier = token_bounds[text] if last_text[slot] == text else count
            while earlier < count and (
                hashes[earlier] != value or is_mention[earlier] != (kind == _MENTION)
            ):
                earlier += 1
            if earlier == count:
                hashes[count], is_mention[count], last_text[slot] = value, kind == _MENTION, text
                if wants_spans:
                    spans[count, 0], spans[count, 1] = start, stop
                count += 1
        token_bounds[text + 1] = count
    return hashes[:count], token_bounds, is_mention[:count], spans[:count]
