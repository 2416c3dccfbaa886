"""The loops over bytes, against Python's own patterns and `int`."""

import re
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from narrows.io.words import compiled_tokens, tokens
from narrows.io.words.tokens import Tokeniser
from narrows.kernels.parsing import parse_whole_numbers

AWKWARD = "abAB_1 .'\u2019\n\0\x1céΣςİж中\u0301\u093e\ufe0f\xad\u200d\U0001d400\U0001f600\ud800"
TEXTS = st.lists(st.text(st.sampled_from(AWKWARD), max_size=30) | st.text(max_size=20), max_size=8)


def both_ways(count):
    """Return the words, counts and frequencies from the compiled loop and from Python."""
    found = []
    for least in 0, np.inf:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tokens, "COMPILED_CHARACTERS", least)
            patch.setattr(compiled_tokens, "SLOTS", 4)
            counts, words, totals, frequency, spellings = count()
        cells = counts.tocsr().sorted_indices().tocoo()
        found.append(
            (words, [a.tolist() for a in (*cells.coords, cells.data, totals, frequency)], spellings)
        )
    return found


@settings(max_examples=200)
@given(TEXTS, st.booleans(), st.integers(1, 2), st.sampled_from([None, None, "english", "french"]))
def test_the_compiled_tokens_are_exactly_those_of_the_pattern(texts, lowercase, shortest, language):
    tokeniser = Tokeniser(None, shortest, lowercase, frozenset({"ab", "a'b"}), language=language)
    compiled, reference = both_ways(lambda: tokeniser.count_words(texts))
    assert compiled == reference
    compiled, reference = both_ways(lambda: tokeniser.count_contexts(texts, 2))
    assert compiled == reference


def test_every_character_starts_continues_or_ends_a_word_as_in_the_pattern():
    codes = [*range(0x20000), *range(0x20000, sys.maxunicode + 1, 97)]
    texts = [" ".join(f"{chr(code)}a{chr(code)}" for code in codes)]
    compiled, reference = both_ways(lambda: Tokeniser(shortest=1).count_words(texts))
    assert compiled == reference


def test_long_words_that_start_alike_stay_apart():
    words = ["abcdefg", "abcdefgh", *(f"abcdefgh{n}" for n in range(2000))]
    compiled, _ = both_ways(lambda: Tokeniser().count_words([" ".join(words * 2)]))
    assert (compiled[0], set(compiled[1][2])) == (words, {2})


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["1 20\n", "007 999999999\n", *"5 \n-.\r", "1234567890"])))
def test_whole_numbers_are_read_only_from_plain_lines(parts):
    text = "".join(parts)
    numbers = np.empty((2, len(text) // 4), np.int32)
    lines = parse_whole_numbers(np.frombuffer(text.encode(), np.uint8), numbers)
    if re.fullmatch(r"(\d{1,9} \d{1,9}\n)*", text):
        assert numbers[:, :lines].T.ravel().tolist() == [*map(int, text.split())]
    else:
        assert lines == -1
