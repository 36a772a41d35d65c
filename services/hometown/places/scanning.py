"""Reading claims from texts: the longest known phrases, their cues, and names that go together."""

from enum import IntEnum

import numpy as np
import polars as pl

from hometown.arrays import Array, Ragged
from hometown.geo.distance import EARTH_RADIUS_KM
from hometown.kernels import inner_kernel, kernel
from hometown.places.claim import CASE_SHIFT, CUE_SHIFT, Case, Cue, Mark
from hometown.places.names import (
    FILTER_SHIFT,
    Level,
    Names,
    Role,
    find_phrase,
    names,
    subject_of,
)
from hometown.places.spelling import (
    BREAK,
    CASE,
    COMMA,
    GAP,
    JOINED,
    MOST_LETTERS,
    SENTENCE,
    SPACE,
    START,
    STOP,
    TAG,
    key_of,
    split,
)


class Field(IntEnum):
    PROFILE = 0
    BIO = 1
    POST = 2


MOST_CLAIMS_A_TEXT = 4

# Chosen by reading the texts of labelled users of the `world` set.
_MOST_DOUBT = np.array([2.0, 1.5, 1.2])
"""By `Field`: a name in more doubt is taken for a plain word, unless its setting speaks for it."""
_CAPITALS_ALLOWANCE, _CUE_ALLOWANCE, _ALONE_ALLOWANCE = 0.6, 1.0, 1.5
_CODE_LETTERS, _CODE_DOUBT, _PLAIN_WORD = 3, 1.0, 2.5
_FEWEST_LETTERS_LEFT, _MOST_LETTERS_IN_HASHTAG = 2, 16
_LEAST_AGREEMENT = np.array([3e-4, 3e-4, 1e-6, 0.05, 0.01])
"""By the gap between two names: the least chance of the readings under which they agree."""
_LEAST_AGREEMENT_OF_TOWNS = 0.02
_SETTLED, _MOSTLY = 0.75, 0.8
_CLOSE = (40.0 / EARTH_RADIUS_KM) ** 2

_MOST_FOUND = 32
_ROW, _PLACE, _CUE, _CASE, _MARKS, _LETTERS = range(6)
"""The columns of a name that was found. `_PLACE` is -1 until a name beside it settles it."""
_AT = ord("@")


def scan(texts: pl.Series, field: Field) -> Ragged:
    """The claims in each text, with no kind or day yet."""
    text = Ragged.from_strings(texts)
    return Ragged(*_scan(names(), text.values, text.bounds, field.value))


@kernel
def _scan(table: Names, data: Array, bounds: Array, field: int) -> tuple[Array, Array]:
    sums, tokens = np.zeros(MOST_LETTERS + 1, np.uint64), np.zeros((MOST_LETTERS, 5), np.int64)
    found = np.zeros((_MOST_FOUND, 6), np.int64)
    claims = np.empty((len(bounds) - 1) * (MOST_CLAIMS_A_TEXT + 1), np.int64)
    claim_bounds, count = np.zeros(len(bounds), np.int64), 0
    for text in range(len(bounds) - 1):
        size = split(data, bounds[text], bounds[text + 1], table.letters, sums, tokens)
        named, is_alone, is_automated = _find_names(table, sums, tokens, size, field, found)
        first = count
        for i in range(named):
            found[i, _MARKS] |= is_alone * Mark.ALONE.value | (count > first) * Mark.LATER.value
            if count - first < MOST_CLAIMS_A_TEXT and _is_credible(table, found[i], field):
                claims[count] = _claim(table, found[i])
                count += 1
        if is_automated and field == Field.BIO:
            claims[count] = Cue.AUTOMATED.value << CUE_SHIFT
            count += 1
        claim_bounds[text + 1] = count
    return claims[:count].copy(), claim_bounds


