"""What a model is shown of each theme: its phrases, some of its texts, and some near outsiders."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.io.cleaning.markup import without_addresses
from narrows.io.cleaning.masking import masked
from narrows.io.cleaning.stored import cleaner_of
from narrows.io.text.counting import SNIPPET_CHARACTERS
from narrows.kernels.arrays import Floats, Ints
from narrows.matrix.kinds import FULL_TEXT
from narrows.model.summary import Columns
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.naming.naming import key_phrases
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy

PHRASES = 12
OUTSIDERS = 4
CANDIDATES = 200  # the rows among which a leaf's examples are chosen, and likewise its outsiders
NEAR = 0.5  # An outsider has more than this share of a typical member's score for the terms.
MOST_BLOCKS = 4  # of each input. The rows are shuffled, so these are a random sample.
READ_CHARACTERS = 2000  # of a text. They are masked before they are cut to the next number.
SENT_CHARACTERS = 300
_SNIPPET = "snippet"
# In a phrase, this may be a piece of a longer number or the start of an IBAN.
_NUMBER = re.compile(r"\d{3}|\b[A-Za-z]{2}\d\d\b")
_LAST_WORD = re.compile(r"[\d\s().+/-]*[!-~]*$")  # with any digits before it


class Evidence(NamedTuple):
    phrases: list[str]
    examples: list[str]
    outsiders: list[str]  # texts of other themes, for which this one is the next best


class _Row(NamedTuple):
    theme: int
    text: str


class _Sample(NamedTuple):
    examples: list[_Row]
    outsiders: list[_Row]


def sendable(text: str) -> str:
    """Return a text as one short line, without the details by which people are reached."""
    if len(text) > READ_CHARACTERS:
        text = _without_last_word(text[:READ_CHARACTERS])
    visible = (c if c.isprintable() else " " for c in text if c.isprintable() or c.isspace())
    line = " ".join("".join(visible).split())
    line = " ".join(without_addresses(masked(line), []).split())
    return line if len(line) <= SENT_CHARACTERS else line[:SENT_CHARACTERS] + "..."


def _without_last_word(start: str) -> str:
    """A cut may leave too little of an address or a number for it to be recognised."""
    kept = max(0, len(start) - SNIPPET_CHARACTERS)
    return start[:kept] + _LAST_WORD.sub("", start[kept:], count=1)


def _text_source(dataset: StoredDataset) -> str | None:
    kept = (name for name in (FULL_TEXT, _SNIPPET) if dataset.artifact.has(f"obs/{name}"))
    return next(kept, None)


def _texts(dataset: StoredDataset, rows: Ints) -> list[str]:
    """Return some stored rows' texts, as they may be sent."""
    source = str(_text_source(dataset))
    texts = dataset.annotation_at(source, rows)
    if source == _SNIPPET:
        texts = [t if len(t) < SNIPPET_CHARACTERS else _without_last_word(t) for t in texts]
    elif cleaner := cleaner_of(dataset):
        texts = cleaner.clean(texts)
    return [sendable(text) for text in texts]


def _term_scores(counts: csr_array, rows: Ints, terms: Columns) -> Floats:
    """Return for each of some rows the sum of the scores of a theme's terms that it has."""
    has_term = counts[rows][:, terms["column"]] > 0
    return np.asarray(has_term @ terms["score"]).round(9)


def _chosen_rows(
    counts: csr_array, terms: Columns, members: Ints, rivals: Ints, most: int
) -> tuple[Ints, Ints]:
    """Return a leaf's first members that have a term, and the rivals with the most of its terms.

    A rival is a row for which the leaf is the next best. One that has far less of its terms than
    a typical member is not near, and would only mislead.
    """
    if not len(members):
        return members, rivals[:0]
    of_members = _term_scores(counts, members, terms)
    of_rivals = _term_scores(counts, rivals, terms)
    examples = members[np.argsort(of_members == 0, kind="stable")]
    nearest = np.argsort(-of_rivals, kind="stable")[: min(most, OUTSIDERS)]
    is_near = of_rivals[nearest] > NEAR * np.median(of_members)
    return examples[:most], rivals[nearest[is_near]]


