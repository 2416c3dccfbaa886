import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import passages as reference
from tickets import messages

from narrows.io.cleaning.originals import find_originals
from narrows.io.cleaning.passages import HashedTexts, is_among
from narrows.io.cleaning.repeats import sketched
from narrows.matrix.scratch import columns
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.staging import HERE

TEXTS = st.lists(st.text("abAB1  .,-\n", max_size=40), max_size=6)


def sketches_of(texts):
    return sketched(HashedTexts.of(texts), np.zeros(len(texts), bool))[0]


@given(TEXTS)
def test_words_and_passages_are_those_of_the_reference(texts):
    hashed = HashedTexts.of(texts)
    words = [word for text in texts for word in reference.words(text)]
    places = zip(hashed.text_of_word, hashed.words.starts, hashed.words.stops, strict=True)
    assert [texts[row][start:stop].lower() for row, start, stop in places] == words
    assert len({*zip(words, hashed.words.hashes, strict=True)}) == len({*words})
    assert len({*hashed.words.hashes}) == len({*words})

    expected = {
        (first + a, first + b): passage
        for text, first in zip(texts, hashed.cuts, strict=False)
        for (a, b), passage in reference.passages(text).items()
    }
    hashes, starts, stops = hashed.passages()
    spans = [*zip(starts.tolist(), stops.tolist(), strict=True)]
    assert sorted(spans) == sorted(expected)
    pairs = {(expected[span], digest) for span, digest in zip(spans, hashes, strict=True)}
    assert len(pairs) == len({*hashes}) == len({*expected.values()})


@given(TEXTS, st.integers(0, 99))
def test_a_word_gets_the_highest_value_of_its_passages(texts, seed):
    hashed = HashedTexts.of(texts)
    passages = hashed.passages()
    values = np.random.default_rng(seed).integers(1, 9, len(passages.starts))
    expected = [
        values[(passages.starts <= word) & (word < passages.stops)].max(initial=0)
        for word in range(hashed.cuts[-1])
    ]
    assert hashed.highest(passages, values).tolist() == expected
    known = np.unique(passages.hashes[::3])
    assert is_among(passages.hashes, known).tolist() == [h in known for h in passages.hashes]


def test_the_hashes_that_stores_hold_stay_as_they_are():
    hashed = HashedTexts.of(["Sent from my phone, 2 März 你好"])
    assert hashed.passages().hashes[:2].tolist() == [14478492382676536156, 10327669177284857648]
    assert sketches_of(["Sent from my phone"])[0, :6].tolist() == [116, 207, 60, 40, 143, 213]


def test_sketches_estimate_the_jaccard_index():
    texts = messages(25)[0]
    changed = [" ".join(text.split()[row % 8 :]) for row, text in enumerate(texts)]
    estimates = (sketches_of(texts) == sketches_of(changed)).mean(axis=1)
    errors = estimates - [*map(reference.jaccard, texts, changed)]
    assert abs(errors.mean()) < 0.02
    assert errors.std() < 0.07  # 64 bytes give at most 1 / 16


@pytest.mark.parametrize("rows_at_once", [1000, 23])
def test_repeats_are_the_same_however_the_rows_are_cut(monkeypatch, rows_at_once):
    texts = messages(30)[0]
    texts += [*texts[:20], *(f"{text.upper()} Yes" for text in texts[10:30]), "a b", "a b"]
    sketches = Column.of(sketches_of(texts).ravel())
    monkeypatch.setattr(columns, "ROWS_AT_ONCE", rows_at_once)
    expected = [*[-1] * 120, *range(20), *range(10, 30), -1, -1]
    assert [*find_originals(sketches, HERE)] == expected