@inner_kernel
def _find_names(
    table: Names, sums: Array, tokens: Array, size: int, field: int, found: Array
) -> tuple[int, bool, bool]:
    """Fill `found`. Gives its count, whether every token was known, and whether one said "bot"."""
    count, at, cue, is_alone, is_automated = 0, 0, Cue.NONE.value, True, False
    gap = -1  # The widest gap since the last name, or -1 once another word has come between.
    is_after_phrase, buckets, phrases = True, table.buckets, table.phrases
    while at < size and count < _MOST_FOUND:
        gap = max(gap, tokens[at, GAP]) if gap >= 0 else gap
        cue = Cue.NONE.value if tokens[at, GAP] == SENTENCE else cue
        row, stop = _longest_phrase(buckets, phrases, sums, tokens, at, size)
        if row >= 0 and _is_name(phrases, row, tokens, at, stop, size, field, is_after_phrase):
            name = found[count]
            _describe(name, row, cue, tokens, at, stop, size)
            if gap < 0 or not _join(table, found[count - 1], name, gap, field):
                if tokens[at, GAP] == COMMA and name[_LETTERS] < _CODE_LETTERS and gap < 0:
                    name[_PLACE] = _state_of_code(table, row, name[_CASE])
                count += 1
            cue, gap = Cue.NONE.value, JOINED
        elif row >= 0 and phrases[row].role == Role.BEFORE:
            cue, gap = phrases[row].cue, -1
            is_automated |= cue == Cue.AUTOMATED
            cue = Cue.NONE.value if cue == Cue.AUTOMATED else cue
        elif row >= 0 and phrases[row].role == Role.AFTER:
            if 0 <= gap <= SPACE:
                found[count - 1, _CUE] = phrases[row].cue
            gap = -1
        elif row >= 0 and phrases[row].role == Role.AND:
            gap = BREAK if gap >= 0 else gap
        elif row < 0 or phrases[row].role != Role.FILLER:
            is_number = tokens[at, CASE] == Case.NONE and tokens[at, STOP] - tokens[at, START] > 3
            is_alone &= is_number and gap >= 0
            cue, gap = Cue.NONE.value, -1
            part = _name_in_hashtag(table, sums, tokens[at]) if tokens[at, TAG] else -1
            if part >= 0:
                _describe(found[count], part, cue, tokens, at, stop, size)
                found[count, _CUE] = Cue.IN_HASHTAG.value
                count += 1
        at, is_after_phrase = stop, row >= 0
    return count, is_alone, is_automated


@inner_kernel
def _longest_phrase(
    buckets: Array, phrases: Array, sums: Array, tokens: Array, at: int, size: int
) -> tuple[int, int]:
    """The row of the longest phrase that begins at a token, or -1, and the token after it."""
    best, stop = -1, at + 1
    for last in range(at, size):
        if last > at and (tokens[last, GAP] > SPACE or tokens[last, TAG]):
            break
        row = find_phrase(buckets, phrases, key_of(sums, tokens[at, START], tokens[last, STOP]))
        if row < 0:
            break
        if last - at < phrases[row].most_tokens:
            best, stop = row, last + 1
        if not phrases[row].goes_on:
            break
    return best, stop


@inner_kernel
def _is_name(
    phrases: Array,
    row: int,
    tokens: Array,
    at: int,
    stop: int,
    size: int,
    field: int,
    is_after_phrase: bool,
) -> bool:
    """Whether a phrase is read as a name: "IN" is Indiana, but not in "LIVING IN TEXAS"."""
    phrase = phrases[row]
    if field != Field.PROFILE and tokens[at, CASE] == Case.LOWER and phrase.doubt > _PLAIN_WORD:
        return False
    if not phrase.meanings or phrase.role == Role.NOT_A_NAME or tokens[at, TAG] == _AT:
        return False
    if tokens[at, GAP] == JOINED and not is_after_phrase and phrase.doubt > _CODE_DOUBT:
        return False
    if phrase.role == Role.NONE:
        return True
    is_last = stop == size or tokens[stop, GAP] > SPACE or tokens[stop, CASE] == Case.NONE
    if tokens[at, CASE] == Case.UPPER:
        return bool(is_last or tokens[stop, CASE] == Case.LOWER)
    is_code = tokens[stop - 1, STOP] - tokens[at, START] < _CODE_LETTERS
    return bool(is_last and is_code and field == Field.PROFILE)


