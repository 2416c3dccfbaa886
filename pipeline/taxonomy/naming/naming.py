"""Naming the themes of a taxonomy that have no name yet, and giving each an example."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from narrows.model.taxonomy import BY_PHRASE, BY_TERMS, State, Theme
from narrows.taxonomy.naming.corpus import Corpus
from narrows.taxonomy.naming.examples import example_of
from narrows.taxonomy.naming.meaning import meaning_for
from narrows.taxonomy.naming.names import Namer, term_names
from narrows.taxonomy.naming.phrases import phrases_in
from narrows.taxonomy.naming.sample import has_texts
from narrows.taxonomy.naming.statements import statements
from narrows.taxonomy.naming.subject import Choice, Subject
from narrows.taxonomy.naming.topics import topics
from narrows.taxonomy.naming.usage import Usage
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy

__all__ = ["has_texts", "key_phrases", "named", "new_names"]


def _choices(subject: Subject, usage: Usage) -> tuple[list[Choice], list[Choice]]:
    """Return a theme's statements, if those suit it, and its topics. Each has its best first."""
    if not subject.evidence.terms:
        return [], []
    phrases = phrases_in(subject.texts, subject.evidence.terms, usage)
    suits_statements = usage.is_prose and subject.has_short_texts and not subject.is_group
    stated = statements(subject, phrases, usage) if suits_statements else []
    return stated, topics(subject, phrases, usage)


def key_phrases(taxonomy: Taxonomy, themes: list[int], most: int) -> dict[int, list[str]]:
    """Return the phrases that best tell each theme from the others, or without texts its terms.

    Each phrase has a word that no earlier one has. Terms fill up a list that is too short.
    """
    terms = {theme: table["term"].tolist() for theme, table in taxonomy.terms(themes).items()}
    if taxonomy.fitted.rows_are_words or not has_texts(taxonomy):
        return {theme: own[:most] for theme, own in terms.items()}
    corpus = Corpus(taxonomy)
    phrases: dict[int, list[str]] = {theme: [] for theme in themes}
    for theme, subject in corpus.subjects(themes):
        stated, topical = _choices(subject, corpus.usage)
        phrases[theme] = [own.parts[0] for own in (*stated, *topical) if len(own.parts) == 1]

    def varied(candidates: list[str]) -> Iterator[str]:
        said: set[str] = set()
        for phrase in candidates:
            gist = corpus.reader.gist(phrase)
            if not gist <= said:
                said |= gist
                yield phrase

    return {theme: [*varied(phrases[theme] + terms[theme])][:most] for theme in themes}


def _by_phrases(
    taxonomy: Taxonomy, unnamed: list[int], taken: list[str], with_model: bool
) -> dict[int, Theme]:
    """Give each theme its example, and its best name that says something else than any other."""
    corpus = Corpus(taxonomy)
    conjunction = corpus.conjunction
    meaning = meaning_for(taxonomy, conjunction) if with_model else None
    gists = {corpus.reader.gist(name) for name in taken}
    themes = {}
    for theme, subject in corpus.subjects(unnamed):
        stated, topical = _choices(subject, corpus.usage)
        if meaning and stated:
            stated = meaning.reranked(theme, stated)
        elif meaning:
            topical = meaning.reranked(theme, topical)
        names = (conjunction.join(choice.parts) for choice in (*stated, *topical))
        name = next((name for name in names if corpus.reader.gist(name) not in gists), "")
        gists.add(corpus.reader.gist(name))
        example = example_of(subject)
        themes[theme] = taxonomy.state.themes[theme]._replace(
            name=name, example=example.text, example_row=example.row
        )
    return themes


def new_names(
    taxonomy: Taxonomy, by_phrases: bool, taken: Sequence[str] = (), with_model: bool = False
) -> dict[int, Theme]:
    """Return the themes that had no name, each with one.

    The leaves choose first, by their ids, and then the groups from the top down. A theme with no
    phrase of its own gets a list of terms.
    """
    state = taxonomy.state

    def turn(theme: int) -> int:
        return len(state.path(theme)) if theme in state.children else 0

    unnamed = sorted((theme for theme, name in state.names.items() if not name), key=turn)
    given = [*filter(None, state.names.values()), *taken]
    themes = {theme: state.themes[theme] for theme in unnamed}
    if by_phrases:
        themes |= _by_phrases(taxonomy, unnamed, given, with_model)
    terms = taxonomy.listed_terms(theme for theme in unnamed if not themes[theme].name)
    namer = Namer(given)
    for theme in sorted(unnamed, key=terms.__contains__):
        choices = term_names(terms[theme]) if theme in terms else iter([[themes[theme].name]])
        named_by = BY_TERMS if theme in terms else BY_PHRASE
        themes[theme] = themes[theme]._replace(name=namer.name(choices), named_by=named_by)
    return themes


def named(taxonomy: Taxonomy, tasks: Tasks, with_model: bool = True) -> State:
    """Return a taxonomy's state, in which a task has given every theme a name.

    A reader makes its taxonomies in an overlay of the store, and never loads a model.
    """
    if all(taxonomy.state.names.values()):
        return taxonomy.state
    with_model = with_model and not taxonomy.store.is_overlay
    naming = partial(new_names, taxonomy, has_texts(taxonomy), with_model=with_model)
    [themes] = tasks("Naming themes", [naming])
    return replace(taxonomy.state, themes={**taxonomy.state.themes, **themes})
