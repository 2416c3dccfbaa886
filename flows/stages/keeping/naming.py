"""The stages of a naming: gather the evidence, count the calls, make them, and add one revision.

The calls are tasks on threads of this process, whatever executor reads the rows. They only wait for
a server. So one limit on their rate holds for all of them, and the key goes to no worker.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from narrows.errors import InputError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.keeping.revising import require_head, revise
from narrows.model.keys import content_key
from narrows.model.taxonomy import BY_MODEL, State, Theme
from narrows.store.legacy import upgrade, upgraded
from narrows.store.root import Store
from narrows.store.taxonomy.answers import Answers
from narrows.store.taxonomy.history import NAMING, History, Revision
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.changes.model_names import named_by_model, unsettled
from narrows.taxonomy.language_model.asking import Asker, Rehearsal
from narrows.taxonomy.language_model.evidence import gather_evidence
from narrows.taxonomy.language_model.models import FunctionModel, LanguageModel, Pace
from narrows.taxonomy.language_model.prompts import Subject
from narrows.taxonomy.language_model.proposals import Brief, Proposals, propose
from narrows.taxonomy.language_model.server import ServerModel
from narrows.taxonomy.language_model.settings import NamingOptions
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted, log_notes

log = logging.getLogger(__name__)

LISTED_IDS = 10


class Request(NamedTuple):
    store: Store
    sweep: str | None
    model: LanguageModel
    options: NamingOptions

    @property
    def key(self) -> str:
        """A hash of the settings that change the prompts."""
        return content_key(self.options.llm_instructions, self.options.llm_examples)


class Plan(NamedTuple):
    brief: Brief
    answers: Answers
    prompts: list[str]  # those that need a call. A group's changes when its parts are named.
    sentence: str


class Named(NamedTuple):
    revision: Revision | None  # None if nothing changed
    before: State
    changed: dict[int, Theme]


def language_model(
    llm: str | Callable[[str], str], name: str | None, options: NamingOptions
) -> LanguageModel:
    pace = Pace(options.llm_rate)
    if isinstance(llm, str):
        return ServerModel(llm, name, options, pace)
    if callable(llm):
        return FunctionModel(llm, name, pace)
    raise InputError(
        f"`llm` is {type(llm).__name__}. Give a server's URL, or a function from prompt to answer."
    )


def _forecast(request: Request, brief: Brief, rehearsal: Rehearsal) -> str:
    if not brief.wanted:
        return "This model was already asked about every theme: 0 calls. `afresh=True` asks again."
    prompts = rehearsal.unanswered
    themes = counted(len(brief.wanted), "theme or group", "themes and groups")
    sentence = f"{themes} to name: {counted(len(prompts), 'call')} to {request.model.title}"
    if prompts:
        characters = counted(sum(map(len, prompts)), "character")
        sentence += f", with {characters} in all, and one more for each set of look-alike names"
    if rehearsal.stored:
        sentence += f". The store has {counted(rehearsal.stored, 'answer')} already"
    return f"{sentence}."


def plan_naming(request: Request, executor: Executor) -> Plan:
    """Find the themes to ask about, and the calls that this takes. Nothing is sent or written."""
    request.store.require()
    store = upgraded(request.store, in_place=False)
    history = History(store)
    taxonomy = Taxonomy(store, history.state(require_head(history, request.sweep)))
    state = taxonomy.state
    options = request.options
    answers = Answers(request.store, state, request.model.identity, afresh=options.afresh)
    wanted = unsettled(state, answers.outcomes(request.key))
    evidence = {}
    if wanted:
        evidence = gather_evidence(taxonomy, list(state.names), options.llm_examples, executor.each)
    subject = Subject(bool(taxonomy.fitted.tokeniser), options.llm_instructions.strip())
    brief = Brief(taxonomy, subject, wanted, evidence)
    rehearsal = Rehearsal(answers)
    propose(brief, rehearsal.ask)
    return Plan(brief, answers, list(rehearsal.unanswered), _forecast(request, brief, rehearsal))


def _listed(themes: list[int]) -> str:
    ids = ", ".join(map(str, sorted(themes)[:LISTED_IDS]))
    return f"{counted(len(themes), 'theme')} ({ids}{', ...' if len(themes) > LISTED_IDS else ''})"


def _warnings(state: State, proposals: Proposals, asker: Asker) -> Iterator[str]:
    if proposals.failed:
        yield (
            f"Warning: the calls failed for {_listed(proposals.failed)}, whose names stay: "
            f"{asker.failures[-1]}. The same command asks again."
        )
    if proposals.unusable:
        yield (
            f"Warning: the answers had no usable name for {_listed(proposals.unusable)}, whose "
            "names stay. `afresh=True` asks again, and a larger model may do better."
        )
    nameless = [theme for theme, reply in proposals.replies.items() if not reply.name]
    if clashing := [theme for theme in nameless if not state.themes[theme].is_name_given]:
        yield (
            f"Warning: the model gave another's name to {_listed(clashing)}, whose names stay. "
            "`afresh=True` asks again."
        )


def _ask(request: Request, plan: Plan) -> Proposals:
    threads = request.options.llm_calls or request.model.usual_calls
    with Executor(ExecutorOptions.parse({"cluster": "none", "threads": threads})) as executor:
        asker = Asker(request.model, plan.answers, executor.each)
        with closing(request.model), closing(asker):
            proposals = propose(plan.brief, asker.ask)
    if calls := asker.answered + len(asker.failures):
        log.info("Made %s.", counted(calls, "call"))
    log_notes(log, _warnings(plan.brief.taxonomy.state, proposals, asker))
    return proposals


def _commit(request: Request, plan: Plan, proposals: Proposals) -> Named:
    """Add the revision. This makes no call, so it may be repeated if another writer was first."""
    asked = plan.brief.taxonomy.state
    changed: dict[int, Theme] = {}

    def change(taxonomy: Taxonomy) -> Change | None:
        state = taxonomy.state
        themes = named_by_model(asked, state, proposals.replies)
        if themes:
            plan.answers.save_outcome(request.key, themes)
        changed.clear()
        changed.update({id: theme for id, theme in themes.items() if theme != state.themes[id]})
        if not changed:
            return None
        names = sum(theme.named_by == BY_MODEL for theme in changed.values())
        descriptions = sum(bool(theme.description) for theme in changed.values())
        taken = f"{counted(names, 'name')} and {counted(descriptions, 'description')}"
        after = replace(state, themes={**state.themes, **changed})
        return Change(after, f"Took {taken} from {request.model.name}.")

    return Named(revise(request.store, request.sweep, change, kind=NAMING), asked, changed)


def name_themes(request: Request, executor: Executor) -> Named:
    """Give the themes a model's names and descriptions, as one revision."""
    request.store.require()
    with request.store.writing():  # Otherwise `forget` could miss an answer that is under way.
        upgrade(request.store)
        plan = plan_naming(request, executor)
        log.info("%s", plan.sentence)
        return _commit(request, plan, _ask(request, plan))
