"""Text as tokens whose letters are folded, so that any run of them can be hashed at once.

A hash leaves out the gaps, so "New York", "new-york" and "#NewYork" are one name. In scripts
that join words or particles, each character is a token, and the gazetteer finds the breaks.
"""

import unicodedata

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.kernels import inner_kernel, kernel
from hometown.places.claim import Case
from hometown.text.hashing import finish

MOST_LETTERS = 4096
"""Names are looked for in so much of a text."""
START, STOP, CASE, GAP, TAG = range(5)
"""A token's columns: its letters, their `Case`, the gap before it, and any # or @ before it."""
JOINED, SPACE, COMMA, BREAK, SENTENCE = range(5)
"""Gaps, from the narrowest."""

_CODE_POINTS = 0x20000
_FOLDED, _LETTER, _SILENT, _UNSPACED, _CAPITAL, _SMALL = 0xFFFFF, *(1 << n for n in range(20, 25))
_GAP_SHIFT = 25
_SAME_LETTERS = str.maketrans("ıøłđðßæœأإآٱةىیکヶゖς", "iolddsaoااااهييكケケσ")
_UNSPACED_RANGES = [
    *((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF)),  # Thai, Lao, Myanmar, Khmer
    *((0x3005, 0x3005), (0x3041, 0x30FA), (0x30FC, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7A3)),
    (0x1F1E6, 0x1F1FF),  # Two of these make a flag.
]
_SYMBOLS = "📍🏠🏡✈→➡⇒"
_SILENT_RANGES = [(0x0300, 0x036F), (0x0640, 0x0640), (0x064B, 0x065F), (0xFE00, 0xFE0F)]
_GAPS = {SPACE: " \u00a0\u3000-'’‘_.#@", COMMA: ",،、，()", SENTENCE: "!?\n。！？"}
_LONGEST_ABBREVIATION = 3
_BASE = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.r_[np.uint64(1), np.full(MOST_LETTERS, _BASE)])
_BLANK, _DOT, _HYPHEN, _COLON, _SLASH, _HASH, _AT, _A, _Z = b" .-:/#@az"


def letter_table() -> Array:
    """For each code point, what it folds to and what kind of character it is."""
    table = np.array([_describe(chr(point)) for point in range(_CODE_POINTS)], np.int32)
    for first, last in [*_UNSPACED_RANGES, *((ord(symbol),) * 2 for symbol in _SYMBOLS)]:
        folded = [ord(chr(point).translate(_SAME_LETTERS)) for point in range(first, last + 1)]
        table[first : last + 1] = np.array(folded) | _LETTER | _UNSPACED
    for first, last in _SILENT_RANGES:
        table[first : last + 1] = _SILENT
    for gap, characters in _GAPS.items():
        table[list(map(ord, characters))] = gap << _GAP_SHIFT
    return table


def _describe(character: str) -> int:
    plain = unicodedata.normalize("NFKD", character)
    base = plain[0]
    # A letter in a circle is listed as a symbol.
    if unicodedata.category(base if len(plain) == 1 else character)[0] not in "LMN":
        return BREAK << _GAP_SHIFT
    case = _CAPITAL if base.isupper() else _SMALL if base.islower() else 0
    return ord(base.lower()[0].translate(_SAME_LETTERS)) & _FOLDED | _LETTER | case


@inner_kernel
def _read_point(data: Array, at: int, end: int) -> tuple[int, int]:
    """The code point at a position of UTF-8, and where the next begins."""
    lead = np.int64(data[at])
    if lead < 0xC0:
        return int(lead), at + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for i in range(at + 1, min(at + size, end)):
        point = point << 6 | data[i] & 0x3F
    return min(int(point), _CODE_POINTS - 1), at + size


