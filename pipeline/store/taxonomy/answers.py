"""A language model's answers, and what each naming made of them. No prompt is stored."""

from collections.abc import Iterator, Mapping
from typing import Any

from narrows.model.keys import content_key
from narrows.model.taxonomy import State, Theme
from narrows.store.artifacts import remove_artifact
from narrows.store.root import Store

ANSWERS = "answers"

Outcome = list[tuple[int, str, str]]  # the id, name and description with which each theme was left


class Answers:
    """The answers of one model. Each names the data sets that it rests on, and goes with those."""

    def __init__(self, store: Store, state: State, model: str, afresh: bool) -> None:
        """`model` is a hash. With `afresh`, the stored answers are not read, and are replaced."""
        self._store = store
        self._model = model
        self._datasets = [part.dataset for part in state.parts]
        self._stored = store.collection(ANSWERS)
        artifacts = {} if afresh else self._stored.find_all(self._stored.keys())
        self._records = {
            key: artifact.record
            for key, artifact in artifacts.items()
            if artifact and artifact.record["model"] == model
        }

    @property
    def has_any(self) -> bool:
        return bool(self._records)

    def _save(self, key: str, fields: dict[str, Any]) -> None:
        record = {"model": self._model, "datasets": self._datasets} | fields
        self._store.draft(ANSWERS, key).commit(record)
        self._records[key] = record
        for path in self._stored.paths(key):
            remove_artifact(self._store.objects, path)

    def find(self, prompt: str) -> str | None:
        record = self._records.get(content_key(self._model, prompt))
        return str(record["answer"]) if record else None

    def save(self, prompt: str, answer: str) -> None:
        self._save(content_key(self._model, prompt), {"answer": answer})

    def outcomes(self, request: str) -> Iterator[Outcome]:
        """Yield the outcome of each naming that had the same request."""
        for record in self._records.values():
            if record.get("request") == request:
                yield [tuple(theme) for theme in record["themes"]]

    def save_outcome(self, request: str, themes: Mapping[int, Theme]) -> None:
        listed = [[id, theme.name, theme.description] for id, theme in sorted(themes.items())]
        key = content_key(self._model, request, listed)
        if key not in self._records:
            self._save(key, {"request": request, "themes": listed})
