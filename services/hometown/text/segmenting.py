"""Spaces between the words of scripts that are written without them."""

import re
from functools import cache
from typing import Any

_KANA_AND_HAN = "\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff"
_THAI_LAO_MYANMAR_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = f"[{_KANA_AND_HAN}{_THAI_LAO_MYANMAR_KHMER}]"
_RUN = re.compile(f"([{_KANA_AND_HAN}]+)|([{_THAI_LAO_MYANMAR_KHMER}]+)")
_NOUN = "名詞"


@cache
def _tagger() -> Any:
    import fugashi
    import ipadic

    return fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati")


def segment(text: str, *, nouns_only: bool) -> str:
    """Split Japanese and Chinese with MeCab, and South-East Asian scripts into trigrams."""

    def split(run: re.Match[str]) -> str:
        if letters := run[2]:
            words = " ".join(letters[i : i + 3] for i in range(max(1, len(letters) - 2)))
        elif nouns_only:
            words = " ".join(w.surface for w in _tagger()(run[1]) if w.feature[0] == _NOUN)
        else:
            words = _tagger().parse(run[1])
        return f" {words} "

    return _RUN.sub(split, text)
