"""The words and mentions of posts, found and hashed in one pass over their bytes."""

import unicodedata
from functools import cache

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged, kernel
from hometown.text.hashing import hash_span
from hometown.text.segmenting import UNSPACED, segment

_SPACE, _HASH, _AMPERSAND, _APOSTROPHE, _HYPHEN, _DOT, _SLASH, _COLON, _SEMICOLON, _AT, _W = (
    b" #&'-./:;@w"
)
_LONGEST_ENTITY_BYTES = 10
_LONGEST_WORD_BYTES = 60


def normalise(texts: pl.Series, *, nouns_only: bool = False) -> pl.Series:
    """Texts in lower case and compatibility form, with spaces between all words."""
    texts = texts.fill_null("")
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if len(beyond_ascii):
        folded = texts[beyond_ascii].str.normalize("NFKC").str.replace_all("’", "'", literal=True)
        unspaced = folded.str.contains(UNSPACED).arg_true()
        if len(unspaced):
            spaced = [segment(text, nouns_only=nouns_only) for text in folded[unspaced]]
            folded = folded.scatter(unspaced, spaced)
        texts = texts.scatter(beyond_ascii, folded)
    return texts.str.to_lowercase()


def scan(normalised: Ragged) -> tuple[Ragged, Ragged]:
    """Each text's distinct words (uint32) and distinct mentioned accounts (uint64).

    Links, e-mail addresses, HTML entities and single letters are not words. A hashtag is its word.
    """
    spans, bounds = _spans(normalised.values, normalised.bounds, _letters())
    words, mentions = (
        Ragged(*_distinct_hashes(normalised.values, spans, bounds, is_mention))
        for is_mention in (False, True)
    )
    return Ragged(words.values.astype(np.uint32), words.bounds), mentions


def word_hashes(words: list[str]) -> Array:
    """The distinct hashes of a list of words, as they would be found in a post."""
    texts = Ragged.from_strings(normalise(pl.Series(words, dtype=pl.String)))
    return np.unique(scan(texts)[0].values)


def spell(normalised: Ragged, words: Array) -> dict[int, str]:
    """How the texts write each of the hashed words that they hold."""
    data = normalised.values
    spans, _ = _spans(data, normalised.bounds, _letters())
    hashes, bounds = _distinct_hashes(data, spans, np.arange(len(spans) + 1), False)
    spans = spans[np.diff(bounds) > 0]
    found, first = np.unique(hashes.astype(np.uint32), return_index=True)
    wanted = np.isin(found, words)
    return {
        int(word): data[start:stop].tobytes().decode()
        for word, (start, stop, _) in zip(found[wanted], spans[first[wanted]], strict=True)
    }


@cache
def _letters() -> Array:
    """Whether each code point of the basic plane can be part of a word."""
    letters = np.array([unicodedata.category(chr(point))[0] in "LMN" for point in range(0x10000)])
    letters[ord("_")] = True
    letters[0xFE00:0xFE10] = letters[0x20E3] = False  # These marks only dress emoji.
    return letters


@kernel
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


@kernel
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


@kernel
def _entity_end(data: Array, at: int, end: int, letters: Array) -> int:
    """Where the entity that begins with this ampersand ends; just past it if there is none."""
    for i in range(at + 1, min(end, at + _LONGEST_ENTITY_BYTES)):
        if data[i] == _SEMICOLON:
            return i + 1
        if data[i] >= 0x80 or not (letters[data[i]] or data[i] == _HASH):
            break
    return at + 1


@kernel
def _begins_link(data: Array, start: int, stop: int, end: int) -> bool:
    if stop + 2 >= end:
        return False
    if data[stop] == _COLON:
        return bool(data[stop + 1] == _SLASH and data[stop + 2] == _SLASH)
    if data[stop] == _DOT and stop - start == 3:
        return bool(data[start] == _W and data[start + 1] == _W and data[start + 2] == _W)
    return False


@kernel
def _spans(data: Array, bounds: Array, letters: Array) -> tuple[Array, Array]:
    """Rows of (start, stop, is a mention), and which rows belong to each text."""
    spans = np.empty((len(data) // 2 + 1, 3), np.int64)
    span_bounds = np.zeros(len(bounds), np.int64)
    count = 0
    for text in range(len(bounds) - 1):
        at, end = bounds[text], bounds[text + 1]
        while at < end:
            start = at
            while at < end:
                if data[at] < 0x80 and letters[data[at]]:
                    at += 1
                elif data[at] >= 0x80 and _letter_bytes(data, at, letters):
                    at += _letter_bytes(data, at, letters)
                elif data[at] == _APOSTROPHE and start < at < end - 1:
                    if not _letter_bytes(data, at + 1, letters):
                        break
                    at += 1
                else:
                    break
            if at == start:
                if data[at] == _AT:
                    at = _handle_end(data, at + 1, end, letters)
                    if at > start + 1:
                        spans[count, 0], spans[count, 1], spans[count, 2] = start + 1, at, 1
                        count += 1
                else:
                    at = _entity_end(data, at, end, letters) if data[at] == _AMPERSAND else at + 1
            elif at < end and data[at] != _SPACE and _begins_link(data, start, at, end):
                while at < end and _SPACE < data[at] < 0x80:
                    at += 1
            elif at < end and data[at] == _AT and _is_address(data, at, end, letters):
                at = _handle_end(data, at + 1, end, letters)
            elif 1 < at - start <= _LONGEST_WORD_BYTES:
                spans[count, 0], spans[count, 1], spans[count, 2] = start, at, 0
                count += 1
        span_bounds[text + 1] = count
    return spans[:count], span_bounds


@kernel
def _is_address(data: Array, at: int, end: int, letters: Array) -> bool:
    """`ann@example.org` is an address, where `thanks@ann` is a word and a mention."""
    for i in range(at, _handle_end(data, at + 1, end, letters)):  # noqa: SIM110
        if data[i] == _DOT:
            return True
    return False


@kernel
def _distinct_hashes(
    data: Array, spans: Array, bounds: Array, is_mention: bool
) -> tuple[Array, Array]:
    hashes = np.empty(len(spans), np.uint64)
    hash_bounds = np.zeros(len(bounds), np.int64)
    count = 0
    for text in range(len(bounds) - 1):
        seen_bits = np.uint64(0)
        for span in range(bounds[text], bounds[text + 1]):
            if spans[span, 2] != is_mention:
                continue
            value = hash_span(data, spans[span, 0], spans[span, 1])
            # One bit a hash spares most words the search through those before them.
            bit = np.uint64(1) << (value >> np.uint64(58))
            earlier = hash_bounds[text] if seen_bits & bit else count
            while earlier < count and hashes[earlier] != value:
                earlier += 1
            if earlier == count:
                hashes[count] = value
                count += 1
                seen_bits |= bit
        hash_bounds[text + 1] = count
    return hashes[:count].copy(), hash_bounds
