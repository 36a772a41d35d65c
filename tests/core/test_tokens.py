"""What counts as a word and as a mention."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hometown.arrays import Ragged
from hometown.text.hashing import account_keys, user_keys
from hometown.text.tokens import normalise, scan, spell


def scanned(*texts, **options):
    return Ragged.from_strings(normalise(pl.Series(texts, dtype=pl.String), **options))


def words_of(text, **options):
    texts = scanned(text, **options)
    hashes = scan(texts)[0].values
    return [spell(texts, hashes)[word] for word in hashes.tolist()]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("RedSox redsox ＲｅｄＳｏｘ #RedSox", ["redsox"]),
        ("fish &amp; chips &#39; AT&T", ["fish", "chips", "at"]),
        ("see https://a.example/b?c=dd www.example.org now", ["see", "now"]),
        ("write to ann@example.org", ["write", "to"]),
        ("I’m at Joe's 'café' 😀ok", ["i'm", "at", "joe's", "café", "ok"]),
        ("渋谷で地震です", ["渋谷", "で", "地震", "です"]),
        ("<script>=1+1", ["script"]),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


def test_the_thesis_keeps_japanese_nouns():
    assert words_of("渋谷で地震です", nouns_only=True) == ["渋谷", "地震"]


@pytest.mark.parametrize("text", ["我今天在北京吃了烤鸭", "วันนี้อากาศดีมาก"])
def test_no_sentence_is_one_word(text):
    assert len(words_of(text)) > 3


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("我今天在北京吃了烤鸭", "今天"),
        ("วันนี้อากาศดีมาก", "อากาศ"),
        ("부산에서 만나요", "부산"),
        ("مطر بالقاهرة", "القاهرة"),
    ],
)
def test_a_word_is_found_among_its_neighbours_and_particles(text, word):
    assert word in words_of(text)


def test_a_model_of_format_1_keeps_the_words_that_it_learned():
    assert words_of("อากาศ 부산에서", breaks="trigrams") == ["อาก", "ากา", "กาศ", "부산에서"]


def test_mentions_are_accounts_and_not_words():
    text = "@Ann: thanks@bob_1, @cy.bsky.social. @di@example.org @ann @"
    names = pl.Series(["ANN", "bob_1", "cy.bsky.social", "di@example.org"])
    assert scan(scanned(text))[1].values.tolist() == account_keys(names).tolist()
    assert words_of(text) == ["thanks"]


def test_hashes_never_change_since_models_and_records_hold_them():
    assert user_keys(pl.Series(["7", "007"])).tolist() == [8857979822077535623, 1376893675390184495]


@given(
    st.lists(
        st.text(st.sampled_from("ab w.:/@&;#'é地😀\n") | st.characters(codec="utf-8")), max_size=6
    )
)
def test_a_text_reads_the_same_among_any_others(texts):
    together = scan(scanned(*texts))
    for i, text in enumerate(texts):
        for alone, joined in zip(scan(scanned(text)), together, strict=True):
            assert np.array_equal(alone[0], joined[i])
