"""Spaces between the words of scripts that are written without them, or that join particles."""

import re
from functools import cache
from typing import Any, Literal

import polars as pl

WordBreaks = Literal["icu", "trigrams"]
"""Models of format 1 learned their words from MeCab and trigrams alone, and must be read so."""

_KANA, _HAN = "\u3040-\u30ff", "\u3005\u3400-\u9fff\U00020000-\U0002ffff"
_THAI_LAO_MYANMAR_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = f"[{_KANA}{_HAN}{_THAI_LAO_MYANMAR_KHMER}]"
_RUN = re.compile(f"([{_KANA}{_HAN}]+)|([{_THAI_LAO_MYANMAR_KHMER}]+)")
_HAS_KANA = re.compile(f"[{_KANA}]")
_NOUN = "名詞"
_KOREAN_PARTICLE = (
    r"(\p{Hangul}{2,}?)(?:에서는?|에게|에는|으로|까지|부터|[은는이가을를에의도로와과])\b"
)
_ARABIC_PREFIX = r"\b[وف]?(?:[بك]?ال|لل)(\p{Arabic}{2,})"


@cache
def _tagger() -> Any:
    import fugashi
    import ipadic

    return fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati")


def segment(text: str, breaks: WordBreaks, *, nouns_only: bool) -> str:
    """Split Japanese with MeCab, and Chinese and South-East Asian scripts with ICU."""
    from icu4py.breakers import WordBreaker

    is_japanese = nouns_only or bool(_HAS_KANA.search(text))

    def split(run: re.Match[str]) -> str:
        if breaks == "icu" and (run[2] or not is_japanese):
            words = " ".join(WordBreaker(run[0], "und"))
        elif letters := run[2]:
            words = " ".join(letters[i : i + 3] for i in range(max(1, len(letters) - 2)))
        elif nouns_only:
            words = " ".join(w.surface for w in _tagger()(run[1]) if w.feature[0] == _NOUN)
        else:
            words = _tagger().parse(run[1])
        return f" {words} "

    return _RUN.sub(split, text)


def without_particles(texts: pl.Series) -> pl.Series:
    """Korean words less their particles, and Arabic ones less what precedes their article."""
    joined = texts.str.contains(r"[\p{Hangul}\p{Arabic}]").arg_true()
    bare = texts[joined].str.replace_all(_KOREAN_PARTICLE, "$1")
    return texts.scatter(joined, bare.str.replace_all(_ARABIC_PREFIX, "ال$1"))
