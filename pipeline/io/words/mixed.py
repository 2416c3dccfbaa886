"""Counting the words of texts in several languages, each by its own function words and stems."""

from collections import Counter

import numpy as np
from scipy.sparse import block_diag, coo_array

from narrows.io.words.languages import marked
from narrows.io.words.tokens import BatchCounts, Spellings, Tokeniser


def _in_language(main: Tokeniser, language: str, texts: list[str]) -> BatchCounts:
    """Count texts of one language. The words of any but the main one bear its mark."""
    if language not in main.other_languages:
        return main.count_words(texts)
    batch = main.for_language(language).count_words(texts)
    assert batch.spellings
    kept, dropped, word_of = batch.spellings
    spellings = Spellings(
        kept={marked(run, language): count for run, count in kept.items()},
        dropped=dropped,
        word_of={marked(run, language): word for run, word in word_of.items()},
    )
    words = [marked(word, language) for word in batch.words]
    return batch._replace(words=words, spellings=spellings)


def _joined_spellings(batches: list[BatchCounts]) -> Spellings:
    kept: dict[str, int] = {}
    dropped = Counter[str]()
    word_of: dict[str, int] = {}
    earlier_words = 0
    for batch in batches:
        assert batch.spellings
        kept |= batch.spellings.kept
        dropped.update(batch.spellings.dropped)
        for run in batch.spellings.kept:
            word_of[run] = batch.spellings.word_of[run] + earlier_words
        earlier_words += len(batch.words)
    return Spellings(kept, dropped, word_of)


def count_mixed(main: Tokeniser, texts: list[str], languages: list[str]) -> BatchCounts:
    """Return counts of shape (texts, words), given the language of each text."""
    present = sorted(set(languages))
    members = [np.flatnonzero(np.array(languages) == language) for language in present]
    batches = [
        _in_language(main, language, [texts[row] for row in rows.tolist()])
        for language, rows in zip(present, members, strict=True)
    ]
    stacked = block_diag([batch.counts for batch in batches], format="coo")
    text_of_cell = np.concatenate(members).astype(np.int32)[stacked.row]
    counts = coo_array((stacked.data, (text_of_cell, stacked.col)), stacked.shape)
    return BatchCounts(
        counts=counts.tocsr().tocoo(),  # This sorts the cells by text.
        words=[word for batch in batches for word in batch.words],
        totals=np.concatenate([batch.totals for batch in batches]),
        document_frequency=np.concatenate([batch.document_frequency for batch in batches]),
        spellings=_joined_spellings(batches),
    )