@inner_kernel
def split(data: Array, at: int, end: int, letters: Array, sums: Array, tokens: Array) -> int:
    """Fill `tokens` and the running hashes `sums` from one text, and count the tokens."""
    count, size, gap, tag, last = 0, 0, SENTENCE, 0, 0
    in_word = False
    while at < end and size < MOST_LETTERS:
        point, at = _read_point(data, at, end)
        letter = letters[point]
        is_short = in_word and size - tokens[count - 1, START] <= _LONGEST_ABBREVIATION
        if letter & _LETTER:
            if not in_word or letter & _UNSPACED:
                case = Case.LOWER.value if letter & _SMALL else Case.NONE.value
                tokens[count, START], tokens[count, GAP], tokens[count, TAG] = size, gap, tag
                tokens[count, CASE] = Case.TITLE.value if letter & _CAPITAL else case
                count, gap, tag, in_word = count + 1, JOINED, 0, not letter & _UNSPACED
            elif letter & _CAPITAL and size == tokens[count - 1, START] + 1:
                tokens[count - 1, CASE] = Case.UPPER.value
            sums[size + 1] = sums[size] * _BASE + np.uint64(letter & _FOLDED)
            size += 1
            # Most of most words is plain small letters, which need no table.
            state, last_at = sums[size], min(end, at + MOST_LETTERS - size) * in_word
            while at < last_at and _A <= data[np.uint64(at)] <= _Z:
                state = state * _BASE + np.uint64(data[np.uint64(at)])
                at, size = at + 1, size + 1
                sums[np.uint64(size)] = state
            tokens[count - 1, STOP] = size
        elif point == _DOT and is_short and _is_initial(data, at, end, letters):
            continue
        elif point == _COLON and in_word and at + 1 < end and data[at] == data[at + 1] == _SLASH:
            count, gap, in_word = count - 1, BREAK, False
            while at < end and data[at] > _BLANK:
                at += 1
        elif not letter & _SILENT:
            gap = max(gap, letter >> _GAP_SHIFT)
            if point == _DOT and in_word and not is_short:
                gap = SENTENCE
            elif point == _HYPHEN and last == _BLANK:
                gap = max(gap, COMMA)
            tag, in_word = point if point in (_HASH, _AT) else 0, False
        last = point
    return count


@inner_kernel
def _is_initial(data: Array, at: int, end: int, letters: Array) -> bool:
    """Whether a single Latin letter stands at a position, as the C does in "D.C."."""
    if at >= end or data[at] >= 0x80 or not letters[data[at]] & (_CAPITAL | _SMALL):
        return False
    return bool(at + 1 == end or not letters[data[at + 1]] & _LETTER)


@inner_kernel
def key_of(sums: Array, start: int, stop: int) -> np.uint64:
    """The hash of a run of letters. Stored claims hold its top bits, so it never changes."""
    return finish(sums[stop] - sums[start] * _POWERS[stop - start])


def spell_keys(names: pl.Series, letters: Array) -> tuple[Ragged, Array, Array]:
    """For each name, the keys of its first token, its first two and so on up to the whole.

    Beside those keys stand the key of that last token alone, and the letters so far.
    """
    text = Ragged.from_strings(names)
    leading, bounds, alone, sizes = _spell_keys(text.values, text.bounds, letters)
    return Ragged(leading, bounds), alone, sizes


@kernel
def _spell_keys(data: Array, bounds: Array, letters: Array) -> tuple[Array, Array, Array, Array]:
    sums, tokens = np.zeros(MOST_LETTERS + 1, np.uint64), np.zeros((MOST_LETTERS, 5), np.int64)
    leading, alone = np.empty(len(data), np.uint64), np.empty(len(data), np.uint64)
    sizes, key_bounds, count = np.empty(len(data), np.int32), np.zeros(len(bounds), np.int64), 0
    for name in range(len(bounds) - 1):
        for token in range(split(data, bounds[name], bounds[name + 1], letters, sums, tokens)):
            start, stop = tokens[token, START], tokens[token, STOP]
            leading[count], alone[count] = key_of(sums, 0, stop), key_of(sums, start, stop)
            sizes[count] = stop
            count += 1
        key_bounds[name + 1] = count
    return leading[:count], key_bounds, alone[:count], sizes[:count]