@inner_kernel
def _describe(
    name: Array, row: int, cue: int, tokens: Array, at: int, stop: int, size: int
) -> None:
    case, gap = tokens[at, CASE], tokens[at, GAP]
    follows = at > 0 and gap == SPACE and tokens[at - 1, CASE] == case and cue == Cue.NONE
    leads = stop < size and tokens[stop, GAP] == SPACE and tokens[stop, CASE] == case
    leads = leads and not tokens[stop, TAG]
    is_capital = case == Case.TITLE or case == Case.UPPER
    in_proper_name = is_capital and not tokens[at, TAG] and (follows or leads)
    name[_ROW], name[_PLACE] = row, -1
    name[_CUE] = Cue.HASHTAG.value if tokens[at, TAG] and cue == Cue.NONE else cue
    name[_MARKS] = in_proper_name * Mark.IN_PROPER_NAME.value
    name[_LETTERS] = tokens[stop - 1, STOP] - tokens[at, START]
    opens_sentence = case == Case.TITLE and gap == SENTENCE and name[_LETTERS] > _CODE_LETTERS
    name[_CASE] = Case.NONE.value if opens_sentence else case


@inner_kernel
def _state_of_code(table: Names, row: int, case: int) -> int:
    """After an unknown word and a comma, "NY" and "LA" are states and not cities."""
    phrase = table.phrases[row]
    if case == Case.UPPER and table.levels[table.meanings[phrase.first_meaning]] == Level.TOWN:
        for i in range(phrase.first_meaning, phrase.first_meaning + phrase.meanings):
            if table.levels[table.meanings[i]] == Level.STATE:
                return int(table.meanings[i])
    return -1


@inner_kernel
def _name_in_hashtag(table: Names, sums: Array, token: Array) -> int:
    """The longest plain name that a hashtag begins or ends with, or -1."""
    start, stop = token[START], token[STOP]
    for size in range(
        min(stop - start - _FEWEST_LETTERS_LEFT, _MOST_LETTERS_IN_HASHTAG), _CODE_LETTERS - 1, -1
    ):
        for first in (start, stop - size):
            key = key_of(sums, first, first + size)
            bit = np.int64(key >> np.uint64(FILTER_SHIFT))
            if table.in_hashtags[bit >> 3] >> (bit & 7) & 1:
                row = find_phrase(table.buckets, table.phrases, key)
                if row >= 0 and table.phrases[row].in_hashtags:
                    return row
    return -1


@inner_kernel
def _join(table: Names, first: Array, second: Array, gap: int, field: int) -> bool:
    """Fold a name into the one before it, if there is a likely place that both describe."""
    one, other = table.phrases[first[_ROW]], table.phrases[second[_ROW]]
    if field != Field.PROFILE:
        is_code = second[_LETTERS] <= _CODE_LETTERS and other.doubt > _CODE_DOUBT
        is_word = first[_CASE] == Case.LOWER and one.doubt > _MOST_DOUBT[field]
        if is_word or (is_code and second[_CASE] != Case.UPPER) or gap >= BREAK:
            return False
        if gap != COMMA and min(one.doubt, other.doubt) > _MOST_DOUBT[field]:
            return False

    is_settled = first[_PLACE] >= 0
    ones, others = _users(table, one), _users(table, other)
    best, most, agreed = -1, 0.0, 0.0
    for i in range(one.first_meaning, one.first_meaning + (1 if is_settled else one.meanings)):
        place = first[_PLACE] if is_settled else table.meanings[i]
        share, agrees = 1.0 if is_settled else table.users[i] / ones, False
        for j in range(other.first_meaning, other.first_meaning + other.meanings):
            chance = share * table.users[j] / others
            both = _common_place(table, place, table.meanings[j], chance)
            agrees |= both >= 0
            if both >= 0 and chance > most:
                best, most = both, chance
        agreed += share * agrees
    level = table.levels[table.meanings[other.first_meaning]]
    if most < _LEAST_AGREEMENT[gap]:
        is_wider = level > table.levels[table.meanings[one.first_meaning]]
        if is_wider and gap < BREAK and (gap == COMMA or level == Level.STATE):
            first[_MARKS] |= Mark.CONTRADICTED.value
        return False
    # "Springfield, USA" is still any Springfield.
    is_open = agreed >= _MOSTLY and table.users[one.first_meaning] < _SETTLED * ones
    if not (is_open and not is_settled and _is_wider(table, other, one)):
        first[_PLACE] = best
    first[_MARKS] = Mark.QUALIFIED.value
    return True


