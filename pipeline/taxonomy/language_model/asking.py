"""Getting answers: from the store if it has them, and otherwise from the model, a task for each."""

import threading
from collections.abc import Sequence
from functools import partial

from narrows.errors import InputError, NarrowsError, TransientError
from narrows.store.taxonomy.answers import Answers
from narrows.taxonomy.language_model.models import CallError, LanguageModel, RefusalError
from narrows.taxonomy.language_model.replies import without_reasoning
from narrows.taxonomy.tasks import Tasks

MOST_CHARACTERS = 8000  # of an answer, after any reasoning
# So many failures in a row end the command: the first number if the model has never answered.
FIRST_FAILURES, LATER_FAILURES = 3, 6


class Asker:
    """Calls a model, and stores each answer as it comes. The tasks must run in this process.

    Until the first answer there is one call at a time, so a mistake is met once.
    """

    def __init__(self, model: LanguageModel, answers: Answers, tasks: Tasks) -> None:
        self._model = model
        self._answers = answers
        self._tasks = tasks
        self._first_call = threading.Lock()
        self._counting = threading.Lock()
        self._failures_in_a_row = 0
        self._ending: NarrowsError | None = None
        self.answered = 0
        self.failures: list[CallError] = []

    def ask(self, title: str, prompts: Sequence[str]) -> list[str | None]:
        """Return the answer to each prompt, or None where the call failed."""
        missing = [p for p in dict.fromkeys(prompts) if self._answers.find(p) is None]
        list(self._tasks(title, [partial(self._task, prompt) for prompt in missing]))
        if self.failures and not self._is_proven:
            raise self._given_up(self.failures[-1])
        return [self._answers.find(prompt) for prompt in prompts]

    def close(self) -> None:
        """Let no task that is left over make a call, or write to the store."""
        self._ending = self._ending or TransientError("The naming was stopped.")

    @property
    def _is_proven(self) -> bool:
        return bool(self.answered or self._answers.has_any)

    def _task(self, prompt: str) -> None:
        with self._first_call:
            if not self.answered:
                self._call(prompt)
                return
        self._call(prompt)

    def _call(self, prompt: str) -> None:
        if self._ending:
            raise self._ending
        try:
            answer = self._model.answer(prompt)
        except CallError as failure:
            self._count(failure)
        except NarrowsError as error:
            self._ending = error
        else:
            self._keep(prompt, answer)
        if self._ending:
            raise self._ending

    def _keep(self, prompt: str, answer: str) -> None:
        if not self._ending:
            self._answers.save(prompt, without_reasoning(answer)[:MOST_CHARACTERS])
        with self._counting:
            self.answered += 1
            self._failures_in_a_row = 0

    def _count(self, failure: CallError) -> None:
        with self._counting:
            self.failures.append(failure)
            if self._is_proven and isinstance(failure, RefusalError):
                return  # That is about one theme, and says nothing of the next.
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= (LATER_FAILURES if self._is_proven else FIRST_FAILURES):
                self._ending = self._given_up(failure)

    def _given_up(self, last: CallError) -> NarrowsError:
        error: NarrowsError
        if self._is_proven:
            error = TransientError(
                f"{self._failures_in_a_row} calls in a row failed: {last}. No name was changed. "
                "The answers so far are stored, and the same command asks for the rest."
            )
        else:
            kind = InputError if isinstance(last, RefusalError) else TransientError
            error = kind(
                f"No call succeeded: {last}. No name was changed. Check `llm` and `llm_model`."
            )
        error.__cause__ = last.__cause__  # the traceback of a user's function
        return error


class Rehearsal:
    """Stands in for an `Asker`. It makes no call, and lists the prompts that would need one."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self.unanswered: dict[str, None] = {}
        self.stored = 0

    def ask(self, title: str, prompts: Sequence[str]) -> list[str | None]:
        answers = [self._answers.find(prompt) for prompt in prompts]
        for prompt, answer in zip(prompts, answers, strict=True):
            if answer is None:
                self.unanswered[prompt] = None
            else:
                self.stored += 1
        return answers
