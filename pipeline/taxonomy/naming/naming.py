"""Naming the themes of a taxonomy that have no name yet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from narrows.io.cleaning.stored import cleaner_of
from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import FULL_TEXT
from narrows.model.summary import only
from narrows.model.taxonomy import BY_PHRASE, BY_TERMS, State, Theme
from narrows.taxonomy.naming.names import Evidence, Namer, phrase_names, term_names
from narrows.taxonomy.naming.phrases import Phrases, sample_texts
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy


def has_texts(taxonomy: Taxonomy) -> bool:
    return all(d.tokeniser and d.artifact.has(f"obs/{FULL_TEXT}") for d in taxonomy.datasets)


def _phrases(taxonomy: Taxonomy, leaves: list[int]) -> Phrases:
    """Index a sample of the texts of some leaves, whose rows the last layer has placed."""

    def texts_and_themes() -> Iterator[tuple[list[str], Labels]]:
        for part, block in taxonomy.blocks():
            if part in taxonomy.state.layers[-1].parts:
                dataset = taxonomy.datasets[part]
                span = dataset.spans[block]
                distinct = slice(span.start, min(span.stop, dataset.distinct))
                texts = dataset.annotation_in(FULL_TEXT, distinct) or []
                yield texts, taxonomy.placement(part, block).theme[: len(texts)]

    cleaner = cleaner_of(taxonomy.datasets[-1])
    among = len(taxonomy.leaf_ids)
    samples = sample_texts(texts_and_themes(), leaves, among, cleaner.clean if cleaner else list)
    tokeniser = Tokeniser.stored(taxonomy.fitted.tokeniser or {})
    return Phrases(samples, tokeniser, taxonomy.vocabulary.names.tolist())


def _evidence(taxonomy: Taxonomy, theme: int) -> Evidence:
    sums = taxonomy.sums_of([theme])
    markers = taxonomy.term_finder.markers(sums, 0)
    shown = only(markers, taxonomy.vocabulary.is_shown[markers["column"]])
    columns = shown["column"].tolist()
    bits = np.log2(np.nan_to_num(shown["fold_change"], nan=2))
    return Evidence(
        bits=dict(zip(columns, bits.tolist(), strict=True)),
        shares=dict(zip(columns, shown["share_inside"].tolist(), strict=True)),
        terms=set(taxonomy.term_finder.table(sums, 0)["column"].tolist()),
    )


def key_phrases(taxonomy: Taxonomy, themes: list[int], most: int) -> dict[int, list[str]]:
    """Return the phrases that best tell each theme from the others, or without texts its terms."""
    return {theme: table["term"][:most].tolist() for theme, table in taxonomy.terms(themes).items()}


def new_names(taxonomy: Taxonomy, by_phrases: bool, taken: Sequence[str] = ()) -> dict[int, Theme]:
    """Return the themes that had no name, each with one. The lowest id has the first choice."""
    state = taxonomy.state
    unnamed = [theme for theme, name in state.names.items() if not name]
    namer = Namer([*filter(None, state.names.values()), *taken])
    terms = taxonomy.listed_terms(unnamed)
    phrases = _phrases(taxonomy, sorted({*unnamed} & {*state.leaves})) if by_phrases else None

    def choices(theme: int) -> Iterator[list[str]]:
        if phrases:
            evidence = _evidence(taxonomy, theme)
            yield from phrase_names(phrases, state.leaves_below[theme], taxonomy.sizes, evidence)
        yield from term_names(terms[theme])

    named_by = BY_PHRASE if phrases else BY_TERMS
    return {
        theme: state.themes[theme]._replace(name=namer.name(choices(theme)), named_by=named_by)
        for theme in unnamed
    }


def named(taxonomy: Taxonomy, tasks: Tasks) -> State:
    """Return a taxonomy's state, in which a task has given every theme a name."""
    if all(taxonomy.state.names.values()):
        return taxonomy.state
    [themes] = tasks("Naming themes", [partial(new_names, taxonomy, has_texts(taxonomy))])
    return replace(taxonomy.state, themes={**taxonomy.state.themes, **themes})
