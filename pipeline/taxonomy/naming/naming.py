"""Naming the themes of a taxonomy that have no name yet, and giving each an example."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from narrows.model.taxonomy import BY_PHRASE, BY_TERMS, State, Theme
from narrows.taxonomy.naming.corpus import Corpus
from narrows.taxonomy.naming.examples import example_of
from narrows.taxonomy.naming.meaning import Meaning, meaning_for
from narrows.taxonomy.naming.names import Namer, term_names
from narrows.taxonomy.naming.phrases import phrases_in
from narrows.taxonomy.naming.sample import has_texts
from narrows.taxonomy.naming.sentences import TextReader
from narrows.taxonomy.naming.statements import statements
from narrows.taxonomy.naming.subject import Choice, Subject
from narrows.taxonomy.naming.topics import topics
from narrows.taxonomy.naming.usage import Usage
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy


def _choices(subject: Subject, usage: Usage) -> Iterator[list[Choice]]:
    """Yield a theme's statements, if any suit it, and then its topics. Each has its best first."""
    if not subject.evidence.terms:
        return
    phrases = phrases_in(subject.texts, subject.evidence.terms, usage)
    suits_statements = usage.is_prose and subject.has_short_texts and not subject.is_group
    if suits_statements and (stated := statements(subject, phrases, usage)):
        yield stated
    yield topics(subject, phrases, usage)


def _names(theme: int, subject: Subject, corpus: Corpus, meaning: Meaning | None) -> Iterator[str]:
    """Yield a theme's names from the best down. An encoder ranks only those of the first kind."""
    for kind, choices in enumerate(_choices(subject, corpus.usage)):
        ranked = meaning.reranked(theme, choices) if meaning and kind == 0 else choices
        yield from (corpus.conjunction.join(choice.parts) for choice in ranked)


def _varied(phrases: Iterable[str], reader: TextReader) -> Iterator[str]:
    """Yield the phrases that have a word which no earlier one has."""
    said: set[str] = set()
    for phrase in phrases:
        gist = reader.gist(phrase)
        if not gist <= said:
            said |= gist
            yield phrase


def key_phrases(taxonomy: Taxonomy, themes: list[int], most: int) -> dict[int, list[str]]:
    """Return the phrases that best tell each theme from the others, or without texts its terms.

    Each phrase has a word that no earlier one has. Single words fill up a list that is too short.
    """
    phrases = {theme: own["term"][:most].tolist() for theme, own in taxonomy.terms(themes).items()}
    if has_texts(taxonomy):
        corpus = Corpus(taxonomy)
        for theme, subject in corpus.subjects(themes):
            choices = chain.from_iterable(_choices(subject, corpus.usage))
            single = [choice.parts[0] for choice in choices if len(choice.parts) == 1]
            varied = _varied([*single, *corpus.terms(theme, subject)], corpus.reader)
            phrases[theme] = list(islice(varied, most))
    return phrases


def _from_texts(
    taxonomy: Taxonomy, unnamed: list[int], given: list[str], namer: Namer, with_encoder: bool
) -> Iterator[tuple[int, Theme]]:
    """Give each theme its example, and its best name that says something else than any other."""
    corpus = Corpus(taxonomy)
    meaning = meaning_for(taxonomy, corpus.conjunction) if with_encoder else None
    gists = {corpus.reader.gist(name) for name in given}
    for theme, subject in corpus.subjects(unnamed):
        names = _names(theme, subject, corpus, meaning)
        phrase = next((name for name in names if corpus.reader.gist(name) not in gists), None)
        choices = iter([[phrase]]) if phrase else term_names(corpus.terms(theme, subject))
        name = namer.name(choices)
        gists.add(corpus.reader.gist(name))
        example = example_of(subject)
        yield (
            theme,
            taxonomy.state.themes[theme]._replace(
                name=name,
                named_by=BY_PHRASE if phrase else BY_TERMS,
                example=example.text,
                example_row=example.row,
            ),
        )


def new_names(
    taxonomy: Taxonomy, by_phrases: bool, taken: Sequence[str] = (), with_encoder: bool = False
) -> dict[int, Theme]:
    """Return the themes that had no name, each with one.

    With phrases, the leaves choose first, by their ids, and then the groups from the top down.
    """
    state = taxonomy.state
    unnamed = [theme for theme, name in state.names.items() if not name]
    given = [*filter(None, state.names.values()), *taken]
    namer = Namer(given)

    def turn(theme: int) -> int:
        return len(state.path(theme)) if theme in state.children else 0

    themes: dict[int, Theme] = {}
    if by_phrases:
        themes.update(_from_texts(taxonomy, sorted(unnamed, key=turn), given, namer, with_encoder))
    without_texts = [theme for theme in unnamed if theme not in themes]
    for theme, terms in taxonomy.listed_terms(without_texts).items():
        name = namer.name(term_names(terms))
        themes[theme] = state.themes[theme]._replace(name=name, named_by=BY_TERMS)
    return themes


def named(taxonomy: Taxonomy, tasks: Tasks, with_encoder: bool = True) -> State:
    """Return a taxonomy's state, in which a task has given every theme a name.

    A reader makes its taxonomies in an overlay of the store, and never loads a model.
    """
    if all(taxonomy.state.names.values()):
        return taxonomy.state
    with_encoder = with_encoder and not taxonomy.store.is_overlay
    naming = partial(new_names, taxonomy, has_texts(taxonomy), with_encoder=with_encoder)
    [themes] = tasks("Naming themes", [naming])
    return replace(taxonomy.state, themes={**taxonomy.state.themes, **themes})