def _sample_block(
    taxonomy: Taxonomy, part: int, block: int, leaves: list[int], most: int
) -> dict[int, _Sample]:
    """Take the examples and the outsiders of some leaves from a block. Outliers come last."""
    dataset = taxonomy.datasets[part]
    placement = taxonomy.placement(part, block)
    rows = np.flatnonzero(dataset.distinct_in(block) & (placement.theme >= 0))
    rows = rows[np.argsort(taxonomy.outliers(placement)[rows], kind="stable")]
    themes = placement.theme[rows]
    runners_up = placement.runner_up(taxonomy.state)[rows]
    counts = taxonomy.alignment(part).rows(block).counts
    inside = {}
    outside = {}
    for leaf, terms in taxonomy.terms(leaves).items():
        members = rows[themes == leaf][:CANDIDATES]
        rivals = rows[runners_up == leaf][:CANDIDATES]
        inside[leaf], outside[leaf] = _chosen_rows(counts, terms, members, rivals, most)
    wanted = np.unique(np.concatenate([*inside.values(), *outside.values()]))
    texts = _texts(dataset, wanted + dataset.spans[block].start)
    text_of = dict(zip(wanted.tolist(), texts, strict=True))

    def read(some: Ints) -> list[_Row]:
        return [_Row(int(placement.theme[row]), text_of[row]) for row in some.tolist()]

    return {leaf: _Sample(read(inside[leaf]), read(outside[leaf])) for leaf in leaves}


def _samples(taxonomy: Taxonomy, leaves: list[int], most: int, tasks: Tasks) -> dict[int, _Sample]:
    """Read the first block of each input, then each second one, until no leaf lacks examples."""
    samples = {leaf: _Sample([], []) for leaf in leaves}
    for part, block in sorted(taxonomy.blocks(), key=lambda place: place[1]):
        lacking = [leaf for leaf in leaves if len(samples[leaf].examples) < most]
        if block == MOST_BLOCKS or not lacking:
            break
        if _text_source(taxonomy.datasets[part]):
            sampling = partial(_sample_block, taxonomy, part, block, lacking, most)
            [of_block] = tasks("Sampling rows", [sampling])
            for leaf, sample in of_block.items():
                samples[leaf].examples.extend(sample.examples)
                samples[leaf].outsiders.extend(sample.outsiders)
    return samples


def _phrases(taxonomy: Taxonomy, themes: list[int]) -> dict[int, list[str]]:
    if taxonomy.fitted.rows_are_words:
        phrases = taxonomy.listed_terms(themes)
    else:
        phrases = key_phrases(taxonomy, themes, PHRASES)
    if taxonomy.fitted.tokeniser:
        phrases = {t: [p for p in phrases[t] if not _NUMBER.search(p)] for t in themes}
    return {theme: _distinct(map(sendable, phrases[theme])) for theme in themes}


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _in_turn(lists: Iterable[list[_Row]]) -> list[_Row]:
    """Return the first row of each list, then each second one, and so on."""
    return [row for rows in zip_longest(*lists) for row in rows if row]


def gather_evidence(
    taxonomy: Taxonomy, themes: list[int], examples: int, tasks: Tasks
) -> dict[int, Evidence]:
    """Return what is shown of some themes. It depends on no name, and all of it is masked."""
    has_texts = any(map(_text_source, taxonomy.datasets))
    if not (has_texts or taxonomy.fitted.has_column_names):
        raise InputError(
            "The store has no texts, and its columns have no names, so a model could be shown "
            "nothing. Fit again with `column_names`."
        )
    below = taxonomy.state.leaves_below
    all_leaves = sorted({leaf for theme in themes for leaf in below[theme]})
    samples = _samples(taxonomy, all_leaves, examples, tasks)
    [phrases] = tasks("Finding phrases", [partial(_phrases, taxonomy, themes)])
    evidence = {}
    for theme in themes:
        leaves = sorted(below[theme], key=lambda leaf: -taxonomy.sizes[leaf])
        inside = _in_turn(samples[leaf].examples for leaf in leaves)
        nearby = _in_turn(samples[leaf].outsiders for leaf in leaves)
        outside = (row for row in nearby if theme not in _groups_of(taxonomy, row.theme))
        evidence[theme] = Evidence(
            phrases=phrases[theme],
            examples=_distinct(row.text for row in inside)[:examples],
            outsiders=_distinct(row.text for row in outside)[: min(examples, OUTSIDERS)],
        )
    return evidence


def _groups_of(taxonomy: Taxonomy, leaf: int) -> list[int]:
    """A leaf that was dropped is in none."""
    return taxonomy.state.path(leaf) if leaf in taxonomy.state.themes else []