@inner_kernel
def _users(table: Names, phrase: np.void) -> float:
    total = 0.0
    for i in range(phrase["first_meaning"], phrase["first_meaning"] + phrase["meanings"]):
        total += table.users[i]
    return total


@inner_kernel
def _is_wider(table: Names, phrase: np.void, other: np.void) -> bool:
    """Whether a name is that of a state or country, in which the other's first two places lie."""
    area, first = table.meanings[phrase["first_meaning"]], other["first_meaning"]
    level = table.levels[area]
    holds_first = table.within[table.meanings[first], level] == area
    holds_second = table.within[table.meanings[first + 1], level] == area
    return bool(level >= Level.STATE and holds_first and holds_second)


@inner_kernel
def _common_place(table: Names, one: int, other: int, chance: float) -> int:
    """The more exact of two places if it lies in the other or close by, else -1."""
    inner, outer = (one, other) if table.levels[one] <= table.levels[other] else (other, one)
    if table.within[inner, table.levels[outer]] == outer:
        return inner if inner != outer or table.levels[inner] == Level.TOWN else -1
    # People keep to old counties, and add the city that their town lies beside.
    if table.levels[outer] > Level.COUNTY or chance < _LEAST_AGREEMENT_OF_TOWNS:
        return -1
    here, there = table.points[table.main_towns[inner]], table.points[table.main_towns[outer]]
    squared = (here[0] - there[0]) ** 2 + (here[1] - there[1]) ** 2 + (here[2] - there[2]) ** 2
    return inner if squared < _CLOSE else -1


@inner_kernel
def _is_credible(table: Names, name: Array, field: int) -> bool:
    if name[_MARKS] & Mark.QUALIFIED.value:
        return True
    is_code = name[_LETTERS] <= _CODE_LETTERS
    is_capital = name[_CASE] == (Case.UPPER.value if is_code else Case.TITLE.value)
    stands_out = is_capital and not name[_MARKS] & Mark.IN_PROPER_NAME.value
    has_cue = name[_CUE] <= Cue.HERE or (name[_CUE] <= Cue.FROM and stands_out)
    allowance = stands_out * _CAPITALS_ALLOWANCE + has_cue * _CUE_ALLOWANCE
    if field == Field.PROFILE and name[_MARKS] & Mark.ALONE.value:
        allowance += _ALONE_ALLOWANCE
    elif is_code and name[_CASE] != Case.UPPER and name[_CASE] != Case.NONE:
        allowance = _CODE_DOUBT - _MOST_DOUBT[field]
    return bool(table.phrases[name[_ROW]].doubt <= _MOST_DOUBT[field] + allowance)


@inner_kernel
def _claim(table: Names, name: Array) -> int:
    is_settled = name[_PLACE] >= 0
    subject = table.ids[name[_PLACE]] if is_settled else subject_of(table.phrases[name[_ROW]].key)
    return int(subject | name[_CUE] << CUE_SHIFT | name[_CASE] << CASE_SHIFT | name[_MARKS])
