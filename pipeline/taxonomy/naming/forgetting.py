"""What `forget` must take out of the names and the examples."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from narrows.io.words.grammar import grammar_of
from narrows.matrix.kinds import FULL_TEXT
from narrows.model.taxonomy import State
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.taxonomy.naming.corpus import AMPERSAND, Corpus
from narrows.taxonomy.naming.examples import Example, example_of
from narrows.taxonomy.naming.sample import has_texts, readable
from narrows.taxonomy.naming.sentences import DEFAULT_LANGUAGE
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR

_NUMBER = re.compile(r" \(\d+\)$")  # that sets a name apart from its twin


def _letters(text: str) -> str:
    """Return what a name has in common with the text that it was taken from."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", text).casefold()))


class LostPhrases:
    """Knows the names that have a phrase which only the rows that go have.

    `going` has the stored rows that go from each data set, which must still hold their texts.
    """

    def __init__(self, going: Mapping[StoredDataset, Collection[int]]) -> None:
        self._going = {
            dataset: rows
            for dataset, rows in going.items()
            if dataset.tokeniser and dataset.artifact.has(f"obs/{FULL_TEXT}")
        }
        self._is_lost: dict[str, bool] = {}

    def _chunks(self, of_going: bool) -> Iterator[str]:
        """Yield the letters of the texts that go, or of those that stay, with a line for each."""
        for dataset, rows in self._going.items():
            if of_going and not rows:
                continue
            first = 0
            for chunk in dataset.annotation_chunks(FULL_TEXT):
                texts = [text for row, text in enumerate(chunk, first) if (row in rows) == of_going]
                first += len(chunk)
                if texts:
                    yield "\n".join(map(_letters, readable(dataset, texts)))

    @cached_property
    def _gone(self) -> str:
        return "\n".join(self._chunks(of_going=True))

    def _phrases(self, name: str) -> list[str]:
        languages = {(own.tokeniser or {}).get("language") for own in self._going}
        conjunctions = (grammar_of(own or DEFAULT_LANGUAGE).conjunction for own in languages)
        name = _NUMBER.sub("", name)
        for joint in AMPERSAND, *conjunctions:
            name = name.replace(joint, SEPARATOR)
        return [*filter(None, map(_letters, name.split(SEPARATOR)))]

    def _is_lost_phrase(self, phrase: str) -> bool:
        """The rows that stay are read only until one has it, and the first ones mostly do."""
        if phrase not in self._is_lost:
            staying = self._chunks(of_going=False)
            is_lost = phrase in self._gone and not any(phrase in chunk for chunk in staying)
            self._is_lost[phrase] = is_lost
        return self._is_lost[phrase]

    def __contains__(self, name: str) -> bool:
        return any(map(self._is_lost_phrase, self._phrases(name)))


class OtherExamples:
    """Replaces the examples from rows that go, which the placements must no longer have."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._found: dict[Hashable, dict[int, Example]] = {}  # Most revisions only rename.

    def _examples(self, state: State, themes: list[int]) -> dict[int, Example]:
        parents = tuple((id, theme.parent) for id, theme in state.themes.items())
        key = state.parts, state.layers, parents, tuple(state.merged.items()), tuple(themes)
        if key not in self._found:
            taxonomy = Taxonomy(self._store, state)
            subjects = Corpus(taxonomy).subjects(themes) if has_texts(taxonomy) else ()
            self._found[key] = {id: example_of(subject) for id, subject in subjects}
        return self._found[key]

    def put_in(self, state: State, gone: Collection[int]) -> State:
        lost = [id for id, theme in state.themes.items() if theme.example_row in gone]
        if not lost:
            return state
        themes = dict(state.themes)
        for id in lost:
            themes[id] = themes[id]._replace(example="", example_row=-1)
        for id, example in self._examples(state, lost).items():
            themes[id] = themes[id]._replace(example=example.text, example_row=example.row)
        return replace(state, themes=themes)
